// Package actors turns a scenario's actors into processes that reach the API server through an arm's proxy.
package actors

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/cleanup"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/internal/systems/system"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Arm is what the actors of one arm share.
type Arm struct {
	Programs *systems.Programs
	Proxy    *apiproxy.Proxy
	Recorder *history.Recorder
	Values   scenario.Values
	// Scratch is private and temporary. LogDir is kept. CommandDir is where commands run by default.
	Scratch, LogDir, CommandDir string
	// Users names, for each actor that has limited rights, the user whose rights those are.
	Users map[string]string
	// Webhook leads to the arm's webhook. It is nil in a scenario that has none.
	Webhook *Webhook
	// Abort is told when an actor ends in a way that no fault explains.
	Abort func(error)
}

// Actor is one actor of an arm, over all its restarts.
type Actor struct {
	name   string
	spec   scenario.Actor
	arm    *Arm
	values scenario.Values

	// launch has the whole command and environment, and the readiness that is in force.
	launch   system.Launch
	dir      string
	cleanups cleanup.Stack

	mu     sync.Mutex
	runs   []*run
	closed bool
}

// New prepares an actor. It must be closed, even if it is never started.
func New(arm *Arm, name string, spec scenario.Actor) (*Actor, error) {
	a := &Actor{name: name, spec: spec, arm: arm}
	if err := a.prepare(); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the actor %s: %w", name, err), a.Close())
	}
	return a, nil
}

// Log is the file that takes the actor's output.
func (a *Actor) Log() string { return filepath.Join(a.arm.LogDir, a.name+".log") }

// Start starts the actor unless it is running. For one that keeps running, it waits until that is ready.
func (a *Actor) Start(ctx context.Context) error {
	if a.Running() {
		return nil
	}

	if a.latest() == nil && len(a.spec.Setup) > 0 {
		if err := proc.Run(ctx, a.command(a.expand(a.spec.Setup))); err != nil {
			return fmt.Errorf("the setup of the actor %s: %w", a.name, err)
		}
	}

	r, err := a.start()
	if err != nil {
		return fmt.Errorf("the actor %s cannot be started: %w. Check that its command exists and is executable", a.name, err)
	}
	if a.launch.Ready == nil {
		return nil
	}

	if err := a.awaitReady(ctx, r); err != nil {
		return fmt.Errorf("the actor %s never became ready: %w. Its last output:\n%s", a.name, err, proc.Tail(a.Log()))
	}
	return nil
}

func (a *Actor) start() (*run, error) {
	a.mu.Lock()
	defer a.mu.Unlock()

	cmd := a.command(a.launch.Command)
	before, _ := a.arm.Recorder.Snapshot()
	a.record(history.Process{State: history.Started, Command: redact.Args(cmd.Args)})
	a.publish("running", history.Running, "")

	process, err := proc.Start(cmd, a.Log())
	if err != nil {
		return nil, err
	}
	r := &run{Process: process, firstEntry: len(before.Entries), recorded: make(chan struct{})}
	a.runs = append(a.runs, r)
	go a.supervise(r)
	return r, nil
}

// awaitReady also returns nil if the process ends first: then a fault ended it, or else the arm has been aborted.
func (a *Actor) awaitReady(ctx context.Context, r *run) error {
	showsReady := func(e history.Entry) bool { return a.launch.Ready(a.name, e) }
	for next := r.firstEntry; ; {
		h, changed := a.arm.Recorder.Snapshot()
		if slices.ContainsFunc(h.Entries[next:], showsReady) {
			break
		}
		next = len(h.Entries)

		select {
		case <-changed:
		case <-r.recorded:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}

	if a.launch.WebhookAddress != "" {
		if err := kube.Until(ctx, a.arm.Webhook.answers); err != nil {
			return err
		}
	}
	a.record(history.Process{State: history.Ready})
	return nil
}

func (a *Actor) record(p history.Process) {
	p.Actor, p.Role = a.name, a.spec.EffectiveRole()
	a.arm.Recorder.Record(history.Entry{Process: &p})
}

// publish records the state of the job that the actor owns, if it owns one.
func (a *Actor) publish(state string, phase history.Phase, message string) {
	if a.spec.Owns == "" {
		return
	}
	a.arm.Recorder.Record(history.Entry{Owner: &history.Owner{
		Actor: a.name, Job: a.spec.Owns, State: state, Phase: phase, Message: redact.Text(message),
	}})
}

// latest returns nil before the first start.
func (a *Actor) latest() *run {
	a.mu.Lock()
	defer a.mu.Unlock()

	if len(a.runs) == 0 {
		return nil
	}
	return a.runs[len(a.runs)-1]
}

// Running reports whether the actor's process is alive. If it is not, its exit is in the history.
func (a *Actor) Running() bool {
	r := a.latest()
	if r == nil {
		return false
	}

	select {
	case <-r.Done():
		<-r.recorded
		return false
	default:
		return true
	}
}

// Loading reports whether a builtin, or a spark-submit of the actor's, has started and has yet to make a request.
// Those are sure to make one, however long a JVM takes to get there.
func (a *Actor) Loading() bool {
	h, _ := a.arm.Recorder.Snapshot()
	if a.spec.Builtin != "" && a.Running() && !spoke(h.Entries[a.latest().firstEntry:], a.name) {
		return true
	}

	children := a.liveChildren()
	if len(children) == 0 {
		return false
	}
	newest := children[len(children)-1].started.Sub(h.Start)
	since := slices.IndexFunc(h.Entries, func(e history.Entry) bool { return e.At >= newest })
	return since < 0 || !spoke(h.Entries[since:], a.name+scenario.ChildSuffix)
}

// Close kills all that is left of the actor, orphaned children too.
func (a *Actor) Close() error {
	a.mu.Lock()
	a.closed = true
	runs := a.runs
	a.mu.Unlock()

	for _, r := range runs {
		r.Kill()
		<-r.recorded
	}
	for _, detached := range a.liveChildren() {
		detached.signal(apiproxy.KillProcess)
	}
	return a.cleanups.Close()
}
