formatVersion: 1
name: wrong-child
summary: Two spark-submits run at once, and the kill must hit the older one, which sent the request.
slo: 5s
actors:
  launcher:
    command: [sh, two.sh, "{{master}}", "{{namespace}}", "{{image}}"]
    sparkSubmit: true
faults:
  slow: {request: {actor: launcher/spark-submit, verb: create, resource: pods, name: "a-*"}, do: hold}
  crash: {request: {actor: launcher/spark-submit, verb: write, resource: services, name: "a-*"}, do: kill-before}
steps:
  - inject: slow
  - inject: crash
  - start: launcher
  - await: {fired: slow}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: go-on}}
  - await: {kind: Pod, name: "b-*", cel: self.status.phase == 'Running'}
  - release: slow
  - await: {actor: launcher, log: a exited with 137}
  - finish: "b-*"
  - await: {actor: launcher, log: b exited with 0}
arms:
  fault: {use: [launcher, slow, crash], violates: [no-pod-wedged]}
