formatVersion: 2
name: orphaned-executors
title: Executors with a second owner outlive their driver
summary: >-
  Executors that have a second owner outlive their deleted driver.
notes: >-
  The driver is a stand-in and creates no executors, so the scenario applies the executor pod itself, and relabels the
  driver to match it. A ConfigMap plays the second owner. The reaper's rule for executors is opt-in.
upstream:
  - https://github.com/kubeflow/spark-operator/issues/2961
slo: 15s
actors:
  submitter: {builtin: submit, args: [--conf, spark.kubernetes.driver.pod.name=pi-driver]}
  reaper: {builtin: guard, args: [--enable, reaper, --grace, 1s, --also-reap, orphaned-executor]}
faults:
  driver-deleted: {delete: {kind: Pod, name: pi-driver}}
steps:
  - start: submitter
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - start: reaper
  - patch: {kind: Pod, merge: {metadata: {labels: {spark-app-selector: spark-pi}}}}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: second-owner}}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata:
        name: pi-exec-1
        labels: {spark-role: executor, spark-app-selector: spark-pi, sparkoperator.k8s.io/app-name: pi}
        ownerReferences:
          - {apiVersion: v1, kind: Pod, name: pi-driver, controller: true}
          - {apiVersion: v1, kind: ConfigMap, name: second-owner}
      spec:
        restartPolicy: Never
        containers: [{name: spark-kubernetes-executor, image: "{{image}}"}]
  - await: {kind: Pod, name: pi-exec-1, cel: self.status.phase == 'Running'}
  - inject: driver-deleted
  - await: {kind: Pod, name: pi-driver, gone: true}
    with: driver-deleted
arms:
  control:
    use: [submitter, reaper]
    end: {kind: Pod, cel: self.status.phase == 'Running', count: 2}
  fault:
    use: [submitter, driver-deleted]
    violates: [nothing-leaked]
  remedy:
    use: [submitter, driver-deleted, reaper]
    end: {kind: Pod, gone: true}
fixed:
  elsewhere: in a controller that outlives the driver
