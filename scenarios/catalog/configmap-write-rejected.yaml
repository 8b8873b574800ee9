formatVersion: 2
name: configmap-write-rejected
title: spark-submit cleans up when the driver's ConfigMap is refused
summary: >-
  The API server refuses the driver's ConfigMap, and spark-submit deletes its pod: an error, unlike a crash, wedges
  nothing.
upstream:
  - https://issues.apache.org/jira/browse/SPARK-38079
slo: 10s
actors:
  submitter:
    builtin: submit
    args: [--conf, spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR=1s]
faults:
  refusal:
    request: {actor: submitter, verb: write, resource: configmaps}
    do: answer
    code: 403
    sticky: true
steps:
  - inject: refusal
  - start: submitter
  - await: {exited: submitter}
arms:
  control:
    use: [submitter]
    end: {kind: Pod, cel: self.status.phase == 'Succeeded'}
  fault:
    use: [submitter, refusal]
    end: {kind: Pod, gone: true}
fixed:
  end: {kind: Pod, count: 0}
