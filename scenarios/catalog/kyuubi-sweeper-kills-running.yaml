formatVersion: 2
name: kyuubi-sweeper-kills-running
title: The FailedMount sweeper deletes a running driver
summary: >-
  A driver gets its ConfigMap late and starts while PR 7425's sweeper waits for its list of events; the sweeper then
  deletes the running driver.
notes: >-
  The sweeper picks the pending drivers, lists their events, and deletes by name without looking at the pod again. Its
  threshold is 3 here, against 30. The real server first sweeps a minute after its start, so there the arm takes longer.
upstream:
  - https://github.com/apache/kyuubi/pull/7425
slo: 30s
slos: {no-pod-wedged: 3m}
recovers: ["*"]
actors:
  kyuubi:
    builtin: kyuubi-model
    args: [--check-interval=100ms, --, --conf, spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR=1s]
  sweeping-kyuubi:
    builtin: kyuubi-model
    role: remedy
    # spark-submit must wait for its ConfigMap until the first sweep, or it gives up and deletes the pod itself.
    args: [--check-interval=100ms, --sweeper, --sweeper-interval=1s, --sweeper-threshold=3, --,
      --conf, spark.kubernetes.submission.requestTimeout=300000]
faults:
  delay:
    request: {actor: sweeping-kyuubi/spark-submit, verb: write, resource: configmaps}
    do: hold
    sticky: true
  slow-list:
    request: {actor: sweeping-kyuubi, verb: list, resource: events}
    do: hold
    sticky: true
steps:
  - inject: delay
  - inject: slow-list
  - start: kyuubi
  - start: sweeping-kyuubi
  - await: {kind: Event, cel: self.reason == 'FailedMount' && self.count >= 3}
    with: delay
  - await: {fired: slow-list}
  - release: delay
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
    with: slow-list
  - release: slow-list
arms:
  control:
    use: [kyuubi]
    end: {kind: Owner, cel: self.state == 'FINISHED'}
  fault:
    use: [sweeping-kyuubi, delay, slow-list]
    violates: [healthy-untouched]
    end: [{kind: Pod, gone: true}, {kind: Owner, cel: "self.state in ['ERROR', 'FINISHED']"}]
