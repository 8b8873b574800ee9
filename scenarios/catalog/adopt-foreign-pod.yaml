formatVersion: 2
name: adopt-foreign-pod
title: A replaced application must not take over the old one's driver
summary: >-
  An application is replaced by one of the same name while the old driver lives on; the adopter does not take that pod
  for the new one's.
notes: >-
  The right end is the same with the adopter as without: the new application fails, truthfully, because its driver's
  name is taken. The old driver stays through a deletion with --cascade=orphan.
upstream:
  - https://github.com/kubeflow/spark-operator/pull/2932
slo: 10s
actors:
  operator: {builtin: kubeflow}
  adopter: {builtin: guard, args: [--enable, adopter, --adopt-after, 1s]}
faults:
  outage: {kill: operator}
steps:
  - start: operator
  - apply: &application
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
  - await: {kind: SparkApplication, cel: self.status.applicationState.state == 'RUNNING'}
  - inject: outage
  - delete: {kind: SparkApplication, orphan: true}
    with: outage
  - await: {kind: SparkApplication, gone: true}
    with: outage
  - apply: *application
  - start: adopter
  - await: {quiet: 4s}
    with: adopter
  - start: operator
  - await: {kind: SparkApplication, cel: "self.status.applicationState.state in ['RUNNING', 'FAILED']"}
  - finish: "*"
arms:
  control:
    use: [operator]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
  fault:
    use: [operator, outage]
    end: &refused {kind: SparkApplication, cel: self.status.applicationState.errorMessage.contains('driver pod already exist')}
  adopter:
    use: [operator, outage, adopter]
    end: *refused
fixed:
  # It may refuse the new application, or replace the old driver and run it. The invariants check that it tells the truth.
  end: {kind: SparkApplication, cel: "self.status.applicationState.state in ['COMPLETED', 'FAILED']"}
