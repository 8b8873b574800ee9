formatVersion: 2
name: schedule-runs-twice
title: A schedule starts two runs for one tick after a restart
summary: >-
  The Kubeflow operator dies after it has created a schedule's run, and before it has noted that in the status; its
  successor starts a second run for the same tick.
notes: >-
  A run is named after the moment of its creation, so the operator cannot tell that it has one. The schedule is suspended
  well before its next tick. The cure is inside the operator, so there is no remedy arm.
slo: 15s
sameJob: [schedule]
actors:
  operator: {builtin: kubeflow}
faults:
  crash:
    request: {actor: operator, verb: create, resource: sparkapplications}
    do: kill-after
steps:
  - inject: crash
  - start: operator
  - apply:
      apiVersion: sparkoperator.k8s.io/v1beta2
      kind: ScheduledSparkApplication
      metadata: {name: cron}
      spec:
        schedule: "@every 30s"
        concurrencyPolicy: Allow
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
  - await: {fired: crash}
  - start: operator
  - await: {kind: ScheduledSparkApplication, cel: has(self.status.lastRunName)}
  - patch: {kind: ScheduledSparkApplication, merge: {spec: {suspend: true}}}
arms:
  control:
    use: [operator]
    end: {kind: Pod, cel: self.status.phase == 'Running', count: 1}
  fault:
    use: [operator, crash]
    violates: [one-driver-per-job]
    end: {kind: Pod, cel: self.status.phase == 'Running', count: 2}
