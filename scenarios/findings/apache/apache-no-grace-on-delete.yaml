formatVersion: 2
name: apache-no-grace-on-delete
summary: >-
  An application that has run for longer than its forceTerminationGracePeriodMillis is deleted, and the Apache operator
  removes its driver with no grace at all.
notes: >-
  That period is meant for the end of an attempt, but is counted from the last change of state. It is 10 seconds here, and
  five minutes by default. In the control arm the application is deleted within it.
slo: 10s
# The control arm ends while its driver is still shutting down.
ignore: [no-pod-wedged]
actors:
  operator: {builtin: apache-model}
faults:
  long-run:
    patch: {kind: SparkApplication, merge: {metadata: {annotations: {sparkgap.dev/touched: "true"}}}}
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
        applicationTolerations:
          applicationTimeoutConfig: {forceTerminationGracePeriodMillis: 10000}
        driverSpec:
          podTemplateSpec:
            spec:
              containers: [{name: spark-kubernetes-driver, lifecycle: {preStop: {sleep: {seconds: 25}}}}]
  - await: {kind: SparkApplication, cel: self.status.currentState.currentStateSummary == 'RunningHealthy'}
  - await: {quiet: 11s}
    with: long-run
  - inject: long-run
  - delete: {kind: SparkApplication}
  - await: {request: {actor: operator, verb: delete, resource: pods}}
expect:
  driver-has-its-grace: {kind: Pod, cel: self.metadata.deletionGracePeriodSeconds > 0}
arms:
  control:
    use: [operator]
  fault:
    use: [operator, long-run]
    violates: [driver-has-its-grace]
