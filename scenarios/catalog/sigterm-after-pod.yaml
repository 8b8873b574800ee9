formatVersion: 2
name: sigterm-after-pod
title: SIGTERM to spark-submit leaves a driver that never starts
summary: >-
  spark-submit has no shutdown hook, so an ordinary SIGTERM after the driver pod wedges it just as a crash does.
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
  shutdown:
    after: {verb: create, resource: pods}
    request: {actor: submitter, verb: write}
    do: sigterm
steps:
  - inject: shutdown
  - start: submitter
  - await: {fired: shutdown}
  - await: {exited: submitter}
  - start: reaper
arms:
  control:
    use: [submitter]
    end: {kind: Pod, cel: self.status.phase == 'Succeeded'}
  fault:
    use: [submitter, shutdown]
    violates: [no-pod-wedged]
    end: {kind: Event, cel: self.reason == 'FailedMount'}
  remedy:
    use: [submitter, shutdown, reaper]
