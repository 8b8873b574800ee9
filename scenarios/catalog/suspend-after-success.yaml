formatVersion: 2
name: suspend-after-success
title: A job that has succeeded runs again if it is suspended at its end
summary: >-
  An application whose driver has succeeded is suspended before the Kubeflow operator has written COMPLETED; once it is
  resumed, the operator runs the job again.
notes: >-
  The crash only holds the application in SUCCEEDING. A busy operator leaves the same gap. The cure is inside the
  operator, so there is no remedy arm.
slo: 15s
actors:
  operator: {builtin: kubeflow}
faults:
  crash:
    request:
      actor: operator
      verb: update
      resource: sparkapplications/status
      changes: {field: status.applicationState.state, to: SUCCEEDING}
    do: kill-after
steps:
  - inject: crash
  - start: operator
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
        executor: {instances: 1, memory: 512m}
        driver: {coreRequest: 10m, memory: 128m, memoryOverhead: 32m}
  - await: {kind: SparkApplication, cel: self.status.applicationState.state == 'RUNNING'}
  - finish: "*"
  - await: {fired: crash}
  - patch: {kind: SparkApplication, merge: {spec: {suspend: true}}}
    with: crash
  - start: operator
    with: crash
  - await: {kind: SparkApplication, cel: "self.status.applicationState.state in ['SUSPENDED', 'COMPLETED']"}
  - patch: {kind: SparkApplication, merge: {spec: {suspend: false}}}
    with: crash
arms:
  control:
    use: [operator]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
  fault:
    use: [operator, crash]
    violates: [one-driver-per-job]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'RUNNING'}
