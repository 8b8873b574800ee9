formatVersion: 2
name: webhook-skipped
title: Driver runs without its declared volume if the webhook is down
summary: >-
  When the Kubeflow webhook cannot be reached and its failurePolicy is Ignore, the driver runs without its declared
  volume and nothing reports an error.
notes: >-
  Kubeflow's issue 912 was never diagnosed; these are causes that give its symptom. The remedy is failurePolicy Fail, the
  chart's default since 2.0.0, which turns the silence into a failed submission. It cannot help when the configuration
  itself is gone.
upstream:
  - https://github.com/kubeflow/spark-operator/issues/912
slo: 10s
actors:
  operator: {builtin: kubeflow}
  webhook: {builtin: kubeflow-webhook}
  stale-webhook: {builtin: kubeflow-webhook, args: [--mutating-webhook-name=another]}
  strict-webhook: {builtin: kubeflow-webhook}
faults:
  down: {kill: webhook}
  strict-down: {kill: strict-webhook}
  unregistered: {delete: {kind: MutatingWebhookConfiguration}}
steps:
  - apply: &configuration
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      metadata: {name: "{{namespace}}"}
      webhooks:
        - &hook
          name: mutate-pod.sparkoperator.k8s.io
          failurePolicy: Ignore
          admissionReviewVersions: [v1]
          sideEffects: NoneOnDryRun
          namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "{{namespace}}"}}
          rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
          clientConfig:
            url: "{{webhook}}/mutate--v1-pod"
            # The certificate of an authority that signed nothing. A webhook that manages this object replaces it.
            caBundle: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJHVENCdndJVWFZNlFQNVEyaEY3d1VSOWY1ZTluMFlHajJqRXdDZ1lJS29aSXpqMEVBd0l3RGpFTU1Bb0cKQTFVRUF3d0RiMnhrTUNBWERUSTJNVEl5TlRBMU1URXhNVm9ZRHpJeE1qWXhNakF4TURVeE1URXhXakFPTVF3dwpDZ1lEVlFRRERBTnZiR1F3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPUFFNQkJ3TkNBQVJVRk5WdzdaR0RWdlp3CkJ6dndJR0F4R00yd0lJWnVVcUw0Vnh5MXd1dk9KZ2JWdndldFZGaEZaSlhaaUdzdC9sYTU3alI5dG5GOHI0eDcKTlFqb2JwUFVNQW9HQ0NxR1NNNDlCQU1DQTBrQU1FWUNJUURrL2R6OGdNVVpMRDI3QW5YVEFqTzc1UEpJcklXLwpwQjR5VU5xRWtGbnozZ0loQUp1Q1VIbUhSNnZzNTg5RHFDYjJnSzFTZjRHT205NVZhL0M0SWh0SDY2NzIKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=
  - apply:
      <<: *configuration
      webhooks: [{<<: *hook, failurePolicy: Fail}]
    with: strict-webhook
  - start: webhook
  - start: stale-webhook
  - start: strict-webhook
  - await: {request: {actor: webhook, verb: write, resource: mutatingwebhookconfigurations}}
  - await: {request: {actor: strict-webhook, verb: write, resource: mutatingwebhookconfigurations}}
  - inject: down
  - inject: strict-down
  - inject: unregistered
  - apply:
      apiVersion: sparkoperator.k8s.io/v1beta2
      kind: SparkApplication
      metadata: {name: pi}
      spec:
        type: Scala
        mode: cluster
        sparkVersion: 3.5.3
        image: "{{image}}"
        mainClass: org.apache.spark.examples.SparkPi
        mainApplicationFile: local:///opt/spark/examples/jars/spark-examples.jar
        restartPolicy: {type: Never}
        sparkConf: {spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR: 1s}
        volumes: [{name: data, emptyDir: {}}]
        driver: {coreRequest: 10m, memory: 128m, memoryOverhead: 32m, volumeMounts: [{name: data, mountPath: /data}]}
        executor: {instances: 1, memory: 512m}
  - start: operator
arms:
  control:
    use: [operator, webhook]
    end: &done {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}
  fault:
    use: [operator, webhook, down]
    violates: [spec-is-honoured]
    end: *done
  stale-certificate:
    use: [operator, stale-webhook]
    violates: [spec-is-honoured]
    end: *done
  remedy:
    use: [operator, strict-webhook, strict-down]
    end:
      - {kind: SparkApplication, cel: self.status.applicationState.state == 'FAILED'}
      - {kind: Pod, count: 0}
  configuration-deleted:
    use: [operator, strict-webhook, unregistered]
    violates: [spec-is-honoured]
    end: *done
fixed:
  elsewhere: in the webhook's failurePolicy
