formatVersion: 2
name: apache-sidecar-ends-job
summary: >-
  A sidecar of the driver exits with 0, so the Apache operator reports Succeeded and deletes the driver in the middle of
  its work.
notes: There is no fault, and so no control arm.
slo: 15s
actors:
  operator: {builtin: apache-model}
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
            spec:
              containers:
                - {name: spark-kubernetes-driver}
                - {name: sidecar, image: "{{image}}", env: [{name: SPARKGAP_RUN_FOR, value: 10s}]}
arms:
  fault:
    use: [operator]
    violates: [status-is-true]
    end: [{kind: SparkApplication, cel: self.status.currentState.currentStateSummary == 'ResourceReleased'}, {kind: Pod, gone: true}]
