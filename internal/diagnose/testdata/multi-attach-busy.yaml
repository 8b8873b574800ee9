# Right answer: executor 13 is blocked by Multi-Attach. That event is emitted once, so an unrelated newer event must not hide it. Use --at 2026-12-25T04:00:00Z
apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-12-25T03:10:00Z'
    labels:
      spark-app-name: shuffle
      spark-app-selector: spark-8f30a852b76d3f05119a5e297be5ca82
      spark-role: driver
      spark-version: 3.5.3
      sparkoperator.k8s.io/app-name: shuffle
      sparkoperator.k8s.io/launched-by-spark-operator: 'true'
      sparkoperator.k8s.io/submission-id: 0612b630-ef46-4b12-aeb8-9ad4d8daa3be
    name: shuffle-driver
    namespace: etl
    ownerReferences:
    - apiVersion: sparkoperator.k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: SparkApplication
      name: shuffle
      uid: 8f48c7df-876d-4c44-9c65-f99b2fa50bec
    resourceVersion: '1322'
    uid: 8032a934-6751-461e-bbd8-9a7cf5b677b0
  spec:
    containers:
    - args:
      - driver
      - --properties-file
      - /opt/spark/conf/spark.properties
      - --class
      - com.example.Job
      - local:///opt/job.jar
      env:
      - name: SPARK_APPLICATION_ID
        value: spark-8f30a852b76d3f05119a5e297be5ca82
      - name: SPARK_CONF_DIR
        value: /opt/spark/conf
      image: registry.example.com/spark:3.5.3
      imagePullPolicy: IfNotPresent
      name: spark-kubernetes-driver
      resources:
        limits:
          memory: 4505Mi
        requests:
          cpu: '2'
          memory: 4505Mi
      volumeMounts:
      - mountPath: /var/data/spark-babb910b-fd07-4bcf-a889-7fa7e1523490
        name: spark-local-dir-1
      - mountPath: /opt/spark/conf
        name: spark-conf-volume-driver
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-babb9
        readOnly: true
    nodeName: worker-1
    restartPolicy: Never
    schedulerName: default-scheduler
    serviceAccountName: spark
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - emptyDir: {}
      name: spark-local-dir-1
    - configMap:
        defaultMode: 420
        name: spark-drv-d540c58e7926bb99-conf-map
      name: spark-conf-volume-driver
    - name: kube-api-access-babb9
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: '2026-12-25T03:10:00Z'
      status: 'True'
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: '2026-12-25T03:10:00Z'
      status: 'True'
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: '2026-12-25T03:10:00Z'
      status: 'True'
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: '2026-12-25T03:10:00Z'
      status: 'True'
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: '2026-12-25T03:10:00Z'
      status: 'True'
      type: PodScheduled
    containerStatuses:
    - containerID: containerd://ed56d65d0c81e6f9b53c5eabef427497eedda75f545f367e6491d4a533b82621
      image: registry.example.com/spark:3.5.3
      imageID: registry.example.com/spark@sha256:63725f189894876db5e56766c064ee30d52dbe45e5419fed9ef3cfefab4393a9
      lastState: {}
      name: spark-kubernetes-driver
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: '2026-12-25T03:10:06Z'
    hostIP: 10.0.0.11
    phase: Running
    podIP: 10.4.0.188
    qosClass: Burstable
    startTime: '2026-12-25T03:10:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-12-25T03:11:00Z'
    labels:
      spark-app-name: shuffle
      spark-app-selector: spark-8f30a852b76d3f05119a5e297be5ca82
      spark-exec-id: '1'
      spark-exec-resourceprofile-id: '0'
      spark-role: executor
      spark-version: 3.5.3
      sparkoperator.k8s.io/app-name: shuffle
      sparkoperator.k8s.io/launched-by-spark-operator: 'true'
      sparkoperator.k8s.io/submission-id: 0612b630-ef46-4b12-aeb8-9ad4d8daa3be
    name: shuffle-babb910bfd079bcf-exec-1
    namespace: etl
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: Pod
      name: shuffle-driver
      uid: 8032a934-6751-461e-bbd8-9a7cf5b677b0
    resourceVersion: '1336'
    uid: 65f66fcf-a8f6-4d76-9985-8e2c02631e26
  spec:
    containers:
    - args:
      - executor
      env:
      - name: SPARK_DRIVER_URL
        value: spark://CoarseGrainedScheduler@shuffle-babb910bfd079bcf-driver-svc.etl.svc:7078
      image: registry.example.com/spark:3.5.3
      imagePullPolicy: IfNotPresent
      name: spark-kubernetes-executor
      resources:
        limits:
          memory: 4505Mi
        requests:
          cpu: '2'
          memory: 4505Mi
      volumeMounts:
      - mountPath: /scratch
        name: spark-local-dir-scratch
      - mountPath: /opt/spark/conf
        name: spark-conf-volume-exec
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-6e928
        readOnly: true
    nodeName: worker-1
    restartPolicy: Never
    schedulerName: default-scheduler
    serviceAccountName: spark
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: spark-local-dir-scratch
      persistentVolumeClaim:
        claimName: shuffle-babb910bfd079bcf-exec-1-pvc-0
    - configMap:
        defaultMode: 420
        name: spark-exec-babb910bfd079bcf-conf-map
      name: spark-conf-volume-exec
    - name: kube-api-access-6e928
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: '2026-12-25T03:11:00Z'
      status: 'True'
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: '2026-12-25T03:11:00Z'
      status: 'True'
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: '2026-12-25T03:11:00Z'
      status: 'True'
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: '2026-12-25T03:11:00Z'
      status: 'True'
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: '2026-12-25T03:11:00Z'
      status: 'True'
      type: PodScheduled
    containerStatuses:
    - containerID: containerd://8219ee37040d4aa828355f6d49a1cf0f2b77d359eeabed7ba27ac616cc24a66f
      image: registry.example.com/spark:3.5.3
      imageID: registry.example.com/spark@sha256:63725f189894876db5e56766c064ee30d52dbe45e5419fed9ef3cfefab4393a9
      lastState: {}
      name: spark-kubernetes-executor
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: '2026-12-25T03:11:06Z'
    hostIP: 10.0.0.11
    phase: Running
    podIP: 10.4.0.112
    qosClass: Burstable
    startTime: '2026-12-25T03:11:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-12-25T03:20:00Z'
    labels:
      spark-app-name: shuffle
      spark-app-selector: spark-8f30a852b76d3f05119a5e297be5ca82
      spark-exec-id: '13'
      spark-exec-resourceprofile-id: '0'
      spark-role: executor
      spark-version: 3.5.3
      sparkoperator.k8s.io/app-name: shuffle
      sparkoperator.k8s.io/launched-by-spark-operator: 'true'
      sparkoperator.k8s.io/submission-id: 0612b630-ef46-4b12-aeb8-9ad4d8daa3be
    name: shuffle-babb910bfd079bcf-exec-13
    namespace: etl
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: Pod
      name: shuffle-driver
      uid: 8032a934-6751-461e-bbd8-9a7cf5b677b0
    resourceVersion: '1343'
    uid: 153331b4-906e-44dd-bbb6-973443de899a
  spec:
    containers:
    - args:
      - executor
      env:
      - name: SPARK_DRIVER_URL
        value: spark://CoarseGrainedScheduler@shuffle-babb910bfd079bcf-driver-svc.etl.svc:7078
      image: registry.example.com/spark:3.5.3
      imagePullPolicy: IfNotPresent
      name: spark-kubernetes-executor
      resources:
        limits:
          memory: 4505Mi
        requests:
          cpu: '2'
          memory: 4505Mi
      volumeMounts:
      - mountPath: /scratch
        name: spark-local-dir-scratch
      - mountPath: /opt/spark/conf
        name: spark-conf-volume-exec
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-dbe62
        readOnly: true
    nodeName: worker-2
    restartPolicy: Never
    schedulerName: default-scheduler
    serviceAccountName: spark
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: spark-local-dir-scratch
      persistentVolumeClaim:
        claimName: shuffle-babb910bfd079bcf-exec-1-pvc-0
    - configMap:
        defaultMode: 420
        name: spark-exec-babb910bfd079bcf-conf-map
      name: spark-conf-volume-exec
    - name: kube-api-access-dbe62
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: '2026-12-25T03:20:00Z'
      status: 'False'
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: '2026-12-25T03:20:00Z'
      status: 'True'
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: '2026-12-25T03:20:00Z'
      message: 'containers with unready status: [spark-kubernetes-executor]'
      reason: ContainersNotReady
      status: 'False'
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: '2026-12-25T03:20:00Z'
      message: 'containers with unready status: [spark-kubernetes-executor]'
      reason: ContainersNotReady
      status: 'False'
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: '2026-12-25T03:20:00Z'
      status: 'True'
      type: PodScheduled
    containerStatuses:
    - image: registry.example.com/spark:3.5.3
      imageID: ''
      lastState: {}
      name: spark-kubernetes-executor
      ready: false
      restartCount: 0
      started: false
      state:
        waiting:
          reason: ContainerCreating
    hostIP: 10.0.0.11
    phase: Pending
    qosClass: Burstable
    startTime: '2026-12-25T03:20:00Z'
