formatVersion: 2
name: edit-strands-rerun
title: Application stays PENDING_RERUN with no driver after an early edit
summary: >-
  An application's spec is edited during its submission; the Kubeflow operator deletes the driver, never notices that it
  has gone, and leaves the application PENDING_RERUN.
notes: >-
  The edit makes the status write fail, so the status lacks the driver's submission id, and the operator drops every event
  of that pod. The driver takes three seconds to stop, as a real one may. The cure is inside the operator, so there is no
  remedy arm.
upstream:
  - https://github.com/kubeflow/spark-operator/issues/2905
slo: 15s
actors:
  operator: {builtin: kubeflow}
faults:
  slow-write:
    request:
      actor: operator
      verb: update
      resource: sparkapplications/status
      changes: {field: status.applicationState.state, to: SUBMITTED}
    do: hold
steps:
  - inject: slow-write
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
              containers: [{name: spark-kubernetes-driver, lifecycle: {preStop: {sleep: {seconds: 3}}}}]
  - await: {fired: slow-write}
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - patch: {kind: SparkApplication, merge: {spec: {arguments: [new]}}}
    with: slow-write
  - await: {kind: SparkApplication, cel: self.status.applicationState.state == 'INVALIDATING'}
    with: slow-write
    atMost: 10s
  - release: slow-write
arms:
  control:
    use: [operator]
    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'RUNNING'}
  fault:
    use: [operator, slow-write]
    violates: [no-job-stuck]
    end: [{kind: Pod, gone: true}, {kind: SparkApplication, cel: self.status.applicationState.state == 'PENDING_RERUN'}]
fixed:
  end: {kind: Pod, cel: "self.status.phase == 'Running' && 'new' in self.spec.containers[0].args"}
