formatVersion: 2
name: lost-status-write-retry
title: A lost status write makes the operator run the job twice
summary: >-
  After the same lost status write, submission retries make the Kubeflow operator delete the live driver and run the
  job a second time.
notes: >-
  The operator stays down until the adopter has acted. In production the adopter has the operator's downtime plus one
  spark-submit.
upstream:
  - https://github.com/kubeflow/spark-operator/issues/2788
  - https://github.com/kubeflow/spark-operator/pull/2932
slo: 15s
actors:
  operator: {builtin: kubeflow}
  adopter: {builtin: guard, args: [--enable, adopter, --adopt-after, 1s]}
faults:
  crash:
    after: {verb: create, resource: pods}
    request: {actor: operator, verb: write, resource: sparkapplications/status}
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
        restartPolicy: {type: OnFailure, onSubmissionFailureRetries: 3, onSubmissionFailureRetryInterval: 1}
        driver: {coreRequest: 10m, memory: 128m, memoryOverhead: 32m}
        executor: {instances: 1, memory: 512m}
  - await: {fired: crash}
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - start: adopter
  - await: {request: {actor: adopter, verb: write, resource: sparkapplications/status}}
  - start: operator
  - await: {kind: SparkApplication, cel: self.status.applicationState.state == 'RUNNING'}
  - finish: "*"
arms:
  control:
    use: [operator]
    end: &done {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
  fault:
    use: [operator, crash]
    violates: [one-driver-per-job]
    end: *done
  remedy:
    use: [operator, crash, adopter]
    end: *done
