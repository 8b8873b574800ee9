// Package hollow is a container runtime that runs nothing. It keeps sandboxes and containers in memory, and a real
// kubelet derives every pod status and event from them. It can hand the containers of one image to an Engine.
package hollow

import (
	"context"
	"fmt"
	"net"
	"sync"

	"google.golang.org/grpc"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// Runtime serves the Container Runtime Interface to one kubelet.
type Runtime struct {
	cri.UnimplementedRuntimeServiceServer
	server *grpc.Server

	// Statuses are replaced and never changed, so a reply may hold one after mu is released.
	mu         sync.Mutex
	serial     uint32
	sandboxes  map[string]*cri.PodSandboxStatus
	containers map[string]*container
	engine     Engine
}

// Serve starts a runtime. It says that its images are on the given filesystem, as the kubelet sees it.
func Serve(listener net.Listener, filesystem string) *Runtime {
	r := &Runtime{
		server:     grpc.NewServer(),
		sandboxes:  map[string]*cri.PodSandboxStatus{},
		containers: map[string]*container{},
	}

	cri.RegisterRuntimeServiceServer(r.server, r)
	cri.RegisterImageServiceServer(r.server, images{filesystem: filesystem})
	go func() { _ = r.server.Serve(listener) }()
	return r
}

// Close stops serving, and kills the containers that really run.
func (r *Runtime) Close() {
	r.server.Stop()

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.containers {
		r.stopProcess(c, 0)
	}
}

// Finish ends a pod's running hollow containers with exit code 0, and reports whether there were any.
func (r *Runtime) Finish(namespace, pod string) (found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()

	for _, c := range r.containers {
		meta := r.sandboxes[c.sandbox].GetMetadata()
		inPod := meta.GetNamespace() == namespace && meta.GetName() == pod
		if inPod && c.running() && c.process == nil {
			c.exit(0)
			found = true
		}
	}
	return found
}

func (r *Runtime) nextID() string {
	r.serial++
	return fmt.Sprintf("%016x", r.serial)
}

// Version implements the CRI.
func (r *Runtime) Version(context.Context, *cri.VersionRequest) (*cri.VersionResponse, error) {
	return &cri.VersionResponse{
		Version:           "0.1.0",
		RuntimeName:       "hollow",
		RuntimeVersion:    "1.0.0",
		RuntimeApiVersion: "v1",
	}, nil
}

// Status implements the CRI.
func (r *Runtime) Status(context.Context, *cri.StatusRequest) (*cri.StatusResponse, error) {
	return &cri.StatusResponse{Status: &cri.RuntimeStatus{Conditions: []*cri.RuntimeCondition{
		{Type: cri.RuntimeReady, Status: true}, {Type: cri.NetworkReady, Status: true},
	}}}, nil
}

// ListContainerStats implements the CRI. Hollow containers use nothing.
func (r *Runtime) ListContainerStats(
	context.Context, *cri.ListContainerStatsRequest,
) (*cri.ListContainerStatsResponse, error) {
	return &cri.ListContainerStatsResponse{}, nil
}

// ExecSync implements the CRI. Every exec probe and hook succeeds.
func (r *Runtime) ExecSync(context.Context, *cri.ExecSyncRequest) (*cri.ExecSyncResponse, error) {
	return &cri.ExecSyncResponse{}, nil
}

// ReopenContainerLog implements the CRI. There are no logs.
func (r *Runtime) ReopenContainerLog(
	context.Context, *cri.ReopenContainerLogRequest,
) (*cri.ReopenContainerLogResponse, error) {
	return &cri.ReopenContainerLogResponse{}, nil
}

// selector is what the filters for sandboxes and for containers have in common.
type selector interface {
	GetId() string
	GetLabelSelector() map[string]string
}

func selected(id string, labels map[string]string, filter selector) bool {
	for key, value := range filter.GetLabelSelector() {
		if labels[key] != value {
			return false
		}
	}
	return filter.GetId() == "" || filter.GetId() == id
}
