"""One task that runs spark-submit, and then follows the driver through the Kubernetes API."""

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG

with DAG("spark_submit"):
    SparkSubmitOperator(
        task_id="load",
        name="load",
        application="local:///opt/load.jar",
        java_class="org.example.Load",
        deploy_mode="cluster",
        track_driver_via_k8s_api=True,
        conf={
            "spark.kubernetes.container.image": "{{ var.value.image }}",
            "spark.kubernetes.driver.label.task_id": "{{ task.task_id }}",
            "spark.kubernetes.driver.request.cores": "10m",
            "spark.driver.memory": "128m",
            "spark.driver.memoryOverhead": "32m",
        },
    )
