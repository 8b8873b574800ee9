formatVersion: 2
name: adopt-half-submitted
title: Adopting a driver that lacks its ConfigMap leaves it SUBMITTED for ever
summary: >-
  The Kubeflow operator dies between the driver pod and its ConfigMap; PR 2932's rule adopts that pod, and the
  application stays SUBMITTED for ever.
notes: >-
  In the remedy arm the adopter leaves the pod alone and the reaper deletes it while the operator is down, so the
  operator's second submission is the only one that runs.
upstream:
  - https://github.com/kubeflow/spark-operator/pull/2932
  - https://github.com/kubeflow/spark-operator/issues/1828
slo: 20s
actors:
  operator: {builtin: kubeflow}
  pr2932: {builtin: pr2932-model}
  guard: {builtin: guard, args: [--enable, "reaper,adopter", --grace, 6s]}
faults:
  crash:
    request: {actor: operator/spark-submit, verb: write, resource: configmaps}
    do: kill-before
    target: operator
steps:
  - inject: crash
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
        sparkConf: {spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR: 1s}
        driver: {coreRequest: 10m, memory: 128m, memoryOverhead: 32m}
        executor: {instances: 1, memory: 512m}
  - await: {fired: crash}
  - start: pr2932
  - await: {kind: SparkApplication, cel: self.status.applicationState.state == 'SUBMITTED'}
    with: pr2932
  - start: guard
  - await: {kind: Pod, gone: true}
    with: guard
  - start: operator
arms:
  control:
    use: [operator]
    end: &done {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
  fault:
    use: [operator, crash, pr2932]
    violates: [no-pod-wedged]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'SUBMITTED'}
  remedy:
    use: [operator, crash, guard]
    end: *done
fixed:
  use: [operator, crash]
  end: {kind: SparkApplication, cel: "self.status.applicationState.state in ['COMPLETED', 'FAILED']"}
