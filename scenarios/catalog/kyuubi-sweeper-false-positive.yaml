formatVersion: 2
name: kyuubi-sweeper-false-positive
title: The FailedMount sweeper deletes a driver that has recovered
summary: >-
  A driver gets its ConfigMap late and then pulls its image slowly; PR 7425's sweeper deletes it for the old
  FailedMount event, and the reaper does not.
notes: >-
  The sweeper's threshold is 1 here, against 30, and its sweep is held until the volume is mounted. It visits only
  pending applications, so a driver that runs when a sweep begins is safe from it. The real server first sweeps a minute
  after its start, so there the arm takes longer.
upstream:
  - https://github.com/apache/kyuubi/pull/7425
slo: 30s
slos: {no-pod-wedged: 3m}
only: {clusters: [local], because: only the hollow runtime can slow a pull down}
recovers: ["*"]
actors:
  kyuubi:
    builtin: kyuubi-model
    args: [--check-interval=100ms, --, --conf, spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR=1s,
      --conf, spark.kubernetes.driver.annotation.sparkgap.dev/pull=12s]
  sweeping-kyuubi:
    builtin: kyuubi-model
    role: remedy
    # Its job runs until it is stopped. A kubelet finishes the pull and starts the container even of a deleted pod, and a
    # job of one second can then end before the kill.
    args: [--check-interval=100ms, --sweeper, --sweeper-interval=1s, --sweeper-threshold=1, --,
      --conf, spark.kubernetes.submission.requestTimeout=300000,
      --conf, spark.kubernetes.driver.annotation.sparkgap.dev/pull=12s]
  reaper:
    builtin: guard
    args: [--enable, reaper, --grace, 1s]
faults:
  delay:
    request: {actor: kyuubi/spark-submit, verb: write, resource: configmaps}
    do: hold
    sticky: true
  delay-too:
    request: {actor: sweeping-kyuubi/spark-submit, verb: write, resource: configmaps}
    do: hold
    sticky: true
  late-sweep:
    request: {actor: sweeping-kyuubi, verb: list, resource: events}
    do: hold
    sticky: true
steps:
  - inject: delay
  - inject: delay-too
  - inject: late-sweep
  - start: kyuubi
  - start: sweeping-kyuubi
  - await: {fired: delay}
  - await: {fired: delay-too}
  - await: {kind: Event, cel: self.reason == 'FailedMount'}
    with: delay
  - await: {kind: Event, cel: self.reason == 'FailedMount'}
    with: delay-too
  - await: {fired: late-sweep}
  - release: delay
  - release: delay-too
  - await: {kind: Event, cel: self.reason == 'Pulling'}
  - release: late-sweep
  - start: reaper
arms:
  control:
    use: [kyuubi]
    end: &done {kind: Owner, cel: self.state == 'FINISHED'}
  fault:
    use: [sweeping-kyuubi, delay-too, late-sweep]
    violates: [healthy-untouched]
    end: {kind: Owner, cel: self.state == 'ERROR'}
  reaper:
    use: [kyuubi, delay, reaper]
    end: *done
