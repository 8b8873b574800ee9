formatVersion: 2
name: edit-delete-refused
title: Application stays INVALIDATING after a failed deletion of its driver
summary: >-
  After an edit, the API server briefly refuses to delete the old driver; the Kubeflow operator does not try again, and
  the application stays INVALIDATING while that driver runs.
notes: >-
  The operator logs the error and reports success, so only a later change to the application or its pods makes it look
  again. The cure is inside the operator, so there is no remedy arm.
slo: 15s
actors:
  operator: {builtin: kubeflow}
faults:
  refusal:
    request: {actor: operator, verb: delete, resource: pods}
    do: answer
    code: 500
    sticky: true
steps:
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
        arguments: [old]
        restartPolicy: {type: Never}
        driver: {coreRequest: 10m, memory: 128m, memoryOverhead: 32m}
        executor: {instances: 1, memory: 512m}
  - await: {kind: SparkApplication, cel: self.status.applicationState.state == 'RUNNING'}
  - inject: refusal
  - patch: {kind: SparkApplication, merge: {spec: {arguments: [new]}}}
  - await: {fired: refusal}
  # The edit and the operator's own status write each bring one attempt. An operator that retries may never be quiet.
  - await: {quiet: 3s}
    atMost: 6s
    with: refusal
  - release: refusal
arms:
  control:
    use: [operator]
    end: {kind: Pod, cel: "self.status.phase == 'Running' && 'new' in self.spec.containers[0].args"}
  fault:
    use: [operator, refusal]
    violates: [no-job-stuck, status-is-true]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'INVALIDATING'}
