formatVersion: 1
name: reaped-under-kubeflow
summary: What becomes of a Kubeflow application whose wedged driver is reaped, for each action and restart policy.
slo: 200s
timeout: 300s
actors:
  operator: {builtin: kubeflow}
  delete: {builtin: guard, args: [--grace, 1s, --action, delete]}
  fail: {builtin: guard, args: [--grace, 1s, --action, fail]}
# Each fault loses the write of the first driver's ConfigMap. Its name chooses the application's restart policy.
faults:
  never: &lost
    request: {actor: operator/spark-submit, verb: write, resource: configmaps, name: "spark-drv-*"}
    do: fake-success
  on-failure: *lost
steps:
  - inject: never
  - inject: on-failure
  - start: operator
  - with: never
    apply:
      apiVersion: sparkoperator.k8s.io/v1beta2
      kind: SparkApplication
      metadata: {name: pi}
      spec:
        restartPolicy: {type: Never}
        <<: &job
          type: Scala
          mode: cluster
          sparkVersion: 3.5.3
          image: "{{image}}"
          mainClass: org.apache.spark.examples.SparkPi
          mainApplicationFile: local:///opt/spark/examples/jars/spark-examples.jar
          sparkConf: {spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR: 1s}
          driver: {coreRequest: 10m, memory: 128m, memoryOverhead: 32m}
          executor: {instances: 1, memory: 512m}
  - with: on-failure
    apply:
      apiVersion: sparkoperator.k8s.io/v1beta2
      kind: SparkApplication
      metadata: {name: pi}
      spec:
        restartPolicy: {type: OnFailure, onFailureRetries: 1, onFailureRetryInterval: 1}
        <<: *job
  - await: {kind: Event, cel: self.reason == 'FailedMount'}
  - start: delete
  - start: fail
  - await: {kind: Event, cel: self.reason == 'Wedged' && self.involvedObject.kind == 'SparkApplication'}
  - await: {kind: SparkApplication, cel: "self.status.applicationState.state in ['COMPLETED', 'FAILED']"}
arms:
  delete-never:
    use: [operator, delete, never]
    end: &failed {kind: SparkApplication, cel: self.status.applicationState.state == 'FAILED'}
  fail-never:
    use: [operator, fail, never]
    end: *failed
  delete-on-failure:
    use: [operator, delete, on-failure]
    end: &completed {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
  fail-on-failure:
    use: [operator, fail, on-failure]
    end: *completed
