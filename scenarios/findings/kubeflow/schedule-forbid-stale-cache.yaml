formatVersion: 2
name: schedule-forbid-stale-cache
summary: >-
  The Kubeflow operator's watch of applications stalls, and a schedule that forbids concurrent runs starts several.
slo: 15s
sameJob: [schedule]
actors:
  operator: {builtin: kubeflow}
faults:
  stall:
    request: {actor: operator, verb: watch, resource: sparkapplications}
    do: freeze-watch
steps:
  - start: operator
  - await: {actor: operator, log: Starting workers}
  - inject: stall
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
          executor: {instances: 1, memory: 512m}
          driver: {coreRequest: 10m, memory: 128m, memoryOverhead: 32m, labels: {schedule: cron}}
  - await: {kind: SparkApplication, count: 2}
    atMost: 10s
  - patch: {kind: ScheduledSparkApplication, merge: {spec: {suspend: true}}}
  - release: stall
arms:
  control:
    use: [operator]
    end: {kind: Pod, cel: self.status.phase == 'Running', count: 1}
  fault:
    use: [operator, stall]
    violates: [one-driver-per-job]
    end: {kind: Pod, cel: self.status.phase == 'Running', count: 2}
