// Package model is a model of apache/spark-kubernetes-operator 0.8.0: its states, its driver resources, its
// timeouts, its clean-up and restarts, and its blindness to a driver that fails before any container is reported.
package model

import _ "embed"

// CRD is a minimal definition of spark.apache.org/v1 SparkApplication, as YAML.
//
//go:embed crd.yaml
var CRD []byte

// Finalizer is what the operator and its model put on each application.
const Finalizer = "sparkapplications.spark.apache.org/finalizer"
