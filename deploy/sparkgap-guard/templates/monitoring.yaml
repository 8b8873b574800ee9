{{- if .Values.monitoring.enabled }}
{{- $job := printf "job=%q" (printf "%s/%s" .Release.Namespace (include "guard.name" .)) }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "guard.metadata" . | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "guard.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      # The label namespace is that of the job, and not the guard's own.
      honorLabels: true
      relabelings:
        - {targetLabel: job, replacement: "{{ .Release.Namespace }}/{{ include "guard.name" . }}"}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "guard.metadata" . | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    - name: sparkgap-guard
      rules:
        - alert: SparkgapWedgedPastSLO
          expr: max by (remedy) (sparkgap_guard_oldest_wedged_seconds{ {{- $job -}} }) > {{ int .Values.monitoring.sloSeconds }}
          for: 1m
          labels: {severity: {{ ternary "warning" "info" .Values.apply }}}
          annotations:
            summary: Something has stayed wedged for over {{ int .Values.monitoring.sloSeconds }} seconds past its grace.
            description: Run `sparkgap diagnose -A`. A dry run and the action annotate clear nothing, and the action fail needs a live kubelet.
        - alert: SparkgapActed
          expr: sum by (remedy, action, namespace) {{ include "guard.grew" (printf "sparkgap_guard_actions_total{%s,dry_run=\"false\"}" $job) }}
          labels: {severity: warning}
          annotations:
            summary: The guard has acted on jobs in this namespace.
            description: A reaped job without retries is lost. The audit names each one. Find out what is killing the submitters.
        - alert: SparkgapCeilingReached
          expr: max by (remedy) (max_over_time(sparkgap_guard_ceiling_reached{ {{- $job -}} }[10m])) == 1
          labels: {severity: critical}
          annotations:
            summary: The guard has stopped acting, since it reached its ceiling on actions an hour.
            description: Read the audit. If the actions were right, raise maxActionsPerHour. If not, set apply to false.
        - alert: SparkgapAuditStalled
          expr: max(sparkgap_guard_audit_stalled_seconds{ {{- $job -}} }) > 3
          labels: {severity: warning}
          annotations:
            summary: The guard cannot write its audit, and so does not act.
            description: Check the audit's volume, or whatever reads the container's log.
        - alert: SparkgapRateLimited
          expr: sum by (remedy, namespace) {{ include "guard.grew" (printf "sparkgap_guard_rate_limited_total{%s}" $job) }}
          labels: {severity: warning}
          annotations:
            summary: So much is wedged at once that the rate limit has slowed the guard.
            description: The backlog drains by itself. Find out what is killing the submitters.
        - alert: SparkgapErrors
          expr: sum by (remedy, op) (increase(sparkgap_guard_errors_total{ {{- $job -}} }[5m])) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The guard keeps failing to read, write or audit.
            description: It does not act on what it cannot confirm. Its log has the cause.
        - alert: SparkgapNotRunning
          expr: absent(leader_election_master_status{ {{- $job -}} } == 1)
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: No replica of the guard holds the Lease.
{{- end }}
