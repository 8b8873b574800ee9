formatVersion: 2
name: evicted-while-creating
title: The operator reports a driver that is evicted before it starts
summary: >-
  A driver that the kubelet had admitted is evicted under disk pressure with its container statuses filled in, and the
  Apache operator reads that rightly.
notes: >-
  A ConfigMap of the user's, which comes late, keeps the driver in ContainerCreating until the disk is full.
upstream:
  - https://github.com/apache/spark-kubernetes-operator/issues/863
slo: 10s
slos: {no-pod-wedged: 1m}
actors:
  operator: {builtin: apache-model}
faults:
  full-disk: {node: disk-pressure}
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
  - inject: full-disk
  # The pod may be evicted and removed before its node reports the pressure, so this waits for what lasts. The operator
  # finds this state only in a pod that has container statuses.
  - await:
      kind: SparkApplication
      cel: self.status.stateTransitionHistory.exists(k, self.status.stateTransitionHistory[k].currentStateSummary == 'DriverEvicted')
    with: full-disk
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
    use: [operator, full-disk]
    end: {kind: SparkApplication, cel: self.status.currentState.currentStateSummary == 'ResourceReleased'}
fixed:
  # Any outcome will do. status-is-true checks that it is the true one.
  end:
    kind: SparkApplication
    cel: self.status.currentState.currentStateSummary in ['Succeeded', 'Failed', 'DriverEvicted', 'ResourceReleased']
