formatVersion: 2
name: apache-old-driver-lingers
title: A retry fails because the last attempt's driver is taken for its own
summary: >-
  A finalizer holds the first attempt's driver past its forced deletion, and the Apache operator takes that old pod for
  the new attempt's and fails a healthy retry.
notes: >-
  The operator takes any driver that has the application's name, and the order of a hash set decides which. So each
  change to either pod is a fresh chance of about one in two, and the scenario gives it many. The model always takes the
  older. The forced deletion comes at once here, and after five minutes by default.
slo: 10s
# Its clean-up takes either pod too. If that is the old one, the retry's driver runs on beside a failed application.
ignore: [status-is-true]
actors:
  # The first driver can go before the operator has seen it fail. From 1.0 on, it then waits a minute by default.
  operator: {builtin: apache-model, args: [--missing-driver-grace, 1s]}
faults:
  finalizer:
    patch: {kind: Pod, name: pi-0-driver, merge: {metadata: {finalizers: [sparkgap.dev/keep]}}}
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
          restartConfig: {restartPolicy: OnFailure, maxRestartAttempts: 1, restartBackoffMillis: 3000}
          applicationTimeoutConfig: {forceTerminationGracePeriodMillis: 0}
  - await: {kind: SparkApplication, cel: self.status.currentState.currentStateSummary == 'RunningHealthy'}
  - inject: finalizer
  - delete: {kind: Pod, name: pi-0-driver}
  - await:
      kind: SparkApplication
      cel: self.status.currentAttemptSummary.attemptInfo.id == 1 && self.status.currentState.currentStateSummary != 'ScheduledToRestart'
  - &touch {patch: {kind: Pod, merge: {metadata: {annotations: {sparkgap.dev/touched: once}}}}, with: finalizer}
  - &look
    await: {kind: SparkApplication, cel: self.status.currentState.currentStateSummary == 'ResourceReleased'}
    atMost: 1s
    with: finalizer
  - &retouch {patch: {kind: Pod, merge: {metadata: {annotations: {sparkgap.dev/touched: again}}}}, with: finalizer}
  - *look
  - *touch
  - *look
  - *retouch
  - *look
  - *touch
  - *look
  - *retouch
  - *look
  - *touch
  - *look
  - *retouch
  - *look
  - *touch
  - *look
  - *retouch
  - *look
  - await:
      kind: SparkApplication
      cel: self.status.currentState.currentStateSummary in ['RunningHealthy', 'ResourceReleased']
expect:
  retry-runs:
    kind: SparkApplication
    cel: self.status.currentAttemptSummary.attemptInfo.id == 1 && self.status.currentState.currentStateSummary == 'RunningHealthy'
arms:
  control:
    use: [operator]
    end: {kind: Pod, name: pi-1-driver, cel: self.status.phase == 'Running'}
  fault:
    use: [operator, finalizer]
    violates: [retry-runs]
    end: {kind: SparkApplication, cel: self.status.currentState.currentStateSummary == 'ResourceReleased'}
