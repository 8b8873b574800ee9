package actors

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// exitKilled is the exit code of a container that died of SIGKILL.
const exitKilled = 137

// Driver is the actor that stands for the drivers of an arm's real jobs. The kubelet starts them. Their requests go
// through the proxy with their service account's rights, and faults can signal them and their executors.
type Driver struct {
	name string
	arm  *Arm
	// prepare makes what a driver needs in the namespace.
	prepare func(context.Context) error
	// stop ends the interception. It does nothing on a cluster whose containers are out of reach.
	stop func()

	mu sync.Mutex
	// containers has those that have started, oldest first.
	containers []*container
	closed     bool
}

// container is one run of a driver or an executor.
type container struct {
	pod, role       string
	kill, terminate func()
	// firstEntry is the length of the history when it started.
	firstEntry int
	exited     bool
}

// NewDriver intercepts the arm's containers from now on. It must be closed.
func NewDriver(arm *Arm, name string, cluster clusters.Cluster, prepare func(context.Context) error) *Driver {
	d := &Driver{name: name, arm: arm, prepare: prepare, stop: func() {}}

	// These have no token that anybody holds. They let a fault be armed before there is a pod.
	arm.Proxy.Add(apiproxy.Actor{Name: name, Find: d.findDriver})
	arm.Proxy.Add(apiproxy.Actor{Name: name + scenario.ExecutorSuffix, Find: d.FindChild})

	if interceptable, ok := cluster.(clusters.Interceptable); ok {
		d.stop = interceptable.Intercept(arm.Values[scenario.Namespace], d.intercept)
	}
	return d
}

// Start makes the namespace ready for a job.
func (d *Driver) Start(ctx context.Context) error { return d.prepare(ctx) }

// Log is the file that takes the output of the drivers. Each other pod has a file that is named for it.
func (d *Driver) Log() string { return filepath.Join(d.arm.LogDir, d.name+".log") }

func (d *Driver) intercept(pod *corev1.Pod) clusters.Interception {
	c := &container{pod: pod.Name, role: pod.Labels[spark.LabelRole]}
	interception := clusters.Interception{Log: filepath.Join(d.arm.LogDir, "pod."+pod.Name+".log")}

	if c.role == spark.RoleDriver {
		interception.Log = d.Log()
		interception.API = d.arm.Proxy.Add(apiproxy.Actor{
			Name: d.name,
			User: "system:serviceaccount:" + pod.Namespace + ":" + pod.Spec.ServiceAccountName,
			Find: d.findDriver,
		})
		interception.API.BearerToken += "." + pod.Name
	}

	interception.Started = func(kill, terminate func()) {
		c.kill, c.terminate = kill, terminate
		d.started(c)
	}
	interception.Exited = func(exit clusters.ContainerExit) { d.exited(c, exit, interception.Log) }
	return interception
}

func (d *Driver) started(c *container) {
	d.mu.Lock()
	defer d.mu.Unlock()

	h, _ := d.arm.Recorder.Snapshot()
	c.firstEntry = len(h.Entries)
	d.containers = append(d.containers, c)

	if c.role == spark.RoleDriver {
		d.record(history.Process{State: history.Started})
	}
}

func (d *Driver) exited(c *container, exit clusters.ContainerExit, log string) {
	d.mu.Lock()
	defer d.mu.Unlock()

	c.exited = true
	if d.closed {
		return
	}

	h, _ := d.arm.Recorder.Snapshot()
	afterFault := slices.ContainsFunc(h.Entries, func(e history.Entry) bool {
		return e.Fault != nil && e.Fault.State == history.Fired
	})

	switch isDriver := c.role == spark.RoleDriver; {
	case exit.StartError != nil:
		d.arm.Abort(fmt.Errorf("pod %s: %w", c.pod, exit.StartError))
		return
	case exit.Signalled:
	case exit.Code == exitKilled:
		d.arm.Abort(fmt.Errorf("pod %s %w", c.pod, errKilledFromOutside))
	case isDriver && exit.Code != 0 && !afterFault:
		d.arm.Abort(Failure{fmt.Errorf("the driver %s %w, with exit status %d. Its last output:\n%s",
			c.pod, errFailedUnprovoked, exit.Code, proc.Tail(log))})
	}

	if c.role == spark.RoleDriver {
		d.record(history.Process{State: history.Exited, Exit: fmt.Sprintf("exit status %d", exit.Code)})
	}
}

func (d *Driver) record(p history.Process) {
	p.Actor, p.Role = d.name, history.Subject
	d.arm.Recorder.Record(history.Entry{Process: &p})
}

// Find returns the way to signal the driver, or an error if none is running.
func (d *Driver) Find() (func(apiproxy.Signal), error) { return d.findDriver("") }

func (d *Driver) findDriver(pod string) (func(apiproxy.Signal), error) {
	return d.find(spark.RoleDriver, pod)
}

// FindChild returns the way to signal the executor in that pod or, given "", the one that has run for longest.
func (d *Driver) FindChild(pod string) (func(apiproxy.Signal), error) {
	return d.find(spark.RoleExecutor, pod)
}

func (d *Driver) find(role, pod string) (func(apiproxy.Signal), error) {
	d.mu.Lock()
	defer d.mu.Unlock()

	for _, c := range d.containers {
		if c.role == role && !c.exited && (pod == "" || pod == c.pod) {
			return c.signal, nil
		}
	}
	return nil, errors.New("no " + role + " was running")
}

// signal kills the whole container, whose processes end with its first.
func (c *container) signal(signal apiproxy.Signal) {
	if signal == apiproxy.Terminate {
		c.terminate()
	} else {
		c.kill()
	}
}

// Running reports whether a driver may yet send a request: one is running, or none has started.
func (d *Driver) Running() bool {
	newest := d.newest()
	return newest == nil || !newest.exited
}

// Loading reports whether a driver has started and has yet to make a request.
func (d *Driver) Loading() bool {
	newest := d.newest()
	h, _ := d.arm.Recorder.Snapshot()
	return newest != nil && !newest.exited && !spoke(h.Entries[newest.firstEntry:], d.name)
}

// newest returns a copy of the driver that started last, or nil.
func (d *Driver) newest() *container {
	d.mu.Lock()
	defer d.mu.Unlock()

	for _, c := range slices.Backward(d.containers) {
		if c.role == spark.RoleDriver {
			return new(*c)
		}
	}
	return nil
}

// Close kills the arm's drivers and executors.
func (d *Driver) Close() error {
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()

	d.stop()
	return nil
}
