formatVersion: 1
name: airflow-retry-before-driver
summary: SparkKubernetesOperator starts a second driver when it is retried before the first exists.
notes: >-
  A retry looks for the driver of the attempt before, and not for its application. The arm named reattach has the same
  failure a moment later, when there is a driver to find.
# Airflow looks at a new application only every 10 s.
slo: 30s
timeout: 5m
jobLabel: task_id
actors:
  operator: {builtin: kubeflow}
  airflow:
    setup: [airflow, db, migrate]
    command: [airflow, dags, test, spark_application]
    owns: load
    env:
      AIRFLOW_HOME: "{{scratch}}"
      AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT: "0"
      AIRFLOW__CORE__DAGS_FOLDER: dags
      # The default asks DNS.
      AIRFLOW__CORE__HOSTNAME_CALLABLE: socket.gethostname
      AIRFLOW__CORE__LOAD_EXAMPLES: "false"
      AIRFLOW_CONN_KUBERNETES_DEFAULT: '{"conn_type": "kubernetes", "extra": {"kube_config_path": "{{kubeconfig}}"}}'
      AIRFLOW_VAR_IMAGE: "{{image}}"
      AIRFLOW_VAR_NAMESPACE: "{{namespace}}"
faults:
  slow-submission:
    request: &driver-created {actor: operator/spark-submit, verb: create, resource: pods}
    do: hold
  early-error:
    request: &poll {actor: airflow, verb: get, resource: sparkapplications/status}
    do: answer
    code: 500
  late-error:
    request: *poll
    after: *driver-created
    do: answer
    code: 500
steps:
  - inject: slow-submission
  - inject: early-error
  - inject: late-error
  - start: operator
  - start: airflow
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - release: slow-submission
  - await: {kind: Pod, cel: self.status.phase == 'Running', count: 2}
    with: slow-submission
  - await: {actor: airflow, log: Reattaching}
    with: late-error
  - finish: "*-driver"
  - await: {exited: airflow}
arms:
  control:
    use: [operator, airflow]
    end: &success {kind: Owner, name: load, cel: self.phase == 'succeeded'}
  fault:
    use: [operator, airflow, slow-submission, early-error]
    violates: [one-driver-per-job]
    end: *success
  reattach:
    use: [operator, airflow, late-error]
    end: *success
