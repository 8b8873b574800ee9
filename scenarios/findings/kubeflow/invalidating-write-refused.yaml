formatVersion: 2
name: invalidating-write-refused
summary: The job says RUNNING after its driver has ended when the write from RUNNING to INVALIDATING gets a 500.
notes: The explorer wrote this scenario.
slo: 15s
timeout: 2m46s
actors:
  operator:
    builtin: kubeflow
faults:
  the-fault:
    request:
      actor: operator
      verb: update
      resource: sparkapplications/status
      name: pi
      changes:
        field: status.applicationState.state
        from: RUNNING
        to: INVALIDATING
    do: answer
    code: 500
steps:
  - inject: the-fault
  - start: operator
  - apply:
      apiVersion: sparkoperator.k8s.io/v1beta2
      kind: SparkApplication
      metadata: {name: pi}
      spec:
        arguments: [v1]
        driver:
          coreRequest: 10m
          memory: 128m
          memoryOverhead: 32m
          template:
            spec: {containers: [{name: spark-kubernetes-driver}], nodeName: '{{node}}'}
        executor: {instances: 1, memory: 512m}
        image: '{{image}}'
        mainApplicationFile: local:///opt/spark/examples/jars/spark-examples.jar
        mainClass: org.apache.spark.examples.SparkPi
        mode: cluster
        restartPolicy: {type: Never}
        sparkVersion: 3.5.3
        type: Scala
  - await:
      kind: SparkApplication
      cel: self.status.applicationState.state == 'RUNNING'
    atMost: 16s
  - await: {quiet: 2s}
  - patch: {kind: SparkApplication, merge: {spec: {arguments: [v2]}}}
    atMost: 15s
  - await: {fired: the-fault}
  - await: {quiet: 2s}
    with: the-fault
  - start: operator
    with: the-fault
  - await:
      kind: Pod
      cel: self.status.phase == 'Running' && 'v2' in self.spec.containers[0].args
    atMost: 17s
  - await:
      kind: SparkApplication
      cel: self.status.applicationState.state == 'RUNNING'
    atMost: 15s
  - await: {quiet: 2s}
  - finish: '*'
  - await:
      kind: SparkApplication
      cel: self.status.applicationState.state == 'COMPLETED'
    atMost: 17s
  - await: {quiet: 2s}
arms:
  control:
    use: [operator]
  fault:
    use: [operator, the-fault]
    violates: [newest-spec-runs, status-is-true]
