formatVersion: 2
name: taint-eviction-before-start
title: The operator reports a driver that a taint evicts before it starts
summary: >-
  A NoExecute taint evicts a driver that has not started; its kubelet is alive, so the pod ends and the Apache
  operator reports the failure.
notes: >-
  A ConfigMap of the user's, which comes late, keeps the driver in ContainerCreating until the taint is there.
upstream:
  - https://github.com/apache/spark-kubernetes-operator/issues/863
slo: 10s
slos: {no-pod-wedged: 30s}
actors:
  # The pod can go before the operator has seen it fail. From 1.0 on, the operator then waits a minute for it by default.
  operator: {builtin: apache-model, args: [--missing-driver-grace, 1s]}
faults:
  taint: {node: taint}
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
              nodeName: "{{node}}"
              volumes: [{name: settings, configMap: {name: settings}}]
              containers:
                - name: spark-kubernetes-driver
                  volumeMounts: [{name: settings, mountPath: /settings}]
  - await: {kind: Pod, cel: "self.status.containerStatuses[0].state.waiting.reason == 'ContainerCreating'"}
  - inject: taint
  - await: {kind: Pod, gone: true}
    with: taint
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
  # A driver ends only once the operator has seen it run: the real one can miss an earlier end for two minutes.
  - await:
      kind: SparkApplication
      cel: self.status.currentState.currentStateSummary in ['RunningHealthy', 'ResourceReleased']
  - finish: pi-0-driver
arms:
  control:
    use: [operator]
    end:
      kind: SparkApplication
      cel: >-
        self.status.currentState.currentStateSummary == 'ResourceReleased' &&
        self.status.stateTransitionHistory.exists(k, self.status.stateTransitionHistory[k].currentStateSummary == 'Succeeded')
  fault:
    use: [operator, taint]
    end:
      - {kind: Event, cel: self.reason == 'TaintManagerEviction'}
      - kind: SparkApplication
        cel: >-
          self.status.currentState.currentStateSummary == 'ResourceReleased' &&
          self.status.stateTransitionHistory.exists(k, self.status.stateTransitionHistory[k].currentStateSummary == 'Failed')
fixed:
  # Any outcome will do. status-is-true checks that it is the true one.
  end:
    kind: SparkApplication
    cel: self.status.currentState.currentStateSummary in ['Succeeded', 'Failed', 'DriverEvicted', 'ResourceReleased']
