formatVersion: 2
name: restart
summary: The server is restarted while a batch runs, recovers it, and sees it finish.
slo: 15s
actors:
  server:
    builtin: kyuubi-model
    args: [--check-interval=100ms]
faults:
  restart: {kill: server}
steps:
  - start: server
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - await: {kind: Owner, cel: self.state == 'RUNNING'}
  - inject: restart
  - start: server
  - await: {request: {actor: server, verb: watch, resource: pods}}
  - finish: "*"
arms:
  control:
    use: [server, restart]
    end: {kind: Owner, cel: self.state == 'FINISHED'}
