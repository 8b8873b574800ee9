formatVersion: 2
name: slow-configmap
title: A driver whose ConfigMap comes late recovers
summary: >-
  The driver's ConfigMap comes late but within the grace period: the kubelet reports FailedMount, the pod recovers,
  and the reaper leaves it alone.
upstream:
  - https://github.com/kubeflow/spark-operator/issues/784
  - https://github.com/apache/kyuubi/pull/7425
slo: 10s
recovers: ["*"]
actors:
  submitter:
    builtin: submit
    args: [--conf, spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR=1s]
  reaper:
    builtin: guard
    args: [--enable, reaper, --grace, 1m]
faults:
  delay:
    request: {actor: submitter, verb: write, resource: configmaps}
    do: hold
    sticky: true
steps:
  - start: reaper
  - inject: delay
  - start: submitter
  - await: {fired: delay}
  - await: {kind: Event, cel: self.reason == 'FailedMount'}
    with: delay
  - await: {kind: Pod, age: 2s}
    with: delay
  - release: delay
arms:
  control:
    use: [submitter]
    end: &done {kind: Pod, cel: self.status.phase == 'Succeeded'}
  fault: {use: [submitter, delay], end: *done}
  remedy: {use: [submitter, delay, reaper], end: *done}
