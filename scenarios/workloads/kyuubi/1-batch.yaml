formatVersion: 2
name: batch
summary: A batch runs and finishes.
slo: 15s
actors:
  server:
    builtin: kyuubi-model
    args: [--check-interval=100ms]
steps:
  - start: server
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - await: {kind: Owner, cel: self.state == 'RUNNING'}
  - finish: "*"
arms:
  control:
    use: [server]
    end: {kind: Owner, cel: self.state == 'FINISHED'}
