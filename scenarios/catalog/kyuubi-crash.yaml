formatVersion: 2
name: kyuubi-crash
title: Batch stays RUNNING for ever if the server dies during spark-submit
summary: >-
  The Kyuubi server dies with its spark-submit between the driver pod and its ConfigMap; restarted, it reports the
  batch as RUNNING for ever.
notes: >-
  After the restart, recovery starts the informer, so PR 7425's sweeper does find the pod: at its first sweep after
  the FailedMount count reaches the threshold. Here that is every 2 seconds and a count of 3, against an hour and 30.
  The SLO leaves room for the real server, which first sweeps a minute after its start; with the model, --slo 15s is
  enough. The reaper starts once the server is back; kyuubi-fail-action shows why that matters.
upstream:
  - https://github.com/apache/kyuubi/issues/7424
  - https://github.com/apache/kyuubi/pull/7425
slo: 2m
actors:
  kyuubi:
    builtin: kyuubi-model
    # spark-submit must wait for its ConfigMap until the crash, or it gives up and deletes the pod itself.
    args: [--check-interval=100ms, --, --conf, spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR=1s,
      --conf, spark.kubernetes.submission.requestTimeout=300000]
  sweeping-kyuubi:
    builtin: kyuubi-model
    args: [--check-interval=100ms, --sweeper, --sweeper-interval=2s, --sweeper-threshold=3, --,
      --conf, spark.kubernetes.submission.requestTimeout=300000]
  reaper:
    builtin: guard
    args: [--enable, reaper, --grace, 1s, --action, delete]
faults:
  pause:
    request: {actor: kyuubi/spark-submit, verb: write, resource: configmaps}
    do: hold
    sticky: true
  crash: {kill: kyuubi}
  pause-too:
    request: {actor: sweeping-kyuubi/spark-submit, verb: write, resource: configmaps}
    do: hold
    sticky: true
  crash-too: {kill: sweeping-kyuubi}
steps:
  - inject: pause
  - inject: pause-too
  - start: kyuubi
  - start: sweeping-kyuubi
  - await: {fired: pause}
  - await: {fired: pause-too}
  - await: {kind: Owner, cel: "self.state != 'PENDING'"}
  - inject: crash
  - inject: crash-too
  - start: kyuubi
  - start: sweeping-kyuubi
  - await: {request: {actor: kyuubi, verb: watch, resource: pods}}
  - start: reaper
arms:
  control:
    use: [kyuubi]
    end: {kind: Owner, cel: self.state == 'FINISHED'}
  fault:
    use: [kyuubi, pause, crash]
    violates: [no-pod-wedged]
    end: [{kind: Owner, cel: self.state == 'RUNNING'}, {kind: Event, cel: self.reason == 'FailedMount'}]
  remedy:
    use: [kyuubi, pause, crash, reaper]
    end: &failed {kind: Owner, cel: self.state == 'ERROR'}
  sweeper:
    use: [sweeping-kyuubi, pause-too, crash-too]
    end: *failed
fixed:
  end: {kind: Owner, cel: "self.state in ['FINISHED', 'ERROR']"}
