formatVersion: 2
name: node-lost-while-running
title: Driver stays Terminating after its node dies
summary: >-
  The driver's node dies, so the evicted pod stays Terminating until somebody declares the node out of service.
notes: >-
  The pod tolerates a lost node for one second in place of five minutes. The remedy is Kubernetes' own out-of-service
  taint, which is safe only once the machine is really off. The pod garbage collector acts on it every 20 seconds.
upstream:
  - https://github.com/kubeflow/spark-operator/issues/970
slo: 30s
actors:
  submitter:
    builtin: submit
    args: [--conf, spark.kubernetes.driver.podTemplateFile=driver.yaml]
    files:
      driver.yaml: |
        apiVersion: v1
        kind: Pod
        spec:
          nodeName: "{{node}}"
          terminationGracePeriodSeconds: 1
          tolerations:
            - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 1}
faults:
  node-dies: {node: stop}
  fence: {node: out-of-service}
steps:
  - start: submitter
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - inject: node-dies
  - await: {kind: Pod, cel: has(self.metadata.deletionTimestamp)}
    with: node-dies
  - inject: fence
  - finish: "*"
arms:
  control:
    use: [submitter]
    end: {kind: Pod, cel: self.status.phase == 'Succeeded'}
  fault:
    use: [submitter, node-dies]
    violates: [no-pod-wedged]
  remedy:
    use: [submitter, node-dies, fence]
    end: {kind: Pod, gone: true}
fixed:
  elsewhere: in the fencing of the node
