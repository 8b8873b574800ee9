formatVersion: 2
name: delete
summary: A running application is deleted, and its driver goes with it.
slo: 15s
actors:
  # From 1.0 on, the operator waits a minute by default for a driver that is missing.
  operator: {builtin: apache-model, args: [--missing-driver-grace, 1s]}
steps:
  - start: operator
  - apply:
      apiVersion: spark.apache.org/v1
      kind: SparkApplication
      metadata: {name: pi}
      spec:
        mainClass: org.apache.spark.examples.SparkPi
        jars: local:///opt/spark/examples/jars/spark-examples.jar
        runtimeVersions: {sparkVersion: 3.5.3}
        sparkConf:
          spark.kubernetes.container.image: "{{image}}"
          spark.kubernetes.driver.request.cores: 10m
          spark.driver.memory: 128m
          spark.driver.memoryOverhead: 32m
        driverSpec:
          podTemplateSpec:
            spec: {nodeName: "{{node}}"}
  - await: {kind: SparkApplication, cel: self.status.currentState.currentStateSummary == 'RunningHealthy'}
  - delete: {kind: SparkApplication}
arms:
  control:
    use: [operator]
    end:
      - {kind: Pod, gone: true}
      - {kind: SparkApplication, gone: true}
