package diagnose

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// The kinds that a Snapshot tracks the coverage of.
const (
	KindPod       = "Pod"
	KindConfigMap = "ConfigMap"
	KindSecret    = "Secret"
)

// Snapshot is what was seen of a cluster.
type Snapshot struct {
	// Pods need not all be Spark's: in client mode any pod can own executors.
	Pods map[Key]*corev1.Pod
	Apps map[AppKey]*spark.App

	// Events are keyed by the pod that they are about.
	Events map[Key][]Event

	// Created holds the creation time of each ConfigMap and Secret.
	Created map[Key]time.Time
	// Owners holds the UIDs that own a ConfigMap. The garbage collector would have removed it if they were gone.
	Owners map[types.UID]bool

	// NodeReady holds each node's Ready condition.
	NodeReady map[string]corev1.NodeCondition
	// Namespaces holds each namespace's annotations.
	Namespaces map[string]map[string]string

	Coverage map[Scope]Coverage
	// Newest is the latest time that any object records. The snapshot was taken no earlier.
	Newest time.Time
	// Notes tell the user what could not be read.
	Notes []string
}

// Key names an object.
type Key struct{ Kind, Namespace, Name string }

// AppKey names an application. Two operators use the same kind, in different groups.
type AppKey struct {
	Group string
	Key
}

// Scope is the objects of one kind in one namespace.
type Scope struct{ Kind, Namespace string }

// Coverage is how much of a Scope was seen.
type Coverage int

// Only under All does an object that was not seen not exist.
const (
	None Coverage = iota
	Some
	All
)

// Event is an event of either API group.
type Event struct {
	Pod             types.UID
	Reason, Message string
	Last            time.Time
}
