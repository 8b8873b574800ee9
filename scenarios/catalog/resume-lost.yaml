formatVersion: 2
name: resume-lost
title: A resumed application is FAILED while its driver runs, after a crash
summary: >-
  The Kubeflow operator dies before it records the submission of a resumed application; restarted, it submits again and
  marks the application FAILED while the driver runs.
notes: >-
  The application is created suspended and then resumed, as Kueue does with each one that it admits. The operator stays
  down until the adopter has acted.
upstream:
  - https://github.com/kubeflow/spark-operator/issues/2788
slo: 10s
actors:
  operator: {builtin: kubeflow}
  adopter: {builtin: guard, args: [--enable, adopter, --adopt-after, 1s]}
faults:
  crash:
    request:
      actor: operator
      resource: sparkapplications/status
      changes: {field: status.applicationState.state, from: RESUMING, to: SUBMITTED}
    do: kill-before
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
        suspend: true
        restartPolicy: {type: Never}
        driver: {coreRequest: 10m, memory: 128m, memoryOverhead: 32m}
        executor: {instances: 1, memory: 512m}
  - await: {kind: SparkApplication, cel: self.status.applicationState.state == 'SUSPENDED'}
  - patch: {kind: SparkApplication, merge: {spec: {suspend: false}}}
  - await: {fired: crash}
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - start: adopter
  - await: {request: {actor: adopter, verb: write, resource: sparkapplications/status}}
  - start: operator
  - await: {kind: SparkApplication, cel: "self.status.applicationState.state in ['RUNNING', 'FAILED']"}
  - await: {settled: true}
  - finish: "*"
arms:
  control:
    use: [operator]
    end: &done {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
  fault:
    use: [operator, crash]
    violates: [status-is-true]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'FAILED'}
  remedy:
    use: [operator, crash, adopter]
    end: *done
