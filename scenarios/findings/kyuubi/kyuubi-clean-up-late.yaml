formatVersion: 2
name: kyuubi-clean-up-late
summary: >-
  A quiet Kyuubi server removes a finished driver only at its 64th check, and not at the first after the retain period.
notes: >-
  There is no fault. The check comes every second here, and every minute by default, which makes the driver an hour late.
only: {real: [kyuubi], versions: {kyuubi: ["1.10"]}, because: the model and later versions remove it in time}
slo: 15s
actors:
  kyuubi:
    builtin: kyuubi-model
    args: [--check-interval=100ms, --cleanup-kind=ALL, --cleanup-interval=1s, --retain-period=2s]
steps:
  - start: kyuubi
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - await: {kind: Owner, cel: self.state == 'RUNNING'}
  - finish: "*"
expect:
  driver-is-removed: {kind: Pod, gone: true}
arms:
  fault:
    use: [kyuubi]
    violates: [driver-is-removed]
