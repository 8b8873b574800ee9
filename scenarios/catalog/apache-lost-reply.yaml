formatVersion: 2
name: apache-lost-reply
title: A lost reply gives SchedulingFailure while the driver runs
summary: >-
  The reply to the Apache operator's last create is lost, and 0.8.0 says SchedulingFailure while the driver runs.
notes: >-
  The operator means to try again after a broken connection, but looks for the status code 0 where its client gives -1.
  1.0.0 is right. The application retains its resources after a failure; by default the operator would delete the
  healthy driver instead.
slo: 10s
actors:
  operator: {builtin: apache-model}
faults:
  lost-reply:
    request: {actor: operator, verb: create, resource: configmaps}
    do: drop-reply
steps:
  - start: operator
  - inject: lost-reply
  - apply:
      apiVersion: spark.apache.org/v1
      kind: SparkApplication
      metadata: {name: pi}
      spec:
        mainClass: org.apache.spark.examples.SparkPi
        jars: local:///opt/spark/examples/jars/spark-examples.jar
        runtimeVersions: {sparkVersion: 3.5.3}
        sparkConf:
          spark.kubernetes.container.image: "{{image}}"
          spark.kubernetes.driver.request.cores: 10m
          spark.driver.memory: 128m
          spark.driver.memoryOverhead: 32m
        applicationTolerations: {resourceRetainPolicy: OnFailure}
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
arms:
  control:
    use: [operator]
    end: &running {kind: SparkApplication, cel: self.status.currentState.currentStateSummary == 'RunningHealthy'}
  fault:
    only:
      versions: {apache: ["0.8"]}
      because: 1.0 finds the ConfigMap that it has created
    use: [operator, lost-reply]
    violates: [status-is-true]
    end:
      kind: SparkApplication
      cel: self.status.stateTransitionHistory.exists(k, self.status.stateTransitionHistory[k].currentStateSummary == 'SchedulingFailure')
  upstream-fix:
    only:
      versions: {apache: ["1"]}
      because: 0.8 and its model have the bug
    use: [operator, lost-reply]
    end: *running
