formatVersion: 2
name: kyuubi-stale-driver-cache
summary: >-
  Kyuubi's pod watch stalls, so it does not find the driver in its cache, and ends a batch whose driver runs.
notes: The submit timeout is 10 seconds here, against the default 30.
slo: 15s
slos: {no-job-stuck: 30s}
actors:
  kyuubi:
    builtin: kyuubi-model
    args: [--check-interval=100ms, --submit-timeout=10s, --initialize-client, --, --conf, spark.kubernetes.submission.waitAppCompletion=false]
faults:
  stall:
    request: {actor: kyuubi, verb: watch, resource: pods}
    do: freeze-watch
steps:
  - inject: stall
  - start: kyuubi
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
arms:
  control:
    use: [kyuubi]
    end: {kind: Owner, cel: self.state == 'RUNNING'}
  fault:
    use: [kyuubi, stall]
    violates: [status-is-true]
    end: {kind: Owner, cel: self.state == 'ERROR'}
