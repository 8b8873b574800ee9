formatVersion: 2
name: edit-while-down
title: A spec edit made while the operator is down is never acted on
summary: >-
  An application's spec is edited while the Kubeflow operator is down; restarted, it never notices, and the driver of
  the old spec runs on.
notes: >-
  The operator learns of an edit only by comparing the two objects of a watch event, and its status does not say which
  generation runs. The cure is inside the operator, so there is no remedy arm.
slo: 10s
actors:
  operator: {builtin: kubeflow}
faults:
  outage: {kill: operator}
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
  - await: &running {kind: SparkApplication, cel: self.status.applicationState.state == 'RUNNING'}
  - inject: outage
  - patch: {kind: SparkApplication, merge: {spec: {arguments: [new]}}}
  - start: operator
arms:
  control:
    use: [operator]
    end: {kind: Pod, cel: "self.status.phase == 'Running' && 'new' in self.spec.containers[0].args"}
  fault:
    use: [operator, outage]
    violates: [newest-spec-runs]
    end: *running
