formatVersion: 2
name: gated-crash
title: Driver stays SchedulingGated if spark-submit dies before ungating it
summary: >-
  With the proposed scheduling gate, a spark-submit that dies before it removes the gate leaves a driver that has its
  ConfigMap and is never scheduled.
notes: >-
  No Spark release has this order, so the scenario always runs on fakesubmit. No kubelet sees the pod, so there is no
  FailedMount event. The pod owns the ConfigMap, so deleting the pod leaves nothing.
upstream:
  - https://github.com/apache/spark/pull/58187
  - https://issues.apache.org/jira/browse/SPARK-38079
slo: 5s
actors:
  submitter:
    builtin: fakesubmit
    args: [--order, gated, --conf, spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR=1s]
faults:
  crash:
    request: {actor: submitter, verb: patch, resource: pods}
    do: kill-before
steps:
  - inject: crash
  - start: submitter
  - await: {fired: crash}
arms:
  control:
    use: [submitter]
    end: {kind: Pod, cel: self.status.phase == 'Succeeded'}
  fault:
    use: [submitter, crash]
    violates: [no-pod-wedged]
    end:
      - {kind: Pod, cel: "self.status.conditions.exists(c, c.reason == 'SchedulingGated')"}
      - {kind: ConfigMap, name: spark-drv-*, cel: "self.metadata.ownerReferences[0].kind == 'Pod'"}
fixed:
  elsewhere: in a proposal that no release has
