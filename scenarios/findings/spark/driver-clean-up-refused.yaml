formatVersion: 2
name: driver-clean-up-refused
summary: A Service is left over when the deletecollection of services gets a 500.
notes: The explorer wrote this scenario.
only: {clusters: [local], because: only there can the driver's requests be faulted}
slo: 30s
timeout: 5m1s
expect:
  same-end-state:
    - {kind: Service, count: 0}
actors:
  driver:
    builtin: driver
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
faults:
  the-fault:
    request: {actor: driver, verb: deletecollection, resource: services}
    sticky: true
    do: answer
    code: 500
steps:
  - inject: the-fault
  - start: driver
  - start: submitter
  - await: {fired: the-fault}
  - await: {exited: driver}
    atMost: 36s
  - await: {exited: driver}
    atMost: 22s
  - await: {exited: submitter}
    atMost: 22s
  - await: {quiet: 2s}
    atMost: 24s
arms:
  control:
    use: [driver, submitter]
  fault:
    use: [driver, submitter, the-fault]
    violates: [same-end-state]
