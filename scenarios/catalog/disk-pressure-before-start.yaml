formatVersion: 2
name: disk-pressure-before-start
title: Application stays DriverRequested if the kubelet rejects its driver
summary: >-
  A node under disk pressure rejects the driver, so the pod is Evicted with no container statuses and the Apache
  operator says DriverRequested for ever.
notes: >-
  It needs one thing that upstream's issue 863 omits: the start timeout is off. By default that ends the wait after five to
  seven minutes. No finalizer is needed, since a rejected pod stays. The pod names its node, as if it had been
  scheduled just before the pressure showed.
upstream:
  - https://github.com/apache/spark-kubernetes-operator/issues/863
slo: 10s
actors:
  operator: {builtin: apache-model}
  # The same operator. Its arm's application asks for a retry.
  retrying-operator: {builtin: apache-model}
  fixed-operator: {builtin: apache-model, args: [--fixed]}
  observer: {builtin: guard, args: [--enable, observer, --grace, 1s]}
faults:
  full-disk: {node: disk-pressure}
steps:
  - start: operator
  - start: retrying-operator
  - start: fixed-operator
  - start: observer
    with: operator
  - inject: full-disk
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
          applicationTimeoutConfig: {driverStartTimeoutMillis: 0}
        driverSpec:
          podTemplateSpec:
            spec: {nodeName: "{{node}}"}
  - await: {kind: Pod, cel: self.status.phase == 'Running' || self.status.reason == 'Evicted'}
  # The retry may go to any node. That must be in the spec before the observer ends the first attempt.
  - await: &requested {kind: SparkApplication, cel: self.status.currentState.currentStateSummary == 'DriverRequested'}
    with: retrying-operator
  - patch:
      kind: SparkApplication
      merge:
        spec:
          applicationTolerations:
            restartConfig: {restartPolicy: OnFailure, maxRestartAttempts: 1, restartBackoffMillis: 3000}
          driverSpec: {podTemplateSpec: {spec: {nodeName: null}}}
    with: retrying-operator
  - start: observer
    with: retrying-operator
  # A driver ends only once the operator has seen it run: the real one can miss an earlier end for two minutes.
  - await: &seen
      kind: SparkApplication
      cel: self.status.currentState.currentStateSummary in ['RunningHealthy', 'ResourceReleased']
    with: retrying-operator
  - await: *seen
    atMost: 10s
  - finish: pi-*-driver
arms:
  control:
    use: [operator]
    # Any outcome, since a fixed operator must reach it under the fault too. status-is-true checks that it is the true one.
    end:
      kind: SparkApplication
      cel: self.status.currentState.currentStateSummary in ['Succeeded', 'Failed', 'DriverEvicted', 'ResourceReleased']
  fault:
    use: [operator, full-disk]
    violates: [status-is-true]
    end: *requested
  remedy:
    use: [operator, full-disk, observer]
    end: &cleaned-up
      - {kind: Pod, name: pi-0-driver, gone: true}
      - kind: SparkApplication
        cel: >-
          self.status.currentState.currentStateSummary == 'ResourceReleased' &&
          self.status.stateTransitionHistory.exists(k, self.status.stateTransitionHistory[k].currentStateSummary == 'DriverEvicted')
  remedy-retry:
    use: [retrying-operator, full-disk, observer]
    end:
      - {kind: Pod, name: pi-1-driver, gone: true}
      - kind: SparkApplication
        cel: >-
          self.status.currentState.currentStateSummary == 'ResourceReleased' &&
          self.status.stateTransitionHistory.exists(k, self.status.stateTransitionHistory[k].currentStateSummary == 'Succeeded')
  upstream-fix:
    use: [fixed-operator, full-disk]
    end: *cleaned-up
