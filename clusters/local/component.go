package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/prometheus/procfs"

	"github.com/sparkgap/sparkgap/internal/host/proc"
)

// launcher starts a new process of a component, with its output in the file log.
type launcher func(log string) (*proc.Process, error)

// component is one of the cluster's programs. If it exits without being stopped, the cluster is broken.
type component struct {
	cluster *Cluster
	name    string
	launch  launcher

	mu sync.Mutex
	// process is nil while the component is stopped.
	process *proc.Process
}

// command returns a command with nothing of the user's kubeconfig, proxy or in-cluster settings.
func command(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Env = []string{
		"PATH=/usr/sbin:/usr/bin:/sbin:/bin:" + os.Getenv("PATH"),
		"GOGC=200", // Rarer collections save a fifth of the start.
	}
	return cmd
}

// run adds a component to the cluster and starts it.
func (c *Cluster) run(name string, launch launcher) (*component, error) {
	comp := c.add(name, launch)
	return comp, comp.start()
}

func (c *Cluster) add(name string, launch launcher) *component {
	comp := &component{cluster: c, name: name, launch: launch}
	c.cleanups.Push(func() error {
		comp.stop()
		return nil
	})

	c.mu.Lock()
	c.components = append(c.components, comp)
	c.mu.Unlock()
	return comp
}

func (c *component) start() error {
	c.mu.Lock()
	defer c.mu.Unlock()

	if c.process != nil {
		return nil
	}
	// Nothing would stop a process that started after Close.
	if err := context.Cause(c.cluster.alive); err != nil {
		return err
	}

	process, err := c.launch(c.log())
	if err != nil {
		return fmt.Errorf("starting %s: %w", c.name, err)
	}
	c.process = process
	go c.watch(process)
	return nil
}

// watch breaks the cluster if the process ends of itself.
func (c *component) watch(process *proc.Process) {
	<-process.Done()

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process == process {
		c.cluster.fail(fmt.Errorf("%s ended with %s. 'sparkgap doctor' may say why. Its last output:\n%s",
			c.name, process.State(), proc.Tail(c.log())))
	}
}

func (c *component) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()

	if c.process != nil {
		c.process.Kill()
		c.process = nil
	}
}

func (c *component) log() string { return c.cluster.path(c.name + ".log") }

// pid returns 0 for a stopped component.
func (c *component) pid() int {
	c.mu.Lock()
	defer c.mu.Unlock()

	if c.process == nil {
		return 0
	}
	return c.process.PID()
}

// suspended reports whether a signal or a debugger holds the process at this moment.
func (c *component) suspended() bool {
	pid := c.pid()
	if pid == 0 {
		return false
	}

	process, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	stat, err := process.Stat()
	return err == nil && (stat.State == "T" || stat.State == "t")
}

// ExportLogs copies the components' logs into dir.
func (c *Cluster) ExportLogs(dir string) error {
	logs, err := fs.Glob(os.DirFS(c.dir), "*.log")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}

	var errs []error
	for _, name := range logs {
		errs = append(errs, copyFile(c.path(name), filepath.Join(dir, name)))
	}
	return errors.Join(errs...)
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o644)
}
