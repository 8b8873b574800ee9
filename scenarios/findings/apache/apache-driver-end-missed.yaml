formatVersion: 2
name: apache-driver-end-missed
summary: The job says RunningHealthy after its driver has ended when the node runs out of disk before the write from DriverRequested to DriverReady.
notes: The explorer wrote this scenario.
only: {real: [apache], versions: {apache: ["0.8"]}, because: the model lacks this bug and 1.0.0 shows it only in some runs}
slo: 30s
timeout: 3m0s
actors:
  operator:
    builtin: apache-model
    args: [--missing-driver-grace, 1s]
faults:
  the-fault:
    request:
      actor: operator
      verb: update
      resource: sparkapplications/status
      name: pi
      changes:
        field: status.currentState.currentStateSummary
        from: DriverRequested
        to: DriverReady
    sticky: true
    do: hold
  the-next-fault:
    node: disk-pressure
steps:
  - inject: the-fault
  - start: operator
  - apply:
      apiVersion: spark.apache.org/v1
      kind: SparkApplication
      metadata: {name: pi}
      spec:
        driverSpec: {podTemplateSpec: {spec: {nodeName: '{{node}}'}}}
        jars: local:///opt/spark/examples/jars/spark-examples.jar
        mainClass: org.apache.spark.examples.SparkPi
        runtimeVersions: {sparkVersion: 3.5.3}
        sparkConf:
          spark.driver.memory: 128m
          spark.driver.memoryOverhead: 32m
          spark.kubernetes.container.image: '{{image}}'
          spark.kubernetes.driver.request.cores: 10m
  - await: {fired: the-fault}
  - inject: the-next-fault
  - release: the-fault
  - await: {quiet: 2.2s}
arms:
  control:
    use: [operator]
  fault:
    use: [operator, the-fault, the-next-fault]
    violates: [status-is-true]
