package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/sparkgap/sparkgap/internal/host/proc"
)

// component is one of the cluster's programs. If it exits without being stopped, the cluster is dead.
type component struct {
	cluster *Cluster
	name    string
	command func() *exec.Cmd

	mu      sync.Mutex
	process *proc.Process
}

func (c *Cluster) run(name string, command func() *exec.Cmd) (*component, error) {
	comp := &component{cluster: c, name: name, command: command}
	c.onClose(func() error {
		comp.stop()
		return nil
	})
	return comp, comp.start()
}

func (c *component) start() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process != nil {
		return nil
	}
	cmd := c.command()
	// Nothing of the user's kubeconfig, proxy or in-cluster settings. Rarer collections save a fifth of the start.
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin:" + os.Getenv("PATH"), "GOGC=200"}
	log := c.cluster.path(c.name + ".log")
	p, err := proc.Start(cmd, log)
	if err != nil {
		return fmt.Errorf("starting %s: %w", c.name, err)
	}
	c.process = p
	go func() {
		<-p.Done()
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.process == p {
			c.cluster.die(fmt.Errorf("%s ended with %s. 'sparkgap doctor' may say why. Its last output:\n%s", c.name, p.State(), proc.Tail(log)))
		}
	}()
	return nil
}

func (c *component) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process != nil {
		c.process.Kill()
		c.process = nil
	}
}

// pid returns 0 for a stopped component.
func (c *component) pid() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process == nil {
		return 0
	}
	return c.process.PID()
}

// ExportLogs copies the components' logs into dir.
func (c *Cluster) ExportLogs(dir string) error {
	logs, err := fs.Glob(os.DirFS(c.dir), "*.log")
	errs := []error{err, os.MkdirAll(dir, 0o755)}
	for _, name := range logs {
		text, err := os.ReadFile(c.path(name))
		errs = append(errs, err, os.WriteFile(filepath.Join(dir, name), text, 0o644))
	}
	return errors.Join(errs...)
}
