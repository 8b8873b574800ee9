formatVersion: 2
name: schedule
summary: A schedule that forbids concurrent runs starts one, which completes after the schedule is suspended.
slo: 15s
sameJob: [schedule]
actors:
  operator: {builtin: kubeflow}
steps:
  - start: operator
  - apply:
      apiVersion: sparkoperator.k8s.io/v1beta2
      kind: ScheduledSparkApplication
      metadata: {name: cron}
      spec:
        schedule: "@every 2s"
        concurrencyPolicy: Forbid
        template:
          type: Scala
          mode: cluster
          sparkVersion: 3.5.3
          image: "{{image}}"
          mainClass: org.apache.spark.examples.SparkPi
          mainApplicationFile: local:///opt/spark/examples/jars/spark-examples.jar
          restartPolicy: {type: Never}
          driver: {coreRequest: 10m, memory: 128m, memoryOverhead: 32m, labels: {schedule: cron}}
          executor: {instances: 1, memory: 512m}
  - await: {kind: SparkApplication, cel: self.status.applicationState.state == 'RUNNING'}
  - patch: {kind: ScheduledSparkApplication, merge: {spec: {suspend: true}}}
  - finish: "*"
arms:
  control:
    use: [operator]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
