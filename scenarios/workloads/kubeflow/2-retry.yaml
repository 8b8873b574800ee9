formatVersion: 2
name: retry
summary: An application loses its first driver, and its retry completes.
slo: 15s
actors:
  operator: {builtin: kubeflow}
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
        arguments: [v1]
        restartPolicy:
          type: OnFailure
          onFailureRetries: 1
          onFailureRetryInterval: 1
          onSubmissionFailureRetries: 1
          onSubmissionFailureRetryInterval: 1
        driver:
          coreRequest: 10m
          memory: 128m
          memoryOverhead: 32m
        executor: {instances: 1, memory: 512m}
  - await: {kind: SparkApplication, cel: self.status.applicationState.state == 'RUNNING'}
  - delete: {kind: Pod, name: pi-driver}
  - await: {kind: SparkApplication, cel: self.status.applicationState.state == 'RUNNING' && self.status.executionAttempts == 2}
  - finish: "*"
arms:
  control:
    use: [operator]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
