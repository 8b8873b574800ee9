package hollow

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// Engine really runs the containers of one image, for a runtime that is otherwise hollow.
type Engine struct {
	Image string
	Start func(ctx context.Context, id string, sandbox *cri.PodSandboxStatus, config *cri.ContainerConfig) (Process, error)
}

// Process is a container that really runs.
type Process interface {
	// LogPath is where the kubelet finds its log.
	LogPath() string
	// Wait returns its exit code.
	Wait() int32
	// Terminate sends SIGTERM. Kill sends SIGKILL, and waits.
	Terminate()
	Kill()
}

// exitNotStarted is the code that containerd gives a container which it could not start.
const exitNotStarted = 128

// Use has the containers of the engine's image really run. Call it before the kubelet starts.
func (r *Runtime) Use(engine Engine) {
	r.mu.Lock()
	defer r.mu.Unlock()

	r.engine = engine
}

// startProcess is called with the mutex held, and lets go of it while the engine works.
func (r *Runtime) startProcess(ctx context.Context, c *container) error {
	id, sandbox := c.status.Id, r.sandboxes[c.sandbox]
	r.mu.Unlock()
	process, err := r.engine.Start(ctx, id, sandbox, c.config)
	r.mu.Lock()

	c.status = proto.CloneOf(c.status)
	if err != nil {
		c.status.State, c.status.FinishedAt = cri.ContainerState_CONTAINER_EXITED, time.Now().UnixNano()
		c.status.ExitCode, c.status.Reason, c.status.Message = exitNotStarted, "StartError", err.Error()
		return err
	}

	c.process = process
	c.status.State, c.status.StartedAt = cri.ContainerState_CONTAINER_RUNNING, time.Now().UnixNano()
	c.status.LogPath = process.LogPath()
	c.status.Mounts = c.config.GetMounts() // The kubelet looks among them for the termination message.

	go func() {
		code := process.Wait()
		r.mu.Lock()
		defer r.mu.Unlock()
		c.exit(code)
	}()
	return nil
}

// stopProcess gives a container that really runs its grace period. It is called with the mutex held, and lets go of
// it meanwhile.
func (r *Runtime) stopProcess(c *container, grace time.Duration) {
	if c.process == nil || !c.running() {
		return
	}

	r.mu.Unlock()
	deadline := time.AfterFunc(grace, c.process.Kill)
	c.process.Terminate()
	code := c.process.Wait()
	deadline.Stop()
	r.mu.Lock()

	c.exit(code)
}
