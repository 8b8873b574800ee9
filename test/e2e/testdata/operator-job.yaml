formatVersion: 1
name: operator-job
summary: The built-in job runs for real under the Kubeflow operator.
slo: 20s
actors:
  driver: {builtin: driver}
  operator: {builtin: kubeflow}
steps:
  - start: driver
  - start: operator
  - apply:
      apiVersion: sparkoperator.k8s.io/v1beta2
      kind: SparkApplication
      metadata: {name: job}
      spec:
        type: Java
        mode: cluster
        sparkVersion: 3.5.3
        image: "{{image}}"
        mainClass: org.codehaus.janino.SimpleCompiler
        mainApplicationFile: spark-internal
        arguments: [/opt/sparkgap/ShuffleJob.java, ShuffleJob]
        sparkConf:
          spark.ui.enabled: "false"
          spark.driver.defaultJavaOptions: -XX:TieredStopAtLevel=1
          spark.executor.defaultJavaOptions: -XX:TieredStopAtLevel=1
        restartPolicy: {type: Never}
        driver:
          memory: 512m
          serviceAccount: spark
          annotations: {sparkgap.dev/answer: "500500"}
          secrets: [{name: sparkgap-job, path: /opt/sparkgap, secretType: Generic}]
        executor: {instances: 1, memory: 512m}
  - await: {exited: driver}
arms:
  control:
    use: [driver, operator]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
