formatVersion: 2
name: slow-but-healthy
title: Drivers that are only slow to start are left alone
summary: >-
  A gated, an unschedulable, a slowly pulling and an optional-ConfigMap driver all wait past the reaper's grace; it
  leaves them alone, and all of them start.
notes: >-
  A missing optional ConfigMap holds nothing up, so that driver is gated too.
upstream:
  - https://github.com/kubernetes-sigs/kueue/issues/11170
  - https://github.com/apache/airflow/issues/61775
  - https://github.com/kubeflow/spark-operator/issues/784
slo: 10s
slos: {no-pod-wedged: 1m}
only: {clusters: [local], because: only the hollow runtime can slow a pull down}
recovers: ["*"]
actors:
  gated:
    builtin: submit
    args: [--conf, spark.kubernetes.driver.podTemplateFile=driver.yaml,
      --conf, spark.kubernetes.driver.pod.name=gated, --name, gated]
    files:
      driver.yaml: |
        apiVersion: v1
        kind: Pod
        spec:
          schedulingGates: [{name: example.com/queue}]
  unschedulable:
    builtin: submit
    args: [--conf, spark.kubernetes.driver.podTemplateFile=driver.yaml,
      --conf, spark.kubernetes.driver.pod.name=unschedulable, --name, unschedulable]
    files:
      driver.yaml: |
        apiVersion: v1
        kind: Pod
        spec:
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector: {matchLabels: {capacity: new}}
  pulling:
    builtin: submit
    args: [--conf, spark.kubernetes.driver.podTemplateFile=driver.yaml,
      --conf, spark.kubernetes.driver.pod.name=pulling, --name, pulling]
    files:
      driver.yaml: |
        apiVersion: v1
        kind: Pod
        metadata:
          annotations: {sparkgap.dev/pull: 15s}
  optional:
    builtin: submit
    args: [--conf, spark.kubernetes.driver.podTemplateFile=driver.yaml,
      --conf, spark.kubernetes.driver.pod.name=optional, --name, optional]
    files:
      driver.yaml: |
        apiVersion: v1
        kind: Pod
        spec:
          schedulingGates: [{name: example.com/queue}]
          volumes: [{name: extras, configMap: {name: never-made, optional: true}}]
          containers:
            - name: spark-kubernetes-driver
              volumeMounts: [{name: extras, mountPath: /extras}]
  reaper:
    builtin: guard
    args: [--enable, reaper, --grace, 1s]
steps:
  - start: gated
  - start: unschedulable
  - start: optional
  - await: {kind: ConfigMap, name: spark-drv-*, count: 3}
  - start: pulling
  - await: {kind: ConfigMap, name: spark-drv-*, count: 4}
  - start: reaper
  - await: {kind: Pod, cel: self.status.phase == 'Pending', age: 5s, count: 4}
  - patch: {kind: Pod, merge: {spec: {schedulingGates: null}}}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: capacity, labels: {capacity: new}}
      spec:
        containers: [{name: main, image: "{{image}}"}]
arms:
  control:
    use: [gated, unschedulable, pulling, optional]
    end: &started {kind: Pod, cel: self.status.phase == 'Running', count: 5}
  reaper:
    use: [gated, unschedulable, pulling, optional, reaper]
    end: *started
