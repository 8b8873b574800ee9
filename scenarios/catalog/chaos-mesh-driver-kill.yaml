formatVersion: 2
name: chaos-mesh-driver-kill
title: The operator reports a driver that Chaos Mesh killed
summary: >-
  Chaos Mesh kills a running driver, and the Apache operator reports the failure.
notes: >-
  It is skipped where Chaos Mesh is not installed.
upstream:
  - https://chaos-mesh.org/docs/simulate-pod-chaos-on-kubernetes/
slo: 10s
actors:
  operator: {builtin: apache-model}
faults:
  pod-kill:
    chaosMesh:
      apiVersion: chaos-mesh.org/v1alpha1
      kind: PodChaos
      metadata: {name: kill-driver}
      spec:
        action: pod-kill
        mode: one
        selector: {labelSelectors: {spark-role: driver}}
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
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - inject: pod-kill
  - finish: "*"
arms:
  control:
    use: [operator]
    end:
      kind: SparkApplication
      cel: self.status.stateTransitionHistory.exists(k, self.status.stateTransitionHistory[k].currentStateSummary == 'Succeeded')
  fault:
    use: [operator, pod-kill]
    end:
      kind: SparkApplication
      cel: self.status.stateTransitionHistory.exists(k, self.status.stateTransitionHistory[k].currentStateSummary == 'Failed')
fixed:
  # Any outcome will do. status-is-true checks that it is the true one.
  end:
    kind: SparkApplication
    cel: self.status.currentState.currentStateSummary in ['Succeeded', 'Failed', 'DriverEvicted', 'ResourceReleased']
