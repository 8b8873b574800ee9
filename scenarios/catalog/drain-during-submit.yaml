formatVersion: 2
name: drain-during-submit
title: A drain evicts the driver in the middle of its submission
summary: >-
  A drain evicts the driver in mid-submission, in spite of a disruption budget; the ConfigMap that spark-submit then
  writes has no owner left, and is collected.
notes: >-
  The Eviction API lets a Pending pod go whatever its budget says. No upstream report is about this case; it is here
  to show that a drain in the gap wedges and leaks nothing.
upstream:
  - https://issues.apache.org/jira/browse/SPARK-38079
  - https://github.com/kubeflow/spark-operator/issues/970
slo: 15s
actors:
  submitter:
    builtin: submit
    args: [--conf, spark.kubernetes.driver.podTemplateFile=driver.yaml, --conf, spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR=1s]
    files:
      driver.yaml: |
        apiVersion: v1
        kind: Pod
        spec:
          nodeName: "{{node}}"
faults:
  pause:
    request: {actor: submitter, verb: write, resource: configmaps}
    do: hold
    sticky: true
  drain: {node: drain}
steps:
  - apply:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: drivers}
      spec:
        minAvailable: 1
        selector: {matchLabels: {spark-role: driver}}
  - inject: pause
  - start: submitter
  - await: {fired: pause}
  - inject: drain
  - await: {kind: Pod, gone: true}
    with: drain
  - release: pause
arms:
  control:
    use: [submitter]
    end: {kind: Pod, cel: self.status.phase == 'Succeeded'}
  fault:
    use: [submitter, pause, drain]
    end: {kind: ConfigMap, name: spark-drv-*, gone: true}
fixed:
  end: {kind: Pod, count: 0}
