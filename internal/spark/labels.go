// Package spark is how Spark's objects are read: the names that spark-submit gives them, facts about a pod, and a
// Dialect for each system that owns Spark jobs. It decides nothing.
package spark

// Labels, names and values that spark-submit sets.
const (
	LabelRole        = "spark-role"
	LabelAppSelector = "spark-app-selector"
	LabelAppName     = "spark-app-name"
	LabelVersion     = "spark-version"

	RoleDriver   = "driver"
	RoleExecutor = "executor"

	DriverContainer   = "spark-kubernetes-driver"
	ExecutorContainer = "spark-kubernetes-executor"
	ConfVolume        = "spark-conf-volume-driver"
)

// AnnotationAnswer on a driver is the termination message with which its job must succeed.
const AnnotationAnswer = "sparkgap.dev/answer"

// ApplicationKind is the kind of both the Kubeflow and the Apache operator's applications. Only the group tells them
// apart.
const ApplicationKind = "SparkApplication"

const applicationResource = "sparkapplications"
