formatVersion: 2
name: kyuubi-late-secret
summary: >-
  The driver's container waits for a Secret that comes a moment late; Kyuubi ends the batch as ERROR, and the driver then
  starts and runs.
notes: It needs the state source CONTAINER. Any passing reason to wait does the same, such as one failed pull of the image.
slo: 15s
actors:
  by-pod:
    builtin: kyuubi-model
    args: [--check-interval=100ms, --, --conf, "spark.kubernetes.driver.secretKeyRef.SETTING=late:setting"]
  by-container:
    builtin: kyuubi-model
    args: [--check-interval=100ms, --state-source=CONTAINER, --, --conf, "spark.kubernetes.driver.secretKeyRef.SETTING=late:setting"]
steps:
  - start: by-pod
  - start: by-container
  - await: {kind: Pod, cel: "self.status.containerStatuses[0].state.waiting.reason == 'CreateContainerConfigError'"}
  - await: {kind: Owner, cel: self.state == 'ERROR'}
    atMost: 5s
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: late}, stringData: {setting: here}}
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
slos: {no-pod-wedged: 1m}
arms:
  control:
    use: [by-pod]
    end: {kind: Owner, cel: self.state == 'RUNNING'}
  fault:
    use: [by-container]
    violates: [status-is-true]
    end: {kind: Owner, cel: self.state == 'ERROR'}
