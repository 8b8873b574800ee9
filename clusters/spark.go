package clusters

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
)

// Interceptable is a Cluster whose containers of Info.SparkImage are processes on this machine.
type Interceptable interface {
	Cluster
	// Intercept calls hook before each such container starts in a namespace. The returned function ends that, and
	// kills the containers that hook was called for.
	Intercept(namespace string, hook func(*corev1.Pod) Interception) (stop func())
}

// Interception is what the harness wants of one container. Each field may be left out.
type Interception struct {
	// Log is a file to which the container's output is added.
	Log string
	// API takes the place of the API server and of the service account's credentials. It needs Host, BearerToken and
	// CAData, and its certificate must cover kubernetes.default.svc.
	API *rest.Config
	// Started is given the means to send SIGKILL and SIGTERM. Kill returns once Exited has.
	Started func(kill, terminate func())
	// Exited is called once, even if the container could not be started.
	Exited func(ContainerExit)
}

// ContainerExit says how a container ended.
type ContainerExit struct {
	// Code is the exit code, or 128 plus the number of a signal.
	Code int
	// Signalled is set if the kubelet or the harness sent it a signal.
	Signalled bool
	// StartError is why it never ran.
	StartError error
}
