formatVersion: 2
name: delete
summary: A running application is deleted, and its driver goes with it.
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
        restartPolicy: {type: Never}
        driver:
          coreRequest: 10m
          memory: 128m
          memoryOverhead: 32m
          template:
            spec: {nodeName: "{{node}}", containers: [{name: spark-kubernetes-driver}]}
        executor: {instances: 1, memory: 512m}
  - await: {kind: SparkApplication, cel: self.status.applicationState.state == 'RUNNING'}
  - delete: {kind: SparkApplication}
arms:
  control:
    use: [operator]
    end: {kind: Pod, gone: true}
