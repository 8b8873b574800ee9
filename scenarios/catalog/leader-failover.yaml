formatVersion: 2
name: leader-failover
title: Application is FAILED while its driver runs, after a leader failover
summary: >-
  The leading Kubeflow operator dies before its status write, and the standby that takes over submits again and marks
  the application FAILED while the driver runs.
notes: >-
  Nothing waits for the adopter here: its window is the lease, 12 seconds against the default 15.
upstream:
  - https://github.com/kubeflow/spark-operator/issues/2788
  - https://github.com/kubeflow/spark-operator/pull/2932
slo: 10s
# Nobody keeps the status until the lease has run out.
slos: {no-job-stuck: 30s}
actors:
  operator:
    builtin: kubeflow
    args: &election
      - --leader-election
      - --leader-election-lock-namespace={{namespace}}
      - --leader-election-lease-duration=12s
      - --leader-election-renew-deadline=10s
      - --leader-election-retry-period=1s
  standby:
    builtin: kubeflow
    args: *election
    ready: {verb: get, resource: leases}
  adopter: {builtin: guard, args: [--enable, adopter, --adopt-after, 1s]}
faults:
  crash:
    after: {verb: create, resource: pods}
    request: {actor: operator, verb: write, resource: sparkapplications/status}
    do: kill-before
steps:
  - inject: crash
  - start: operator
  - start: standby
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
        driver: {coreRequest: 10m, memory: 128m, memoryOverhead: 32m}
        executor: {instances: 1, memory: 512m}
  - await: {fired: crash}
  - start: adopter
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - await: {kind: SparkApplication, cel: "self.status.applicationState.state in ['RUNNING', 'FAILED']"}
  - await: {settled: true}
  - finish: "*"
arms:
  control:
    use: [operator, standby]
    end: &done {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
  fault:
    use: [operator, standby, crash]
    violates: [status-is-true]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'FAILED'}
  remedy:
    use: [operator, standby, crash, adopter]
    end: *done
