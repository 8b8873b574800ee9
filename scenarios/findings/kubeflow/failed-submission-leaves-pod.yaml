formatVersion: 2
name: failed-submission-leaves-pod
summary: >-
  The reply to spark-submit's create of the driver pod is lost; the Kubeflow operator ends the application as FAILED, and
  leaves a pod that never starts.
notes: The pod holds its resources until the application is deleted.
slo: 15s
actors:
  operator: {builtin: kubeflow}
faults:
  lose-reply:
    request: {actor: operator/spark-submit, verb: create, resource: pods}
    do: drop-reply
steps:
  - inject: lose-reply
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
        executor: {instances: 1, memory: 512m}
        driver: {coreRequest: 10m, memory: 128m, memoryOverhead: 32m}
arms:
  control:
    use: [operator]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'RUNNING'}
  fault:
    use: [operator, lose-reply]
    violates: [no-pod-wedged]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'FAILED'}
