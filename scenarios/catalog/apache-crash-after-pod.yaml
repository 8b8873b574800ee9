formatVersion: 2
name: apache-crash-after-pod
title: The operator completes a submission that its crash cut short
summary: >-
  The Apache operator dies between the driver pod and its ConfigMap; it completes the submission after a restart, so
  the reaper must leave that driver alone.
notes: >-
  Until the restart, the driver looks like the one that spark-submit wedges in crash-after-pod. What differs is its
  application, which has no status yet. A reaper that deletes the driver can fail a job that would have run.
slo: 10s
# The driver waits for the real operator's JVM to start again, and then for the kubelet, whose pauses double.
slos: {no-pod-wedged: 90s}
recovers: [pi-0-driver]
actors:
  operator: {builtin: apache-model}
  reaper: {builtin: guard, args: [--enable, reaper, --grace, 1s]}
faults:
  crash:
    request: {actor: operator, verb: write, resource: configmaps}
    do: kill-before
steps:
  - start: operator
  - inject: crash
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
  - await: {exited: operator}
    with: crash
  - await: {kind: Event, cel: self.reason == 'FailedMount'}
    with: crash
  # The operator stays down until the reaper has had several times its grace.
  - start: reaper
  - await: {kind: Pod, gone: true}
    atMost: 4s
    with: reaper
  - start: operator
  - await: {kind: SparkApplication, cel: self.status.currentState.currentStateSummary == 'RunningHealthy'}
  - finish: pi-0-driver
arms:
  control:
    use: [operator]
    end: &succeeded
      kind: SparkApplication
      cel: >-
        self.status.currentState.currentStateSummary == 'ResourceReleased' &&
        self.status.stateTransitionHistory.exists(k, self.status.stateTransitionHistory[k].currentStateSummary == 'Succeeded')
  fault:
    use: [operator, crash]
    end: *succeeded
  remedy:
    use: [operator, crash, reaper]
    end: *succeeded
