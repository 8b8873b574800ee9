# two.sh MASTER NAMESPACE IMAGE submits the job a, and the job b once there is a ConfigMap named go-on.
master=$1 namespace=$2 image=$3

submit() {
  "$SPARK_HOME/bin/spark-submit" --master "k8s://$master" --deploy-mode cluster --name "$1" --class X \
    --conf spark.kubernetes.namespace="$namespace" --conf spark.kubernetes.container.image="$image" \
    --conf spark.kubernetes.submission.requestTimeout=120000 local:///x.jar
  echo "$1 exited with $?"
}

submit a &
kubectl wait --for=create configmap/go-on --timeout=2m
submit b &
wait
