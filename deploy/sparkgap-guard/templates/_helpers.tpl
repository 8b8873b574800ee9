{{- define "guard.name" -}}
{{- if contains .Chart.Name .Release.Name }}{{ .Release.Name }}{{ else }}{{ printf "%s-%s" .Release.Name .Chart.Name | trunc 63 | trimSuffix "-" }}{{ end }}
{{- end }}

{{- define "guard.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "guard.labels" -}}
{{ include "guard.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "guard.metadata" -}}
name: {{ include "guard.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "guard.labels" . | nindent 2 }}
{{- end }}

{{/* The namespaces that are guarded, with commas between, unless all are. */}}
{{- define "guard.namespaces" -}}
{{- $named := append (.Values.namespaces | default list) .Values.namespace | compact | uniq }}
{{- if and .Values.clusterWide $named }}{{ fail "a namespace and clusterWide contradict each other: set one" }}{{ end }}
{{- join "," $named | default .Release.Namespace }}
{{- end }}

{{/* The grace, unless it is so short that it must be a slip. Adding it to a date is how a template reads a duration. */}}
{{- define "guard.grace" -}}
{{- $seconds := toDate "2006-01-02 MST" "1970-01-01 UTC" | mustDateModify .Values.grace | unixEpoch | int64 }}
{{- if lt $seconds 10 }}
{{- fail (printf "a grace of %s would reap healthy jobs: give at least 10s; the default is 2m" .Values.grace) }}
{{- end }}
{{- .Values.grace }}
{{- end }}

{{/*
The series of a counter that grew in the last 10 minutes. A series appears with its first count, in which increase() sees
no growth.
*/}}
{{- define "guard.grew" -}}
(increase({{ . }}[10m]) > 0 or ({{ . }} > 0 unless last_over_time({{ . }}[1h] offset 10m)))
{{- end }}

{{/* The security contexts where the values have none, as after --reuse-values from a chart that did not offer them. */}}
{{- define "guard.restricted" -}}
pod: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
container: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- end }}
