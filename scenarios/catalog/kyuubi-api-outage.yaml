formatVersion: 2
name: kyuubi-api-outage
title: Batch is FINISHED while its driver runs, after a restart in an outage
summary: >-
  The Kyuubi server restarts while the API server answers its list of pods with 503; it reports the batch as FINISHED
  while the driver runs.
notes: >-
  The server's client gives up after 19 seconds, and Kyuubi takes any error for an application that is gone. 1.10.3
  calls that FINISHED. Later versions call it ERROR, which is as untrue. Neither looks again.
upstream:
  - https://github.com/apache/kyuubi/pull/7033
slo: 20s
actors:
  kyuubi:
    builtin: kyuubi-model
    args: [--check-interval=100ms]
faults:
  crash: {kill: kyuubi}
  outage:
    request: {actor: kyuubi, verb: list, resource: pods}
    do: answer
    code: 503
    sticky: true
  one-503:
    request: {actor: kyuubi, verb: list, resource: pods}
    do: answer
    code: 503
steps:
  - start: kyuubi
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - await: {kind: Owner, cel: self.state == 'RUNNING'}
  - inject: crash
  - inject: outage
  - inject: one-503
  - start: kyuubi
  - await: {fired: outage}
  - await: &ended {kind: Owner, cel: "self.state in ['FINISHED', 'ERROR']"}
    with: outage
    atMost: 1m
  - release: outage
  - await: {settled: true}
    with: outage
  - await: {request: {actor: kyuubi, verb: watch, resource: pods}}
    with: one-503
  - finish: kyuubi-*-driver
arms:
  control:
    use: [kyuubi]
    end: &finished {kind: Owner, cel: self.state == 'FINISHED'}
  fault:
    use: [kyuubi, crash, outage]
    violates: [status-is-true]
    end: *ended
  short-outage:
    use: [kyuubi, crash, one-503]
    end: *finished
fixed:
  end: *ended
