// Package clusters describes a Kubernetes cluster as the harness uses it, and what can be done to its nodes. The
// implementations are in local, kind and existing.
package clusters

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
)

// Cluster is a running cluster.
type Cluster interface {
	// Config returns a new copy of the harness's own credentials, without client-side rate limits.
	Config() *rest.Config
	Info() Info
	// Namespace provides a namespace for one arm, with its default service account in place. The name is a wish: a
	// cluster that was given a ready-made namespace hands that out, to one arm at a time. It returns the name to use.
	Namespace(ctx context.Context, name string) (string, Release, error)
	// Node provides a Ready node for one arm, waiting until one is free. The node has the label DedicatedKey and a
	// NoSchedule taint with that key, so pods reach it only by naming it. The error wraps ErrUnsupported where nodes
	// may not be faulted.
	Node(ctx context.Context) (Node, Release, error)
	// Finish has the stand-in container of a running pod exit with code 0, as a job does when its work is done.
	Finish(ctx context.Context, namespace, pod string) error
	// Close removes all that the harness made.
	Close() error
}

// Release gives back a namespace or a node. A node's faults must have been undone first.
type Release func(context.Context) error

// Info says what a cluster is.
type Info struct {
	// Kind is local, kind or existing.
	Kind string
	// Version is the Kubernetes version, such as 1.34.3.
	Version string
	// Image is the container image that stands in for Spark's. It obeys EnvRunFor and EnvExitCode.
	Image string
	// SparkImage is an image whose containers really run Spark. It is empty if the cluster brings none.
	SparkImage string
	// StandIns names the parts of the cluster that are not real, for reports.
	StandIns []string
	// NodeFaults says whether Node works.
	NodeFaults bool
	// ReachesLoopback says whether the API server can dial this machine's loopback, as it must to call a webhook.
	ReachesLoopback bool
	// NodesOnDemand says whether Node makes a new node each time, so that an arm that keeps one starves no other.
	NodesOnDemand bool
}

// Node is a node that belongs to one arm. Each method that breaks it returns the way to mend it, which
// is worth calling even if the method failed, unless it is nil.
type Node interface {
	Name() string
	// Stop kills the kubelet without warning. Undo starts it again, and it registers anew if its Node was deleted.
	Stop(ctx context.Context) (Undo, error)
	// FillDisk uses up the kubelet's disk, which is never the host's. The kubelet notices some seconds later.
	FillDisk(ctx context.Context) (Undo, error)
	// Partition cuts the kubelet off from the API server and leaves it running.
	Partition(ctx context.Context) (Undo, error)
}

// Undo reverses a fault.
type Undo func(context.Context) error

// ErrUnsupported marks what a cluster cannot do. A scenario that needs it is skipped.
var ErrUnsupported = errors.New("not supported on this cluster")

// DedicatedKey is the key of the label and of the NoSchedule taint on nodes that are set aside for faults.
const DedicatedKey = "sparkgap.dev/dedicated"

// Environment variables of a container that tell the stand-in what to do. Without EnvRunFor it runs until it is
// finished or stopped.
const (
	EnvRunFor   = "SPARKGAP_RUN_FOR"   // a duration, such as 2s
	EnvExitCode = "SPARKGAP_EXIT_CODE" // the exit code after that time; default 0
)

// Borrowed is a Cluster that belongs to the user. Nothing outside the arms' namespaces may be changed on it.
type Borrowed interface {
	Cluster
	// AdaptPod makes a pod that is about to be created fit the cluster's rules: its pull secret, security context,
	// quota and so on.
	AdaptPod(*corev1.Pod) error
	// Rival describes an installed operator that would also act on applications of that API group, or says why
	// one cannot be ruled out. It returns "" if there is none.
	Rival(ctx context.Context, group string) string
}

// Supervised is a Cluster that can tell when it breaks.
type Supervised interface {
	Cluster
	// Wait blocks until ctx ends, and returns nil, or until a part of the cluster fails, and returns what happened.
	// A node fault is no failure.
	Wait(ctx context.Context) error
}
