image:
  # Required. Build it from deploy/Dockerfile and push it where your nodes can pull it.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# While this is false the guard only reports, and has no right to change a pod or an application.
apply: false
# Any of reaper, adopter (needs Kubeflow's CRD) and observer (needs Apache's).
enable: [reaper]

# The namespace to guard. The default is the release's. It gets a Role.
namespace: ""
# Guard every namespace instead, with a ClusterRole.
clusterWide: false

# How long a submitter or operator is given before a remedy steps in.
grace: 2m
# delete, annotate or fail. The default is fail for pods with Kyuubi's tag, and delete for the others.
action: ""
# Opt-in rules: orphaned-executor; wedged-executor, which grants get on claims; and missing-secret, which grants get
# on every Secret in scope.
alsoReap: []
adoptAfter: 5s
repairFailed: false
# Actions a second, and how many may come at once.
rate: 5
burst: 20

# One replica acts; the others stand by.
replicas: 1
resources:
  requests: {cpu: 20m, memory: 128Mi}
  limits: {memory: 256Mi}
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
