formatVersion: 2
name: configmap-write-lost
title: spark-submit waits for ever if the driver's ConfigMap is lost
summary: >-
  The write of the driver's ConfigMap seems to succeed and nothing is stored, so spark-submit waits for a pod that can
  never start.
notes: >-
  SPARK-44050 does not say what lost the write; here the proxy does. The arm read-back is the fix proposed upstream,
  which no Spark release has, so it always runs on fakesubmit.
upstream:
  - https://issues.apache.org/jira/browse/SPARK-44050
slo: 10s
actors:
  submitter:
    builtin: submit
    args: [--conf, spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR=1s]
  careful-submitter:
    builtin: fakesubmit
    args: [--read-back, --conf, spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR=1s]
  reaper:
    builtin: guard
    args: [--enable, reaper, --grace, 1s]
faults:
  lost:
    request: {actor: submitter, verb: write, resource: configmaps}
    do: fake-success
  lost-once:
    request: {actor: careful-submitter, verb: write, resource: configmaps}
    do: fake-success
steps:
  - inject: lost
  - inject: lost-once
  - start: submitter
  - start: careful-submitter
  - await: {fired: lost}
  - start: reaper
arms:
  control:
    use: [submitter]
    end: {kind: Pod, cel: self.status.phase == 'Succeeded'}
  fault:
    use: [submitter, lost]
    violates: [no-pod-wedged]
    end: {kind: Event, cel: self.reason == 'FailedMount'}
  remedy:
    use: [submitter, lost, reaper]
  read-back:
    use: [careful-submitter, lost-once]
    end: {kind: Pod, cel: self.status.phase == 'Succeeded'}
