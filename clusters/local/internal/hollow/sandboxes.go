package hollow

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// addresses counts the pods of all nodes, since those that really run share one network.
var addresses atomic.Uint32

// nextAddress returns one on loopback, so that the kubelet's probes stay on the host.
func nextAddress() string {
	n := addresses.Add(1)
	return net.IPv4(127, 1, byte(n>>8), byte(n)).String()
}

// RunPodSandbox implements the CRI.
func (r *Runtime) RunPodSandbox(_ context.Context, req *cri.RunPodSandboxRequest) (*cri.RunPodSandboxResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()

	id, config := r.nextID(), req.GetConfig()
	r.sandboxes[id] = &cri.PodSandboxStatus{
		Id:          id,
		Metadata:    config.GetMetadata(),
		Labels:      config.GetLabels(),
		Annotations: config.GetAnnotations(),
		State:       cri.PodSandboxState_SANDBOX_READY,
		CreatedAt:   time.Now().UnixNano(),
		Network:     &cri.PodSandboxNetworkStatus{Ip: nextAddress()},
		Linux: &cri.LinuxPodSandboxStatus{Namespaces: &cri.Namespace{
			Options: config.GetLinux().GetSecurityContext().GetNamespaceOptions(),
		}},
	}
	return &cri.RunPodSandboxResponse{PodSandboxId: id}, nil
}

// StopPodSandbox implements the CRI.
func (r *Runtime) StopPodSandbox(
	_ context.Context, req *cri.StopPodSandboxRequest,
) (*cri.StopPodSandboxResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()

	if sandbox := r.sandboxes[req.GetPodSandboxId()]; sandbox != nil {
		stopped := proto.CloneOf(sandbox)
		stopped.State, stopped.Network = cri.PodSandboxState_SANDBOX_NOTREADY, &cri.PodSandboxNetworkStatus{}
		r.sandboxes[sandbox.Id] = stopped
	}

	for _, c := range r.containers {
		if c.sandbox == req.GetPodSandboxId() {
			r.stopProcess(c, 0)
			c.exit(exitKilled)
		}
	}
	return &cri.StopPodSandboxResponse{}, nil
}

// RemovePodSandbox implements the CRI.
func (r *Runtime) RemovePodSandbox(
	_ context.Context, req *cri.RemovePodSandboxRequest,
) (*cri.RemovePodSandboxResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()

	delete(r.sandboxes, req.GetPodSandboxId())
	for id, c := range r.containers {
		if c.sandbox == req.GetPodSandboxId() {
			delete(r.containers, id)
		}
	}
	return &cri.RemovePodSandboxResponse{}, nil
}

// PodSandboxStatus implements the CRI.
func (r *Runtime) PodSandboxStatus(
	_ context.Context, req *cri.PodSandboxStatusRequest,
) (*cri.PodSandboxStatusResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()

	sandbox := r.sandboxes[req.GetPodSandboxId()]
	if sandbox == nil {
		return nil, status.Errorf(codes.NotFound, "no sandbox %s", req.GetPodSandboxId())
	}
	return &cri.PodSandboxStatusResponse{Status: sandbox}, nil
}

// ListPodSandbox implements the CRI.
func (r *Runtime) ListPodSandbox(
	_ context.Context, req *cri.ListPodSandboxRequest,
) (*cri.ListPodSandboxResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()

	filter := req.GetFilter()
	list := &cri.ListPodSandboxResponse{}
	for id, sandbox := range r.sandboxes {
		inState := filter.GetState() == nil || filter.GetState().GetState() == sandbox.State
		if !inState || !selected(id, sandbox.Labels, filter) {
			continue
		}
		list.Items = append(list.Items, &cri.PodSandbox{
			Id:          id,
			Metadata:    sandbox.Metadata,
			Labels:      sandbox.Labels,
			Annotations: sandbox.Annotations,
			State:       sandbox.State,
			CreatedAt:   sandbox.CreatedAt,
		})
	}
	return list, nil
}
