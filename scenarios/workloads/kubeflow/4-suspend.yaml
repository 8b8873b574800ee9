formatVersion: 2
name: suspend
summary: A running application is suspended and resumed, and completes.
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
  - patch: {kind: SparkApplication, merge: {spec: {suspend: true}}}
  - await: {kind: Pod, gone: true}
  - patch: {kind: SparkApplication, merge: {spec: {suspend: false}}}
  - await: {kind: SparkApplication, cel: self.status.applicationState.state == 'RUNNING'}
  - finish: "*"
arms:
  control:
    use: [operator]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
