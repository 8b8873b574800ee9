formatVersion: 2
name: edit-during-submit
title: An annotation during spark-submit makes a running application FAILED
summary: >-
  An application gets an annotation while its spark-submit runs; with no crash at all, the Kubeflow operator submits
  again and marks it FAILED while the driver runs.
notes: >-
  Any change to the application will do, since it makes the status write conflict, and the operator's retry of that
  write includes the submission. The fault only holds spark-submit until the annotation is there. The operator is never
  down, so the adopter cannot come first: it revives the application afterwards, which takes --repair-failed.
upstream:
  - https://github.com/kubeflow/spark-operator/issues/2788
slo: 10s
actors:
  operator: {builtin: kubeflow}
  adopter: {builtin: guard, args: [--enable, adopter, --repair-failed]}
faults:
  pause:
    request: {actor: operator/spark-submit, verb: write, resource: configmaps}
    do: hold
    sticky: true
steps:
  - inject: pause
  - start: adopter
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
        driver: {coreRequest: 10m, memory: 128m, memoryOverhead: 32m}
        executor: {instances: 1, memory: 512m}
  - await: {fired: pause}
  - patch: {kind: SparkApplication, merge: {metadata: {annotations: {team: sales}}}}
    with: pause
  - release: pause
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - await: {kind: SparkApplication, cel: "self.status.applicationState.state in ['RUNNING', 'FAILED']"}
  - await: {settled: true}
  - finish: "*"
arms:
  control:
    use: [operator]
    end: &done {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
  fault:
    use: [operator, pause]
    violates: [status-is-true]
    end: {kind: SparkApplication, cel: self.status.applicationState.errorMessage.contains('driver pod already exist')}
  remedy:
    use: [operator, pause, adopter]
    end: *done
