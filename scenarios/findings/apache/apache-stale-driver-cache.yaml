formatVersion: 2
name: apache-stale-driver-cache
summary: >-
  The Apache operator's pod watch stalls, so it fails a healthy application, and then reports its resources as released
  while the driver runs.
only: {real: [apache], versions: {apache: ["0.8"]}, because: later versions and the model confirm a missing driver}
slo: 15s
actors:
  operator: {builtin: apache-model, args: [--reconcile-interval, 3s]}
faults:
  stall:
    request: {actor: operator, verb: watch, resource: pods}
    do: freeze-watch
steps:
  - start: operator
  - await: {request: {actor: operator, verb: watch, resource: pods}}
  - inject: stall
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
arms:
  control:
    use: [operator]
    end: {kind: SparkApplication, cel: self.status.currentState.currentStateSummary == 'RunningHealthy'}
  fault:
    use: [operator, stall]
    violates: [status-is-true]
    end: [{kind: SparkApplication, cel: self.status.currentState.currentStateSummary == 'ResourceReleased'}, {kind: Pod, cel: self.status.phase == 'Running'}]
