formatVersion: 2
name: crash-after-pod
title: Driver stays in ContainerCreating if spark-submit dies after the pod
summary: >-
  spark-submit dies after it creates the driver pod and before the ConfigMap that the pod mounts, so the pod stays in
  ContainerCreating for ever.
upstream:
  - https://github.com/apache/kyuubi/issues/7424
  - https://issues.apache.org/jira/browse/SPARK-38079
  - https://github.com/apache/spark/pull/58187
slo: 5s
actors:
  submitter:
    builtin: submit
    args: [--conf, spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR=1s]
  reaper:
    builtin: guard
    args: [--enable, reaper, --grace, 500ms]
faults:
  crash:
    request: {actor: submitter, verb: write, name: "*-driver"}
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
