"""One task that creates a SparkApplication for the Kubeflow operator, and is retried once."""

from datetime import timedelta

from airflow.providers.cncf.kubernetes.operators.spark_kubernetes import SparkKubernetesOperator
from airflow.sdk import DAG

APPLICATION = {
    "apiVersion": "sparkoperator.k8s.io/v1beta2",
    "kind": "SparkApplication",
    "spec": {
        "type": "Scala",
        "mode": "cluster",
        "sparkVersion": "3.5.3",
        "image": "{{ var.value.image }}",
        "mainClass": "org.example.Load",
        "mainApplicationFile": "local:///opt/load.jar",
        "restartPolicy": {"type": "Never"},
        "driver": {"coreRequest": "10m", "memory": "128m", "memoryOverhead": "32m"},
        "executor": {"instances": 1, "memory": "512m"},
    },
}

with DAG("spark_application"):
    SparkKubernetesOperator(
        task_id="load",
        namespace="{{ var.value.namespace }}",
        template_spec=APPLICATION,
        # The stand-in driver has no log to follow.
        get_logs=False,
        retries=1,
        retry_delay=timedelta(seconds=1),
    )
