image:
  # Required. Build it from deploy/Dockerfile and push it where your nodes can pull it.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# While this is false the guard only reports, and has no right to change a pod or an application.
apply: false
# Any of reaper, adopter and observer. The adopter waits for Kubeflow's CRD, and the observer for Apache's.
# The guard does not start until at least one of those that are enabled can.
enable: [reaper]

# The namespaces to guard: one, a list, or both. The default is the release's. Each gets a Role.
namespace: ""
namespaces: []
# Guard every namespace instead, with a ClusterRole.
clusterWide: false

# How long a submitter or operator is given before a remedy steps in. The chart refuses less than 10s.
grace: 2m
# auto fails a driver that no application owns, and deletes the rest. The others are delete, annotate and fail.
action: auto
# Opt-in rules: orphaned-executor; wedged-executor, which grants get on claims; and missing-secret, which grants get
# on every Secret in scope.
alsoReap: []
adoptAfter: 5s
repairFailed: false
# Actions a second, and how many may come at once.
rate: 5
burst: 20
# Each remedy stops acting, and raises an alert, while it has taken this many actions in the last hour. 0 is no ceiling.
maxActionsPerHour: 300
# More arguments for the guard. They come last, so they override the chart's, but they grant no rights.
extraArgs: []
# Environment variables, as in a container.
env: []

audit:
  # A volume's source, such as {persistentVolumeClaim: {claimName: guard-audit}}. Each pod appends to a file of its own
  # name in /var/log/sparkgap, and nothing rotates or removes those. Without a volume the audit goes to the log.
  volume: {}

# One replica acts; the others stand by.
replicas: 1
resources:
  requests: {cpu: 20m, memory: 128Mi}
  limits: {memory: 256Mi}
# Of use with two replicas or more.
podDisruptionBudget:
  enabled: false
  maxUnavailable: 1
# The defaults pass Pod Security "restricted". Set a key to null to remove it, as OpenShift needs for the three ids.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

# A PodMonitor and a PrometheusRule. They need the Prometheus operator's CRDs.
monitoring:
  enabled: false
  # Labels by which your Prometheus selects them.
  labels: {}
  # How long past its grace an object may stay wedged. The action fail can take two minutes.
  sloSeconds: 300
