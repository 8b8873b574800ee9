formatVersion: 2
name: kyuubi-fail-action
title: Batch is FINISHED if its driver is deleted while the server is down
summary: >-
  Deleting a wedged driver while the Kyuubi server is down makes its batch end as FINISHED; failing the pod in place
  gives the true ERROR.
notes: >-
  The action fail is the reaper's default for Kyuubi's pods. It sets activeDeadlineSeconds, which the kubelet acts on
  only when its two-minute wait for the volume has ended. Kyuubi 1.11.0 no longer takes a missing pod for a success.
upstream:
  - https://github.com/apache/kyuubi/issues/7424
slo: 30s
slos: {no-pod-wedged: 150s}
actors:
  kyuubi:
    builtin: kyuubi-model
    # spark-submit must wait for its ConfigMap until the crash, or it gives up and deletes the pod itself.
    args: [--check-interval=100ms, --, --conf, spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR=1s,
      --conf, spark.kubernetes.submission.requestTimeout=300000]
  deleting-reaper:
    builtin: guard
    args: [--enable, reaper, --grace, 1s, --action, delete]
  reaper:
    builtin: guard
    args: [--enable, reaper, --grace, 1s]
faults:
  pause:
    request: {actor: kyuubi/spark-submit, verb: write, resource: configmaps}
    do: hold
    sticky: true
  crash: {kill: kyuubi}
steps:
  - inject: pause
  - start: kyuubi
  - await: {fired: pause}
  - await: {kind: Owner, cel: "self.state != 'PENDING'"}
  - inject: crash
  - start: deleting-reaper
  - await: {kind: Pod, gone: true}
    with: deleting-reaper
  - start: reaper
  - await: {kind: Pod, cel: self.status.phase == 'Failed'}
    with: reaper
  - start: kyuubi
arms:
  control:
    use: [kyuubi]
    end: {kind: Owner, cel: self.state == 'FINISHED'}
  fault:
    use: [kyuubi, pause, crash, deleting-reaper]
    only: {versions: {kyuubi: ["1.10"]}, because: later versions report a missing driver as ERROR}
    violates: [status-is-true]
    end: {kind: Owner, cel: self.state == 'FINISHED'}
  remedy:
    use: [kyuubi, pause, crash, reaper]
    end: [{kind: Owner, cel: self.state == 'ERROR'}, {kind: Pod, cel: self.status.reason == 'DeadlineExceeded'}]
fixed:
  end: {kind: Owner, cel: "self.state in ['FINISHED', 'ERROR']"}
