formatVersion: 1
name: guard
summary: Each of the guard's remedies has one job to do, beside jobs that it must leave alone.
notes: >-
  The guard is the subject here, so that the explorer faults its writes. A wrong action, and a missed one, make a run
  end otherwise than a clean run does.
slo: 15s
# The jobs that must be left alone are stuck on purpose.
ignore: [no-pod-wedged, status-is-true]
x-pod: &pod
  restartPolicy: Never
  terminationGracePeriodSeconds: 0
  containers:
    - {name: spark-kubernetes-driver, image: "{{image}}", volumeMounts: [{name: spark-conf-volume-driver, mountPath: /conf}]}
x-submitted: &submitted
  <<: *pod
  volumes: [{name: spark-conf-volume-driver, configMap: {name: spark-drv-00000000000000aa-conf-map}}]
x-launched: &launched
  spark-role: driver
  sparkoperator.k8s.io/launched-by-spark-operator: "true"
  sparkoperator.k8s.io/submission-id: first
x-application: &application
  type: Scala
  mode: cluster
  sparkVersion: 3.5.3
  mainApplicationFile: local:///pi.jar
  driver: {}
  executor: {}
actors:
  guard: {builtin: guard, role: subject, args: [--enable, "reaper,adopter,observer", --grace, 2s, --adopt-after, 1s]}
  operator: {builtin: apache-model}
steps:
  - start: operator
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: spark-drv-00000000000000aa-conf-map}}

  # No Kubeflow operator runs, as if it had died before its status writes. The adopter must adopt the driver of "lost".
  # The spec of "edited" is newer than its driver.
  - apply: {apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, metadata: {name: lost}, spec: *application}
  - apply: {apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, metadata: {name: edited}, spec: *application}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata:
        name: lost-driver
        labels: {<<: *launched, sparkoperator.k8s.io/app-name: lost}
        ownerReferences: [{apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, name: lost}]
      spec: *submitted
  - apply:
      apiVersion: v1
      kind: Pod
      metadata:
        name: edited-driver
        labels: {<<: *launched, sparkoperator.k8s.io/app-name: edited}
        ownerReferences: [{apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, name: edited}]
      spec: *submitted
  - patch: {kind: SparkApplication, name: edited, merge: {spec: {arguments: [v2]}}}

  # The reaper must clear "wedged". The next has opted out, and the last waits for a ConfigMap of its user's.
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: wedged, labels: {spark-role: driver}}
      spec: {<<: *pod, volumes: &lacking [{name: spark-conf-volume-driver, configMap: {name: spark-drv-00000000000000bb-conf-map}}]}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: opted-out, labels: {spark-role: driver, sparkgap.dev/ignore: "true"}}
      spec: {<<: *pod, volumes: *lacking}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: users-own, labels: {spark-role: driver}}
      spec: {<<: *pod, volumes: [{name: spark-conf-volume-driver, configMap: {name: settings}}]}

  # The observer must show the operator that this driver has ended. Its kubelet rejects it for its node selector.
  - apply:
      apiVersion: spark.apache.org/v1
      kind: SparkApplication
      metadata: {name: rejected}
      spec:
        mainClass: org.example.Pi
        jars: local:///pi.jar
        runtimeVersions: {sparkVersion: 3.5.3}
        sparkConf: {spark.kubernetes.container.image: "{{image}}"}
        driverSpec: {podTemplateSpec: {spec: {nodeName: node-1, nodeSelector: {has: nothing}}}}
  - await: {kind: Pod, name: rejected-0-driver, cel: self.status.phase == 'Failed'}

  - start: guard
arms:
  control:
    use: [guard, operator]
    end:
      - {kind: Pod, name: wedged, gone: true}
      - {kind: SparkApplication, name: lost, cel: self.status.applicationState.state == 'SUBMITTED'}
      - {kind: SparkApplication, name: rejected, cel: self.status.currentState.currentStateSummary == 'ResourceReleased'}
      - {kind: SparkApplication, name: edited, cel: "!has(self.status)"}
      - {kind: Pod, name: opted-out, cel: self.status.phase == 'Pending'}
      - {kind: Pod, name: users-own, cel: self.status.phase == 'Pending'}
