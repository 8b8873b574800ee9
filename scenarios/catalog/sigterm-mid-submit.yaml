formatVersion: 2
name: sigterm-mid-submit
title: Application ends FAILED if the operator stops during spark-submit
summary: >-
  The Kubeflow operator gets SIGTERM during spark-submit; the child goes on and starts the driver, the status is never
  written, and the application ends FAILED.
notes: >-
  The operator waits up to 30 seconds for its child and does not signal it. The arm kill-child kills the child at
  shutdown, as proposed upstream: between the pod and its ConfigMap, that wedges the driver. The operator stays down
  until the adopter has acted. In production the adopter has the operator's downtime plus one spark-submit.
upstream:
  - https://github.com/kubeflow/spark-operator/issues/2788
  - https://github.com/kubeflow/spark-operator/pull/2932
slo: 10s
slos: {no-pod-wedged: 30s}
actors:
  operator: {builtin: kubeflow}
  adopter: {builtin: guard, args: [--enable, adopter, --adopt-after, 1s]}
faults:
  shutdown:
    request: {actor: operator/spark-submit, verb: write, resource: configmaps}
    do: sigterm
    target: operator
  kill-child: {kill: operator/spark-submit}
steps:
  - inject: shutdown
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
        driver: {coreRequest: 10m, memory: 128m, memoryOverhead: 32m}
        executor: {instances: 1, memory: 512m}
  - await: {fired: shutdown}
  - await: {actor: operator, log: waiting for all workers to finish}
    with: shutdown
  - inject: kill-child
  - await: {exited: operator}
    with: kill-child
  - release: shutdown
  - await: {exited: operator}
    with: shutdown
  - await: {kind: Pod, cel: has(self.status.startTime)}
  - start: adopter
  - await: {request: {actor: adopter, verb: write, resource: sparkapplications/status}}
  - start: operator
  - await: {kind: SparkApplication, cel: "self.status.applicationState.state in ['RUNNING', 'FAILED']"}
  - await: {settled: true}
  - finish: "*"
arms:
  control:
    use: [operator]
    end: &done {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
  fault:
    use: [operator, shutdown]
    violates: [status-is-true]
    end: &failed {kind: SparkApplication, cel: self.status.applicationState.state == 'FAILED'}
  remedy:
    use: [operator, shutdown, adopter]
    end: *done
  kill-child:
    use: [operator, shutdown, kill-child]
    violates: [no-pod-wedged]
    end: *failed
