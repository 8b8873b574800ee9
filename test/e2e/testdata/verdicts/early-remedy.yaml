formatVersion: 1
name: early-remedy
summary: The reaper deletes the driver before the fault has fired, so it has not been shown to clear that fault.
slo: 10s
actors:
  reaper: {builtin: guard, args: [--enable, reaper, --grace, 500ms]}
faults:
  late: {delete: {kind: ConfigMap, name: settings}}
steps:
  - start: reaper
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: driver, labels: {spark-role: driver, spark-app-selector: spark-pi}}
      spec:
        restartPolicy: Never
        volumes: [{name: spark-conf-volume-driver, configMap: {name: spark-drv-0123456789abcdef-conf-map}}]
        containers:
          - name: spark-kubernetes-driver
            image: "{{image}}"
            volumeMounts: [{name: spark-conf-volume-driver, mountPath: /opt/spark/conf}]
  - await: {kind: Pod, gone: true}
  - inject: late
arms:
  remedy: {use: [reaper, late]}
