{{- $name := include "guard.name" . }}
{{- $kind := ternary "ClusterRole" "Role" .Values.clusterWide }}
{{- $reaper := has "reaper" .Values.enable }}
{{- $adopter := has "adopter" .Values.enable }}
{{- $observer := has "observer" .Values.enable }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "guard.metadata" . | nindent 2 }}
{{- range $namespace := include "guard.namespaces" . | splitList "," }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}:{{ $.Release.Namespace }}
  {{- if not $.Values.clusterWide }}
  namespace: {{ $namespace | quote }}
  {{- end }}
  labels:
    {{- include "guard.labels" $ | nindent 4 }}
rules:
  # To see the opt-out. In a Role this reaches the Role's own namespace only.
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [""], resources: [pods], verbs: [{{ if or $reaper $adopter }}get, {{ end }}list, watch]}
  {{- if or $reaper $adopter }}
  # The guard asks for metadata only, but RBAC cannot hold it to that.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
  {{- end }}
  {{- if $reaper }}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  # To see an application's opt-out, and whether the Apache operator will still complete a driver. The CRDs need not be
  # installed.
  - {apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [get]}
  - {apiGroups: [spark.apache.org], resources: [sparkapplications], verbs: [get]}
  {{- if has "wedged-executor" $.Values.alsoReap }}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
  {{- end }}
  {{- if has "missing-secret" $.Values.alsoReap }}
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
  {{- end }}
  {{- if and $.Values.apply (has $.Values.action (list "" "auto" "delete")) }}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  {{- end }}
  {{- if and $.Values.apply (ne $.Values.action "delete") }}
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
  {{- end }}
  {{- end }}
  {{- if $adopter }}
  - {apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [get, list, watch]}
  {{- if $.Values.apply }}
  - {apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications/status], verbs: [patch]}
  {{- end }}
  {{- end }}
  {{- if $observer }}
  - {apiGroups: [spark.apache.org], resources: [sparkapplications], verbs: [get, list, watch]}
  {{- if $.Values.apply }}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  {{- end }}
  {{- end }}
  {{- if $.Values.apply }}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}:{{ $.Release.Namespace }}
  {{- if not $.Values.clusterWide }}
  namespace: {{ $namespace | quote }}
  {{- end }}
  labels:
    {{- include "guard.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: "{{ $name }}:{{ $.Release.Namespace }}"}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
---
# Leader election.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "guard.metadata" . | nindent 2 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}], verbs: [get, update]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "guard.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
