formatVersion: 2
name: cancel
summary: A batch is cancelled as soon as it is RUNNING.
slo: 15s
actors:
  server:
    builtin: kyuubi-model
    args: [--check-interval=100ms, --cancel-at=RUNNING]
steps:
  - start: server
  - await: {kind: Owner, cel: self.state == 'CANCELED'}
arms:
  control:
    use: [server]
    end: {kind: Pod, gone: true}
