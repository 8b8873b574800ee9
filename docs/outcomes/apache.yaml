formatVersion: 1
name: reaped-under-apache
summary: What becomes of an Apache application whose wedged driver is reaped, for each action and restart policy.
slo: 200s
timeout: 300s
actors:
  operator: {builtin: apache-model}
  delete: {builtin: guard, args: [--grace, 1s, --action, delete]}
  fail: {builtin: guard, args: [--grace, 1s, --action, fail]}
# Each fault loses the write of the first driver's ConfigMap. Its name chooses the application's restart policy.
faults:
  never: &lost
    request: {actor: operator, verb: create, resource: configmaps}
    do: fake-success
  on-failure: *lost
  on-infrastructure: *lost
steps:
  - start: operator
  - inject: never
  - inject: on-failure
  - inject: on-infrastructure
  - with: never
    apply:
      apiVersion: spark.apache.org/v1
      kind: SparkApplication
      metadata: {name: pi}
      spec:
        applicationTolerations:
          restartConfig: {restartPolicy: Never, maxRestartAttempts: 1, restartBackoffMillis: 1000}
        <<: &job
          mainClass: org.apache.spark.examples.SparkPi
          jars: local:///opt/spark/examples/jars/spark-examples.jar
          runtimeVersions: {sparkVersion: 3.5.3}
          sparkConf:
            spark.kubernetes.container.image: "{{image}}"
            spark.kubernetes.driver.request.cores: 10m
            spark.driver.memory: 128m
            spark.driver.memoryOverhead: 32m
            spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR: 3s
  - with: on-failure
    apply:
      apiVersion: spark.apache.org/v1
      kind: SparkApplication
      metadata: {name: pi}
      spec:
        applicationTolerations:
          restartConfig: {restartPolicy: OnFailure, maxRestartAttempts: 1, restartBackoffMillis: 1000}
        <<: *job
  - with: on-infrastructure
    apply:
      apiVersion: spark.apache.org/v1
      kind: SparkApplication
      metadata: {name: pi}
      spec:
        applicationTolerations:
          restartConfig: {restartPolicy: OnInfrastructureFailure, maxRestartAttempts: 1, restartBackoffMillis: 1000}
          applicationTimeoutConfig: {driverStartTimeoutMillis: 20000}
        <<: *job
  - await: {kind: Event, cel: self.reason == 'FailedMount'}
  - start: delete
  - start: fail
  - await: {kind: SparkApplication, cel: self.status.currentState.currentStateSummary == 'ResourceReleased'}
arms:
  delete-never:
    use: [operator, delete, never]
    end: &lost-job
      kind: SparkApplication
      cel: "!self.status.stateTransitionHistory.exists(k, self.status.stateTransitionHistory[k].currentStateSummary == 'Succeeded')"
  fail-never:
    use: [operator, fail, never]
    end: *lost-job
  delete-on-failure:
    use: [operator, delete, on-failure]
    end: &succeeded
      kind: SparkApplication
      cel: self.status.stateTransitionHistory.exists(k, self.status.stateTransitionHistory[k].currentStateSummary == 'Succeeded')
  fail-on-failure:
    use: [operator, fail, on-failure]
    end: *succeeded
  # The reaper leaves this driver to the start timeout, whatever its action.
  on-infrastructure:
    use: [operator, delete, on-infrastructure]
    end: *succeeded
