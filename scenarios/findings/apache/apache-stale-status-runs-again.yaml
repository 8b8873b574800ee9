formatVersion: 2
name: apache-stale-status-runs-again
summary: >-
  The Apache operator's watch of applications stalls until a job has succeeded; when its user then deletes the finished
  driver, the operator runs the job again.
only: {real: [apache], versions: {apache: ["1.0"]}, because: 0.8.0 and its model write no status while that watch stalls}
slo: 15s
actors:
  operator: {builtin: apache-model}
faults:
  stall:
    request: {actor: operator, verb: watch, resource: sparkapplications}
    after: {actor: operator, verb: create, resource: pods}
    do: freeze-watch
steps:
  - start: operator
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
        applicationTolerations: {resourceRetainPolicy: Always}
  - await: {kind: SparkApplication, cel: self.status.currentState.currentStateSummary == 'RunningHealthy'}
  - finish: "*"
  - await: {kind: SparkApplication, cel: self.status.currentState.currentStateSummary == 'TerminatedWithoutReleaseResources'}
  # The operator forgets the status at its last look, two seconds later.
  - await: {actor: operator, log: Retention duration check is not enabled}
  - delete: {kind: Pod}
arms:
  control:
    use: [operator]
    end: [{kind: Pod, gone: true}, {quiet: 5s}]
  fault:
    use: [operator, stall]
    violates: [one-driver-per-job]
    end: {kind: Pod, cel: self.status.phase == 'Running'}
