formatVersion: 2
name: driver-killed-leaks-executors
title: A killed driver leaves an executor pod Pending
summary: >-
  A driver is killed after it creates an executor pod and before the claim or the ConfigMap that the pod mounts.
  The executor stays Pending for as long as the failed driver's pod is kept.
notes: >-
  An executor that has started exits when it loses its driver. One that cannot start never finds out. It needs Java.
only: {clusters: [local], because: only there can the driver's requests be faulted}
slo: 20s
expect:
  no-executor-left:
    kind: Pod
    name: "*-exec-*"
    cel: self.status.phase in ['Pending', 'Running']
    count: 0
actors:
  driver: {builtin: driver}
  submitter:
    builtin: job
    args:
      - --conf
      - spark.kubernetes.executor.volumes.persistentVolumeClaim.spark-local-dir-1.options.claimName=OnDemand
      - --conf
      - spark.kubernetes.executor.volumes.persistentVolumeClaim.spark-local-dir-1.options.storageClass=standard
      - --conf
      - spark.kubernetes.executor.volumes.persistentVolumeClaim.spark-local-dir-1.options.sizeLimit=1Gi
      - --conf
      - spark.kubernetes.executor.volumes.persistentVolumeClaim.spark-local-dir-1.mount.path=/data
  reaper: {builtin: guard, args: [--enable, reaper, --grace, 2s, --also-reap, wedged-executor]}
faults:
  crash:
    request: {actor: driver, verb: create, resource: persistentvolumeclaims}
    do: kill-before
  configmap-held:
    request: {actor: driver, verb: create, resource: configmaps}
    do: hold
  killed: {kill: driver}
steps:
  - start: driver
  - inject: crash
  - inject: configmap-held
  - start: submitter
  - await: {fired: configmap-held}
  - await: {kind: PersistentVolumeClaim}
    with: configmap-held
  - inject: killed
  - await: {kind: Pod, name: "*-driver", cel: "self.status.phase in ['Succeeded', 'Failed']"}
  - start: reaper
arms:
  control:
    use: [driver, submitter]
    end: {kind: Pod, name: "*-driver", cel: self.status.phase == 'Succeeded'}
  fault:
    use: [driver, submitter, crash]
    violates: [no-executor-left]
    end: {kind: Pod, name: "*-exec-1", cel: self.status.phase == 'Pending'}
  before-configmap:
    use: [driver, submitter, configmap-held, killed]
    violates: [no-executor-left]
    end: {kind: Event, cel: self.reason == 'FailedMount'}
  remedy:
    use: [driver, submitter, crash, reaper]
    end: {kind: Pod, name: "*-exec-1", gone: true}
fixed:
  end: {kind: Pod, name: "*-driver", cel: self.status.phase == 'Failed'}
