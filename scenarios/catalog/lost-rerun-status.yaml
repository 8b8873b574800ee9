formatVersion: 2
name: lost-rerun-status
title: Application stays PENDING_RERUN while its driver runs, after a crash
summary: >-
  The Kubeflow operator dies before it records the submission of a retry; restarted, it takes the new driver for the
  old one, and the application stays PENDING_RERUN for ever.
notes: >-
  The first driver is deleted, as by a drain, so that the operator retries. The operator stays down until the adopter
  has acted.
upstream:
  - https://github.com/kubeflow/spark-operator/issues/2788
  - https://github.com/kubeflow/spark-operator/issues/2905
slo: 10s
actors:
  operator: {builtin: kubeflow}
  adopter: {builtin: guard, args: [--enable, adopter, --adopt-after, 1s]}
faults:
  crash:
    request:
      actor: operator
      resource: sparkapplications/status
      changes: {field: status.applicationState.state, from: PENDING_RERUN, to: SUBMITTED}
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
        restartPolicy: {type: OnFailure, onFailureRetries: 1, onFailureRetryInterval: 1}
        driver: {coreRequest: 10m, memory: 128m, memoryOverhead: 32m}
        executor: {instances: 1, memory: 512m}
  - await: {kind: SparkApplication, cel: self.status.applicationState.state == 'RUNNING'}
  - delete: {kind: Pod}
  - await: {kind: Pod, gone: true}
  - await: {fired: crash}
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - start: adopter
  - await: {request: {actor: adopter, verb: write, resource: sparkapplications/status}}
  - start: operator
  - await: {settled: true}
  - finish: "*"
arms:
  control:
    use: [operator]
    end: &done {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
  fault:
    use: [operator, crash]
    violates: [no-job-stuck, status-is-true]
    end:
      - {kind: Pod, cel: self.status.phase == 'Succeeded'}
      - {kind: SparkApplication, cel: self.status.applicationState.state == 'PENDING_RERUN'}
  remedy:
    use: [operator, crash, adopter]
    end: *done
