formatVersion: 2
name: stale-driver-cache
title: A stalled pod watch makes the operator fail a healthy application
summary: >-
  The Kubeflow operator's pod watch stalls, so it does not find the driver in its cache and fails a healthy
  application.
notes: >-
  The operator's grace for a missing driver is 5 seconds here, against the default 10. The cure is a live read inside
  the operator, so there is no remedy arm.
upstream:
  - https://github.com/kubeflow/spark-operator/issues/2302
slo: 10s
# The application stays SUBMITTED until the first reconcile after the grace, and those come at doubling intervals.
slos: {no-job-stuck: 30s}
actors:
  operator: {builtin: kubeflow, args: [--driver-pod-creation-grace-period=5s]}
faults:
  stall:
    request: {actor: operator, verb: watch, resource: pods}
    do: freeze-watch
steps:
  - start: operator
  - await: {actor: operator, log: Starting workers}
  - inject: stall
  - apply:
      apiVersion: sparkoperator.k8s.io/v1beta2
      kind: SparkApplication
      metadata: {name: pi}
      spec:
        type: Scala
        mode: cluster
        sparkVersion: 3.5.3
        image: "{{image}}"
        mainClass: org.apache.spark.examples.SparkPi
        mainApplicationFile: local:///opt/spark/examples/jars/spark-examples.jar
        restartPolicy: {type: Never}
        driver: {coreRequest: 10m, memory: 128m, memoryOverhead: 32m}
        executor: {instances: 1, memory: 512m}
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - await: {kind: SparkApplication, cel: "self.status.applicationState.state in ['RUNNING', 'FAILED']"}
  - await: {settled: true}
  - finish: "*"
arms:
  control:
    use: [operator]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
  fault:
    use: [operator, stall]
    violates: [status-is-true]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'FAILED'}
