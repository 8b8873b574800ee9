formatVersion: 2
name: executor-claim-lost
title: Job hangs if the reply to an executor pod's create is lost
summary: >-
  The driver loses the reply to its executor pod's create, so it never creates the on-demand claim that the pod mounts.
  The executor is Pending for ever, and the job hangs.
notes: >-
  Spark 3.5.3 repeats the create and gets 409; 4.1.2 gives up on it. The job escapes if the driver asks for another
  executor before its watch has shown it the first, so the connection is closed only when the watch has had time. It
  needs Java.
only: {clusters: [local], because: only there can the driver's requests be faulted}
slo: 20s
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
  reaper: {builtin: guard, args: [--enable, reaper, --grace, 5s, --also-reap, wedged-executor]}
faults:
  reply-lost:
    request: {actor: driver, verb: create, resource: pods}
    do: withhold-reply
steps:
  - start: driver
  - inject: reply-lost
  - start: submitter
  - await: {fired: reply-lost}
  - await: {request: {actor: driver, verb: watch, resource: pods}}
    with: reply-lost
  - await: {quiet: 2s}
    with: reply-lost
  - release: reply-lost
  - start: reaper
arms:
  control:
    use: [driver, submitter]
    end: &done {kind: Pod, name: "*-driver", cel: self.status.phase == 'Succeeded'}
  fault:
    use: [driver, submitter, reply-lost]
    violates: [executors-can-start]
    end:
      - {kind: Pod, name: "*-exec-1", cel: self.status.phase == 'Pending', age: 20s}
      - {kind: Pod, name: "*-driver", cel: self.status.phase == 'Running', age: 20s}
  remedy:
    use: [driver, submitter, reply-lost, reaper]
    end: *done
