formatVersion: 1
name: airflow-deleted-driver
summary: SparkSubmitOperator with track_driver_via_k8s_api takes a deleted driver for a success.
notes: Airflow polls the driver, and takes a 404 to mean that it has deleted the pod itself.
# Airflow polls at most every 20 s.
slo: 40s
timeout: 5m
# Airflow finds the driver's name in spark-submit's output only if the namespace is this one.
namespace: spark
jobLabel: task_id
actors:
  airflow:
    setup: [airflow, db, migrate]
    command: [airflow, dags, test, spark_submit]
    sparkSubmit: true
    owns: load
    env:
      AIRFLOW_HOME: "{{scratch}}"
      AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT: "0"
      AIRFLOW__CORE__DAGS_FOLDER: dags
      # The default asks DNS.
      AIRFLOW__CORE__HOSTNAME_CALLABLE: socket.gethostname
      AIRFLOW__CORE__LOAD_EXAMPLES: "false"
      AIRFLOW__KUBERNETES_EXECUTOR__IN_CLUSTER: "false"
      AIRFLOW_CONN_SPARK_DEFAULT: '{"conn_type": "spark", "host": "k8s://{{master}}", "extra": {"namespace": "{{namespace}}"}}'
      AIRFLOW_VAR_IMAGE: "{{image}}"
faults:
  deletion: {delete: {kind: Pod, name: "*-driver"}}
steps:
  - start: airflow
  - await: {request: {actor: airflow, verb: get, resource: pods}}
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - inject: deletion
  # This passes over a driver that is being deleted.
  - finish: "*-driver"
  - await: {exited: airflow}
arms:
  control:
    use: [airflow]
    end: {kind: Owner, name: load, cel: self.phase == 'succeeded'}
  fault:
    use: [airflow, deletion]
    violates: [status-is-true]
    end: {kind: Owner, name: load, cel: self.phase == 'succeeded'}
