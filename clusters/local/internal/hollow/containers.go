package hollow

import (
	"context"
	"path/filepath"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// What a JVM exits with on SIGKILL and on SIGTERM.
const (
	exitKilled     = 137
	exitTerminated = 143
)

type container struct {
	sandbox string
	script  script
	config  *cri.ContainerConfig
	status  *cri.ContainerStatus
	// process is set for a container that really runs.
	process Process
}

func (c *container) running() bool { return c.status.State == cri.ContainerState_CONTAINER_RUNNING }

func (c *container) matches(filter *cri.ContainerFilter) bool {
	inSandbox := filter.GetPodSandboxId() == "" || filter.GetPodSandboxId() == c.sandbox
	inState := filter.GetState() == nil || filter.GetState().GetState() == c.status.State
	return inSandbox && inState && selected(c.status.Id, c.status.Labels, filter)
}

// exit ends a running container. One that has ended keeps its exit code.
func (c *container) exit(code int32) {
	if !c.running() {
		return
	}

	c.status = proto.CloneOf(c.status)
	c.status.State, c.status.FinishedAt = cri.ContainerState_CONTAINER_EXITED, time.Now().UnixNano()
	c.status.ExitCode, c.status.Reason = code, "Completed"
	if code != 0 {
		c.status.Reason = "Error"
	}
}

// CreateContainer implements the CRI.
func (r *Runtime) CreateContainer(
	_ context.Context, req *cri.CreateContainerRequest,
) (*cri.CreateContainerResponse, error) {
	config := req.GetConfig()
	script, err := parseScript(req.GetSandboxConfig().GetAnnotations(), config)
	if err != nil {
		return nil, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()

	id := r.nextID()
	r.containers[id] = &container{sandbox: req.GetPodSandboxId(), script: script, config: config, status: &cri.ContainerStatus{
		Id:          id,
		Metadata:    config.GetMetadata(),
		Labels:      config.GetLabels(),
		Annotations: config.GetAnnotations(),
		Image:       config.GetImage(),
		ImageRef:    config.GetImage().GetImage(),
		State:       cri.ContainerState_CONTAINER_CREATED,
		CreatedAt:   time.Now().UnixNano(),
		// No log is written. But with the container, the kubelet removes every file whose path starts with this.
		LogPath: filepath.Join(req.GetSandboxConfig().GetLogDirectory(), config.GetLogPath()),
	}}
	return &cri.CreateContainerResponse{ContainerId: id}, nil
}

// StartContainer implements the CRI.
func (r *Runtime) StartContainer(
	ctx context.Context, req *cri.StartContainerRequest,
) (*cri.StartContainerResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()

	c, err := r.container(req.GetContainerId())
	if err != nil {
		return nil, err
	}

	if r.engine.Start != nil && c.config.GetImage().GetImage() == r.engine.Image {
		return &cri.StartContainerResponse{}, r.startProcess(ctx, c)
	}

	c.status = proto.CloneOf(c.status)
	c.status.State, c.status.StartedAt = cri.ContainerState_CONTAINER_RUNNING, time.Now().UnixNano()
	if !c.script.forever {
		time.AfterFunc(c.script.runFor, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			c.exit(c.script.exitCode)
		})
	}
	return &cri.StartContainerResponse{}, nil
}

// StopContainer implements the CRI.
func (r *Runtime) StopContainer(_ context.Context, req *cri.StopContainerRequest) (*cri.StopContainerResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()

	if c := r.containers[req.GetContainerId()]; c != nil {
		r.stopProcess(c, time.Duration(req.GetTimeout())*time.Second)
		c.exit(exitTerminated)
	}
	return &cri.StopContainerResponse{}, nil
}

// RemoveContainer implements the CRI.
func (r *Runtime) RemoveContainer(
	_ context.Context, req *cri.RemoveContainerRequest,
) (*cri.RemoveContainerResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()

	delete(r.containers, req.GetContainerId())
	return &cri.RemoveContainerResponse{}, nil
}

// ContainerStatus implements the CRI.
func (r *Runtime) ContainerStatus(
	_ context.Context, req *cri.ContainerStatusRequest,
) (*cri.ContainerStatusResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()

	c, err := r.container(req.GetContainerId())
	if err != nil {
		return nil, err
	}
	return &cri.ContainerStatusResponse{Status: c.status}, nil
}

// ListContainers implements the CRI.
func (r *Runtime) ListContainers(
	_ context.Context, req *cri.ListContainersRequest,
) (*cri.ListContainersResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()

	list := &cri.ListContainersResponse{}
	for id, c := range r.containers {
		if !c.matches(req.GetFilter()) {
			continue
		}
		list.Containers = append(list.Containers, &cri.Container{
			Id:           id,
			PodSandboxId: c.sandbox,
			Metadata:     c.status.Metadata,
			Labels:       c.status.Labels,
			Annotations:  c.status.Annotations,
			Image:        c.status.Image,
			ImageRef:     c.status.ImageRef,
			State:        c.status.State,
			CreatedAt:    c.status.CreatedAt,
		})
	}
	return list, nil
}

func (r *Runtime) container(id string) (*container, error) {
	if c := r.containers[id]; c != nil {
		return c, nil
	}
	return nil, status.Errorf(codes.NotFound, "no container %s", id)
}
