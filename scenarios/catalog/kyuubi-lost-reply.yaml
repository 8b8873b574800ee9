formatVersion: 2
name: kyuubi-lost-reply
title: A lost reply to the driver's create leaves a pod that never starts
summary: >-
  The reply to spark-submit's create of the driver pod is lost; with no crash at all, Kyuubi reports ERROR and leaves
  the pod wedged.
notes: >-
  spark-submit takes the pod for not created, and exits without its ConfigMap. The batch has then ended, so the server
  refuses to cancel it, and its user has no way to remove the pod through Kyuubi.
upstream:
  - https://github.com/apache/kyuubi/issues/7424
slo: 45s
actors:
  kyuubi:
    builtin: kyuubi-model
    args: [--check-interval=100ms, --, --conf, spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR=1s]
  cancelling-kyuubi:
    builtin: kyuubi-model
    args: [--check-interval=100ms, --cancel-at=ERROR]
  reaper:
    builtin: guard
    args: [--enable, reaper, --grace, 1s, --action, delete]
faults:
  lose-reply:
    request: {actor: kyuubi/spark-submit, verb: create, resource: pods}
    do: drop-reply
  lose-reply-too:
    request: {actor: cancelling-kyuubi/spark-submit, verb: create, resource: pods}
    do: drop-reply
steps:
  - inject: lose-reply
  - inject: lose-reply-too
  - start: kyuubi
  - start: cancelling-kyuubi
  - await: &failed {kind: Owner, cel: self.state == 'ERROR'}
    with: reaper
  - start: reaper
arms:
  control:
    use: [kyuubi]
    end: {kind: Owner, cel: self.state == 'FINISHED'}
  fault:
    use: [kyuubi, lose-reply]
    violates: [no-pod-wedged]
    end: [*failed, &wedged {kind: Event, cel: self.reason == 'FailedMount'}]
  cancel:
    use: [cancelling-kyuubi, lose-reply-too]
    violates: [no-pod-wedged]
    end: [*wedged, {kind: Owner, cel: "self.state == 'ERROR' && self.message.startsWith('the cancel was refused')"}]
  remedy:
    use: [kyuubi, lose-reply, reaper]
    end: [*failed, {kind: Pod, gone: true}]
fixed:
  end: {kind: Owner, cel: "self.state in ['FINISHED', 'ERROR']"}
