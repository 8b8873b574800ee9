{{- if and .Values.repairFailed (not (has "adopter" .Values.enable)) }}{{ fail "repairFailed needs adopter in enable" }}{{ end }}
{{- $tag := .Values.image.tag | default .Chart.AppVersion }}
{{- /* A values file gives a numeric tag as a float, which would print as 2.0260101e+07. */}}
{{- if kindIs "float64" $tag }}{{ $tag = int64 $tag }}{{ end }}
{{- $auditVolume := (.Values.audit).volume }}
{{- $restricted := include "guard.restricted" . | fromYaml }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "guard.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "guard.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "guard.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "guard.name" . }}
      securityContext:
        {{- toYaml (.Values.podSecurityContext | default $restricted.pod) | nindent 8 }}
      containers:
        - name: guard
          image: "{{ required "set image.repository to an image built from deploy/Dockerfile" .Values.image.repository }}:{{ $tag }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --enable={{ join "," .Values.enable }}
            {{- if .Values.apply }}
            - --apply
            {{- end }}
            {{- if .Values.clusterWide }}
            - --all-namespaces
            {{- else }}
            - --namespace={{ include "guard.namespaces" . }}
            {{- end }}
            - --grace={{ include "guard.grace" . }}
            - --adopt-after={{ .Values.adoptAfter }}
            {{- with .Values.action }}
            - --action={{ . }}
            {{- end }}
            {{- with .Values.alsoReap }}
            - --also-reap={{ join "," . }}
            {{- end }}
            {{- if .Values.repairFailed }}
            - --repair-failed
            {{- end }}
            - --rate={{ .Values.rate }}
            - --burst={{ int .Values.burst }}
            - --max-actions-per-hour={{ int .Values.maxActionsPerHour }}
            {{- if $auditVolume }}
            - --audit=/var/log/sparkgap/$(POD_NAME).jsonl
            {{- end }}
            - --log-format=json
            - --leader-elect
            - --lease-name={{ include "guard.name" . }}
            - --lease-namespace={{ .Release.Namespace }}
            - --metrics-address=:8080
            - --health-address=:8081
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            {{- toYaml (.Values.securityContext | default $restricted.container) | nindent 12 }}
      {{- with $auditVolume }}
          volumeMounts:
            - {name: audit, mountPath: /var/log/sparkgap}
      volumes:
        - {{ merge (dict "name" "audit") . | toJson }}
      {{- end }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- if $value }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
