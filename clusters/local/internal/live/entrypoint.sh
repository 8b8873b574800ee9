#!/usr/bin/env bash
# Starts what Spark's pods ask of their image: "driver" with spark-submit's arguments, or "executor", which is told
# everything in its environment. Anything else is a command.
set -eu

case "${1:-}" in
driver)
	shift
	exec "$SPARK_HOME/bin/spark-submit" --deploy-mode client \
		--conf "spark.driver.bindAddress=$SPARK_DRIVER_BIND_ADDRESS" "$@"
	;;

executor)
	options=()
	for ((n = 0; ; n++)); do
		name=SPARK_JAVA_OPT_$n
		[ -n "${!name+set}" ] || break
		options+=("${!name}")
	done

	exec java "${options[@]}" "-Xmx$SPARK_EXECUTOR_MEMORY" \
		-cp "${SPARK_CONF_DIR:-}:${SPARK_CLASSPATH:-}:$SPARK_HOME/jars/*:$PWD" \
		org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend \
		--app-id "$SPARK_APPLICATION_ID" \
		--driver-url "$SPARK_DRIVER_URL" \
		--executor-id "$SPARK_EXECUTOR_ID" \
		--podName "$SPARK_EXECUTOR_POD_NAME" \
		--hostname "$SPARK_EXECUTOR_POD_IP" \
		--cores "$SPARK_EXECUTOR_CORES" \
		--resourceProfileId "$SPARK_RESOURCE_PROFILE_ID"
	;;

*)
	exec "$@"
	;;
esac
