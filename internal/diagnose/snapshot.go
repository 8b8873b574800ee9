package diagnose

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

	Schedules map[Key]*Schedule
	Connects  map[Key]*Connect

	// Events are keyed by what they are about: a pod, an application, a PodGroup or a Workload.
	Events map[Key][]Event

	// Created holds the creation time of each ConfigMap and Secret.
	Created map[Key]time.Time
	// Owners holds the UIDs that own a ConfigMap. The garbage collector would have removed it if they were gone.
	Owners map[types.UID]bool

	// Unowned holds those of Spark's ConfigMaps that have no owner.
	Unowned map[Key]*metav1.ObjectMeta
	// Allocations holds how many executors each driver's ConfigMap asks for.
	Allocations map[Key]spark.Allocation
	// Settings holds the JSON of applications and of drivers' ConfigMaps, so that their values can be redacted.
	Settings map[Key][][]byte

	// Quotas are keyed by their namespace.
	Quotas map[string][]*corev1.ResourceQuota
	// NodeReady holds each node's Ready condition.
	NodeReady map[string]corev1.NodeCondition
	// Namespaces holds each namespace's metadata.
	Namespaces map[string]metav1.ObjectMeta

	Coverage map[Scope]Coverage
	// Newest is the latest time that any object records. The snapshot was taken no earlier.
	Newest time.Time
	// Notes tell the user what could not be read.
	Notes []string
	// Incomplete is set if what could not be read may have held jobs.
	Incomplete bool
}

// NamespacesSeen lists the namespaces that anything was seen of, in order.
func (s *Snapshot) NamespacesSeen() []string {
	seen := map[string]bool{}
	for name := range s.Namespaces {
		seen[name] = true
	}
	for scope := range s.Coverage {
		seen[scope.Namespace] = true
	}
	for key := range s.Events {
		seen[key.Namespace] = true
	}

	delete(seen, "")
	return slices.Sorted(maps.Keys(seen))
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

// ApplicationScope is the Scope of one operator's applications.
func ApplicationScope(dialect *spark.Dialect, namespace string) Scope {
	return Scope{dialect.Kind + "." + dialect.Resource.Group, namespace}
}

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
	About           types.UID
	Reason, Message string
	Last            time.Time
}
