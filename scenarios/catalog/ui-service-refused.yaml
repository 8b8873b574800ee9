formatVersion: 2
name: ui-service-refused
title: Application stays SUBMITTED if its UI Service cannot be created
summary: >-
  An application whose name starts with a digit can have no UI Service, and the Kubeflow operator leaves it SUBMITTED
  while its driver runs and ends.
notes: >-
  Nothing is injected: the API server refuses the Service's name, unless its feature RelaxedServiceNameValidation is on.
  The name is long, so that Spark generates another for its own Service. The control is the way round the bug, an
  operator without UI Services.
upstream:
  - https://github.com/kubeflow/spark-operator/issues/2698
slo: 10s
actors:
  operator: {builtin: kubeflow, args: [--enable-ui-service=true]}
  operator-without-ui: {builtin: kubeflow}
steps:
  - start: operator
  - start: operator-without-ui
  - apply:
      apiVersion: sparkoperator.k8s.io/v1beta2
      kind: SparkApplication
      metadata: {name: 4711-orders-to-warehouse-every-two-hour}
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
  - await: {settled: true}
  - finish: "*"
arms:
  control:
    use: [operator-without-ui]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
  fault:
    use: [operator]
    violates: [no-job-stuck, status-is-true]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'SUBMITTED'}