- apiVersion: v1
  data:
    spark.properties: ''
  immutable: true
  kind: ConfigMap
  metadata:
    creationTimestamp: '2026-12-25T03:10:00Z'
    name: spark-drv-d540c58e7926bb99-conf-map
    namespace: etl
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: Pod
      name: shuffle-driver
      uid: 8032a934-6751-461e-bbd8-9a7cf5b677b0
    resourceVersion: '1329'
    uid: e9631615-2bc7-4e00-bca6-1a5ada060888
- apiVersion: v1
  data:
    spark.properties: ''
  immutable: true
  kind: ConfigMap
  metadata:
    creationTimestamp: '2026-12-25T03:10:00Z'
    labels:
      spark-app-selector: spark-8f30a852b76d3f05119a5e297be5ca82
      spark-role: executor
    name: spark-exec-babb910bfd079bcf-conf-map
    namespace: etl
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: Pod
      name: shuffle-driver
      uid: 8032a934-6751-461e-bbd8-9a7cf5b677b0
    resourceVersion: '1350'
    uid: 7db21770-d13a-4454-8e8f-6b98eca85d08
- apiVersion: v1
  data:
    ca.crt: ''
  kind: ConfigMap
  metadata:
    creationTimestamp: '2026-10-23T16:00:00Z'
    name: kube-root-ca.crt
    namespace: etl
    resourceVersion: '1364'
    uid: 2b7cd463-1112-4be4-a873-25bdf3c428fe
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: '2026-12-25T03:20:00Z'
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: shuffle-babb910bfd079bcf-exec-13
    namespace: etl
    uid: 153331b4-906e-44dd-bbb6-973443de899a
  kind: Event
  lastTimestamp: '2026-12-25T03:20:00Z'
  message: Multi-Attach error for volume "pvc-4c94485e-0c21-4e6c-81ce-1dfe7b6bface"
    Volume is already used by pod(s) shuffle-babb910bfd079bcf-exec-1
  metadata:
    creationTimestamp: '2026-12-25T03:20:00Z'
    name: shuffle-babb910bfd079bcf-exec-13.e2f66a175448e0a1
    namespace: etl
    resourceVersion: '1357'
    uid: fb27b9a9-53d9-43c8-8d08-c0636f7bf3a0
  reason: FailedAttachVolume
  reportingComponent: attachdetach-controller
  reportingInstance: ''
  source:
    component: attachdetach-controller
  type: Warning
