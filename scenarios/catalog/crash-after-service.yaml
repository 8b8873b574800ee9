formatVersion: 2
name: crash-after-service
title: Driver and Service stay if spark-submit dies before the ConfigMap
summary: >-
  spark-submit dies after it creates the driver's Service and before its ConfigMap, so the pod is wedged and the
  Service stays with it.
notes: >-
  Spark 3.3 writes its ConfigMap before its Service, so there this crash wedges nothing.
upstream:
  - https://github.com/apache/kyuubi/issues/7424
  - https://issues.apache.org/jira/browse/SPARK-38079
  - https://github.com/apache/spark/pull/58187
slo: 10s
actors:
  submitter:
    builtin: submit
    args: [--conf, spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR=1s]
  reaper:
    builtin: guard
    args: [--enable, reaper, --grace, 1s]
faults:
  crash:
    request: {actor: submitter, verb: write, resource: services}
    do: kill-after
steps:
  - inject: crash
  - start: submitter
  - await: {fired: crash}
  - start: reaper
arms:
  control:
    use: [submitter]
    end: {kind: Pod, cel: self.status.phase == 'Succeeded'}
  fault:
    use: [submitter, crash]
    violates: [no-pod-wedged]
    end: {kind: Event, cel: self.reason == 'FailedMount'}
  remedy:
    use: [submitter, crash, reaper]
    end: {kind: Service, gone: true}
