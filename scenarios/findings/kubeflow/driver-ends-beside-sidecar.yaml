formatVersion: 2
name: driver-ends-beside-sidecar
summary: >-
  Spark's container ends while a sidecar keeps the pod Running; the Kubeflow operator does not look, and the application
  stays RUNNING.
notes: >-
  There is no fault. The operator is meant to judge such a driver by Spark's container, and the control arm shows that it
  does once something else wakes it.
slo: 15s
actors:
  operator: {builtin: kubeflow}
faults:
  wake:
    patch: {kind: SparkApplication, merge: {metadata: {annotations: {sparkgap.dev/touched: "true"}}}}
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
        restartPolicy: {type: Never}
        executor: {instances: 1, memory: 512m}
        driver:
          coreRequest: 10m
          memory: 128m
          memoryOverhead: 32m
          template:
            spec:
              containers:
                - {name: spark-kubernetes-driver, env: [{name: SPARKGAP_RUN_FOR, value: 8s}]}
                - {name: sidecar, image: "{{image}}"}
  - await: {kind: SparkApplication, cel: self.status.applicationState.state == 'RUNNING'}
  - await: {kind: Pod, cel: "self.status.containerStatuses.exists(c, has(c.state.terminated))"}
  - inject: wake
expect:
  end-is-noticed: {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
arms:
  control:
    use: [operator, wake]
  fault:
    use: [operator]
    violates: [end-is-noticed]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'RUNNING'}
