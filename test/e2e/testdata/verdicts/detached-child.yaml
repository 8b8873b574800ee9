formatVersion: 1
name: detached-child
summary: The spark-submit that a fault should kill is not the actor's descendant. It must be killed all the same.
slo: 3s
actors:
  launcher:
    command:
      - sh
      - -c
      - >-
        (setsid "$SPARK_HOME/bin/spark-submit" --master "k8s://$0" --deploy-mode cluster --class X
        --conf spark.kubernetes.namespace="$1" --conf spark.kubernetes.container.image="$2"
        --conf spark.kubernetes.submission.waitAppCompletion=false local:///x.jar &); exec tail -f /dev/null
      - "{{master}}"
      - "{{namespace}}"
      - "{{image}}"
    sparkSubmit: true
faults:
  crash: {request: {actor: launcher/spark-submit, verb: write, resource: services}, do: kill-before}
steps:
  - inject: crash
  - start: launcher
  - await: {fired: crash}
arms:
  fault: {use: [launcher, crash], violates: [no-pod-wedged]}