- apiVersion: sparkoperator.k8s.io/v1beta2
  kind: SparkApplication
  metadata:
    creationTimestamp: '2026-12-25T03:10:00Z'
    generation: 1
    name: shuffle
    namespace: etl
    resourceVersion: '1315'
    uid: 8f48c7df-876d-4c44-9c65-f99b2fa50bec
  spec:
    driver:
      cores: 2
      memory: 4g
      serviceAccount: spark
    executor:
      cores: 2
      instances: 2
      memory: 4g
    image: registry.example.com/spark:3.5.3
    mainApplicationFile: local:///opt/job.jar
    mainClass: com.example.Job
    mode: cluster
    restartPolicy:
      type: Never
    sparkVersion: 3.5.3
    type: Scala
  status:
    applicationState:
      state: RUNNING
    driverInfo:
      podName: shuffle-driver
    executionAttempts: 1
    executorState:
      shuffle-babb910bfd079bcf-exec-1: RUNNING
      shuffle-babb910bfd079bcf-exec-13: PENDING
    lastSubmissionAttemptTime: '2026-12-25T03:10:00Z'
    submissionAttempts: 1
    submissionID: 0612b630-ef46-4b12-aeb8-9ad4d8daa3be
    terminationTime: null
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: '2026-12-25T03:59:00Z'
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: web
    namespace: etl
    uid: y
  kind: Event
  lastTimestamp: '2026-12-25T03:59:00Z'
  message: Started container main
  metadata:
    creationTimestamp: '2026-12-25T03:20:00Z'
    name: web.1
    namespace: etl
    resourceVersion: '1357'
    uid: x
  reason: Started
  reportingComponent: attachdetach-controller
  reportingInstance: ''
  source:
    component: attachdetach-controller
  type: Normal
kind: List
metadata:
  resourceVersion: ''
