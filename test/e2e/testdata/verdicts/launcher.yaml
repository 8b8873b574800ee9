formatVersion: 1
name: launcher
summary: A launcher's exit status is its verdict, and it takes a driver that was deleted before it ran for a success.
slo: 3s
namespace: spark
jobLabel: task
actors:
  honest:
    command: [kubectl, wait, pod/driver, "--for=jsonpath={.status.phase}=Succeeded", --timeout=2m, --namespace, spark]
    owns: load
  careless:
    command: [kubectl, wait, pod/driver, --for=delete, --timeout=2m, --namespace, spark]
    owns: load
faults:
  deletion: {delete: {kind: Pod}}
steps:
  - applyFile: driver.manifest
  - start: honest
  - start: careless
  - await: {request: {actor: honest, verb: watch, resource: pods}}
  - await: {request: {actor: careless, verb: watch, resource: pods}}
  - inject: deletion
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {port: "{{port}}"}}
    with: honest
arms:
  control:
    use: [honest]
    end:
      - {kind: Owner, name: load, cel: self.phase == 'succeeded'}
      - {kind: ConfigMap, name: settings, cel: int(self.data.port) > 0}
  fault:
    use: [careless, deletion]
    violates: [status-is-true]
    end: {kind: Owner, name: load, cel: self.phase == 'succeeded'}
  elsewhere:
    use: [honest]
    only: {real: [spark], because: one arm can be skipped while the others run}
slos: {no-pod-wedged: 30s}
