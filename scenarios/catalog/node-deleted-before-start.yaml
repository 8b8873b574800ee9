formatVersion: 2
name: node-deleted-before-start
title: Application stays DriverRequested if its driver's node is deleted
summary: >-
  The driver's node is deleted before its kubelet has seen the pod, so the pod fails with no container statuses and
  the Apache operator says DriverRequested for ever.
notes: >-
  It needs two things that upstream's issue 863 omits. The pod has a finalizer: without one the pod garbage collector
  deletes it at once, and the operator notices that. And the start timeout is off: by default it ends the wait after
  five to seven minutes. The collector takes about a minute, which no setting shortens.
upstream:
  - https://github.com/apache/spark-kubernetes-operator/issues/863
slo: 10s
slos: {no-pod-wedged: 2m}
actors:
  operator: {builtin: apache-model}
  fixed-operator: {builtin: apache-model, args: [--fixed]}
  observer: {builtin: guard, args: [--enable, observer, --grace, 1s]}
faults:
  kubelet-dies: {node: stop}
  node-goes: {node: delete}
steps:
  - start: operator
  - start: fixed-operator
  - start: observer
  - inject: kubelet-dies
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
          # The finalizer holds the driver, so the operator's clean-up would wait five minutes for it to go.
          applicationTimeoutConfig: {driverStartTimeoutMillis: 0, forceTerminationGracePeriodMillis: 0}
        driverSpec:
          podTemplateSpec:
            metadata: {finalizers: [sparkgap.dev/keep]}
            spec: {nodeName: "{{node}}"}
  - await: {kind: Pod}
  - inject: node-goes
  - await:
      kind: Pod
      cel: self.status.phase == 'Running' || self.status.conditions.exists(c, c.reason == 'DeletionByPodGC')
  # A driver ends only once the operator has seen it run: the real one can miss an earlier end for two minutes.
  - await:
      kind: SparkApplication
      cel: self.status.currentState.currentStateSummary in ['RunningHealthy', 'ResourceReleased']
    atMost: 10s
  - finish: pi-0-driver
arms:
  control:
    use: [operator]
    # Any outcome, since a fixed operator must reach it under the fault too. status-is-true checks that it is the true one.
    end:
      kind: SparkApplication
      cel: self.status.currentState.currentStateSummary in ['Succeeded', 'Failed', 'DriverEvicted', 'ResourceReleased']
  fault:
    use: [operator, kubelet-dies, node-goes]
    violates: [status-is-true]
    end: {kind: SparkApplication, cel: self.status.currentState.currentStateSummary == 'DriverRequested'}
  remedy:
    use: [operator, kubelet-dies, node-goes, observer]
    end: &cleaned-up
      kind: SparkApplication
      cel: >-
        self.status.currentState.currentStateSummary == 'ResourceReleased' &&
        self.status.stateTransitionHistory.exists(k, self.status.stateTransitionHistory[k].currentStateSummary == 'Failed')
  upstream-fix:
    use: [fixed-operator, kubelet-dies, node-goes]
    end: *cleaned-up
