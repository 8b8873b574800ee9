formatVersion: 2
name: kyuubi-clean-up-refused
summary: >-
  The API server refuses Kyuubi's delete of a finished driver; Kyuubi does not try again, and the pod stays until the
  server's next start.
slo: 15s
actors:
  kyuubi:
    builtin: kyuubi-model
    args: [--check-interval=100ms, --cleanup-kind=ALL, --cleanup-interval=100ms, --retain-period=2s]
faults:
  refusal:
    request: {actor: kyuubi, verb: delete, resource: pods}
    do: answer
    code: 409
steps:
  - inject: refusal
  - start: kyuubi
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - await: {kind: Owner, cel: self.state == 'RUNNING'}
  - finish: "*"
  - await: {fired: refusal}
expect:
  driver-is-removed: {kind: Pod, gone: true}
arms:
  control:
    use: [kyuubi]
  fault:
    use: [kyuubi, refusal]
    violates: [driver-is-removed]
