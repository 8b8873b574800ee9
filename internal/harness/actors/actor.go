// Package actors turns a scenario's actors into processes that reach the API server through an arm's proxy.
package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Stage is what the actors of one arm share.
type Stage struct {
	Programs *Programs
	Proxy    *apiproxy.Proxy
	Recorder *history.Recorder
	Values   scenario.Values
	// Scratch is private and temporary. LogDir is kept. CommandDir is where commands run by default.
	Scratch, LogDir, CommandDir string
	// OperatorUser, if set, is the user whose rights the Kubeflow operator has.
	OperatorUser string
	// Webhook leads to the arm's webhook. It is nil in a scenario that has none.
	Webhook *Webhook
	// Abort is told when an actor ends in a way that no fault explains.
	Abort func(error)
}

// Actor is one actor of an arm, over all its restarts.
type Actor struct {
	name    string
	spec    scenario.Actor
	builtin builtin
	stage   *Stage
	values  scenario.Values
	env     []string
	// isolate, if set, puts the command in namespaces. serving, if set, is a further test of readiness.
	isolate  func(*exec.Cmd)
	serving  func(context.Context) error
	cleanups []func() error

	mu     sync.Mutex
	lives  []*life
	closed bool
}

// life is one run of an actor's process.
type life struct {
	*proc.Process
	// first is the index of its first entry in the history.
	first int
	// recorded is closed once its exit is in the history.
	recorded chan struct{}
}

// New prepares an actor. It must be closed, even if it is never started.
func New(stage *Stage, name string, spec scenario.Actor) (*Actor, error) {
	a := &Actor{name: name, spec: spec, builtin: builtins[spec.Builtin], stage: stage}
	if spec.Ready != nil {
		a.builtin.ready = onRequest(*spec.Ready)
	}
	a.builtin.role = cmp.Or(spec.Role, a.builtin.role, history.Subject)
	if err := a.furnish(); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the actor %s: %w", name, err), a.Close())
	}
	return a, nil
}

// Log is the file that takes the actor's output.
func (a *Actor) Log() string { return filepath.Join(a.stage.LogDir, a.name+".log") }

// Start starts the actor unless it is running. For one that keeps running, it waits until that is ready.
func (a *Actor) Start(ctx context.Context) error {
	if a.Running() {
		return nil
	}
	l, err := a.launch()
	if err != nil {
		return fmt.Errorf("the actor %s cannot be started: %w. Check that its command exists and is executable", a.name, err)
	}
	if a.builtin.ready == nil {
		return nil
	}
	for {
		h, changed := a.stage.Recorder.Snapshot()
		if slices.ContainsFunc(h.Entries[l.first:], func(e history.Entry) bool { return a.builtin.ready(a.name, e) }) {
			break
		}
		select {
		case <-changed:
		case <-l.recorded:
			return nil // A fault ended it, or else the arm has been aborted.
		case <-ctx.Done():
			return a.notReady(context.Cause(ctx))
		}
	}
	if a.serving != nil {
		if err := a.serving(ctx); err != nil {
			return a.notReady(err)
		}
	}
	a.record(history.Process{State: history.Ready})
	return nil
}

func (a *Actor) notReady(cause error) error {
	return fmt.Errorf("the actor %s never became ready: %w. Its last output:\n%s", a.name, cause, proc.Tail(a.Log()))
}

func (a *Actor) launch() (*life, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	cmd := a.command()
	h, _ := a.stage.Recorder.Snapshot()
	a.record(history.Process{State: history.Started, Command: redact.Args(cmd.Args)})
	p, err := proc.Start(cmd, a.Log())
	if err != nil {
		return nil, err
	}
	l := &life{Process: p, first: len(h.Entries), recorded: make(chan struct{})}
	a.lives = append(a.lives, l)
	go a.mourn(l)
	return l, nil
}

func (a *Actor) mourn(l *life) {
	defer close(l.recorded)
	<-l.Done()
	a.mu.Lock()
	closed := a.closed
	a.mu.Unlock()
	if closed {
		return
	}
	h, _ := a.stage.Recorder.Snapshot()
	if why := a.unexplained(h.Entries, l.first, l.State().Success()); why != "" {
		a.stage.Abort(fmt.Errorf("the actor %s %s: %w", a.name, why, l.Failure()))
	}
	a.record(history.Process{State: history.Exited, Exit: l.State().String()})
}

// unexplained says what is wrong with an exit, or returns "". A program that keeps running may be ended only by a
// fault on it. Any fault excuses the failure of one that does its work and exits.
func (a *Actor) unexplained(entries []history.Entry, first int, success bool) string {
	var spoke, struck, disturbed bool
	for i, e := range entries {
		fired := e.Fault != nil && e.Fault.State == history.Fired
		disturbed = disturbed || fired
		if i >= first {
			struck = struck || fired && e.Fault.Target == a.name
			spoke = spoke || e.Request != nil && (e.Request.Actor == a.name || e.Request.Actor == a.name+scenario.ChildSuffix)
		}
	}
	switch {
	case struck:
		return ""
	case a.builtin.ready != nil:
		return "exited early"
	case !spoke:
		return "exited and never reached the proxy, which $KUBECONFIG and {{master}} lead to"
	case !success && !disturbed:
		return "failed before any fault"
	}
	return ""
}

func (a *Actor) record(p history.Process) {
	p.Actor, p.Role = a.name, a.builtin.role
	a.stage.Recorder.Record(history.Entry{Process: &p})
}

func (a *Actor) current() *life {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.lives) == 0 {
		return nil
	}
	return a.lives[len(a.lives)-1]
}

// Running reports whether the actor's process is alive. If it is not, its exit is in the history.
func (a *Actor) Running() bool {
	l := a.current()
	if l == nil {
		return false
	}
	select {
	case <-l.Done():
		<-l.recorded
		return false
	default:
		return true
	}
}

// Signal delivers a fault's signal to the actor.
func (a *Actor) Signal(signal apiproxy.Signal) {
	switch l := a.current(); {
	case l == nil:
	case signal == apiproxy.Terminate:
		l.Signal(syscall.SIGTERM)
	case signal == apiproxy.KillProcess:
		l.Signal(syscall.SIGKILL)
		<-l.Done()
	default:
		l.Kill()
	}
}

// Close kills all that is left of the actor, orphaned children too.
func (a *Actor) Close() error {
	a.mu.Lock()
	a.closed = true
	lives := a.lives
	a.mu.Unlock()
	for _, l := range lives {
		l.Kill()
		<-l.recorded
	}
	var errs []error
	for _, cleanup := range a.cleanups {
		errs = append(errs, cleanup())
	}
	return errors.Join(errs...)
}
