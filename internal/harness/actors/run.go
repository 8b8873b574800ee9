package actors

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/verify/history"
)

// run is an actor's process from one start to its exit.
type run struct {
	*proc.Process
	// firstEntry is the index of its first entry in the history.
	firstEntry int
	// signalled is set once a fault has sent it a signal.
	signalled atomic.Bool
	// recorded is closed once its exit is in the history.
	recorded chan struct{}
}

// Failure is the error with which an arm is aborted when its subject fails by itself.
type Failure struct{ error }

// Find returns the way to signal the actor, or an error if it is not running. A fault must not count as fired then.
func (a *Actor) Find() (func(apiproxy.Signal), error) {
	if !a.Running() {
		return nil, fmt.Errorf("%s was not running", a.name)
	}
	r := a.latest()
	return func(signal apiproxy.Signal) { a.signal(r, signal) }, nil
}

// signal returns from a kill when the exit is in the history.
func (a *Actor) signal(r *run, signal apiproxy.Signal) {
	r.signalled.Store(true)

	switch {
	case signal == apiproxy.Terminate:
		r.Signal(syscall.SIGTERM)
		return
	case signal == apiproxy.KillProcess && !a.launch.Confined: // A confined program is the process's child.
		r.Signal(syscall.SIGKILL)
	default:
		r.Kill()
	}

	<-r.recorded
	if !r.killed() {
		a.arm.Abort(fmt.Errorf("the kill came too late: %s had just ended with %s", a.name, r.State()))
	}
}

// killed reports whether a process that has exited died of SIGKILL.
func (r *run) killed() bool {
	status, ok := r.State().Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && status.Signal() == syscall.SIGKILL
}

// supervise runs the launch's client beside the process, and then records the exit.
func (a *Actor) supervise(r *run) {
	defer close(r.recorded)

	stopClient := a.startClient(r)
	<-r.Done()
	stopClient()

	a.mu.Lock()
	closed := a.closed
	a.mu.Unlock()
	if closed {
		return
	}

	h, _ := a.arm.Recorder.Snapshot()
	e := a.describeExit(r, h.Entries)
	if err := e.unexplained(); err != nil {
		err = fmt.Errorf("the actor %s %w: %w", a.name, err, r.Failure())
		if e.failedByItself() {
			err = Failure{err}
		}
		a.arm.Abort(err)
	}

	// The verdict comes first, so that it is there for whoever waits for the exit.
	switch {
	case e.success:
		a.publish(r.State().String(), history.Succeeded, "")
	case e.signalled:
		a.publish(r.State().String(), history.Unknown, "")
	default:
		a.publish(r.State().String(), history.Failed, proc.Tail(a.Log()))
	}
	a.record(history.Process{State: history.Exited, Exit: r.State().String()})
}

func (a *Actor) startClient(r *run) (stop func()) {
	if a.launch.Client == nil {
		return func() {}
	}

	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		// A client can see its server go before the harness does.
		if err := a.launch.Client(ctx); err != nil && ctx.Err() == nil && !r.signalled.Load() {
			a.arm.Abort(fmt.Errorf("the client of %s: %w. Its last output:\n%s", a.name, err, proc.Tail(a.Log())))
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

func (a *Actor) describeExit(r *run, entries []history.Entry) exit {
	own := entries[r.firstEntry:]
	fired := func(e history.Entry) bool { return e.Fault != nil && e.Fault.State == history.Fired }
	becameReady := func(e history.Entry) bool {
		return e.Process != nil && e.Process.Actor == a.name && e.Process.State == history.Ready
	}
	isPod := func(e history.Entry) bool { return e.Object != nil && e.Object.Kind == "Pod" }

	return exit{
		subject:      a.spec.EffectiveRole() == history.Subject,
		keepsRunning: a.launch.Ready != nil,
		ownsJob:      a.spec.Owns != "",
		success:      r.State().Success(),
		killed:       r.killed() && !a.launch.KillsItself,
		signalled:    r.signalled.Load(),
		wasReady:     slices.ContainsFunc(entries, becameReady),
		spoke:        spoke(own, a.name) || spoke(own, a.name+scenario.ChildSuffix) || len(a.liveChildren()) > 0,
		targeted:     slices.ContainsFunc(own, func(e history.Entry) bool { return fired(e) && e.Fault.Target == a.name }),
		afterFault:   slices.ContainsFunc(entries, fired),
		afterPod:     slices.ContainsFunc(entries, isPod),
	}
}

// spoke reports whether a sender has reached the proxy, with a request or with the state of a job.
func spoke(entries []history.Entry, sender string) bool {
	return slices.ContainsFunc(entries, func(e history.Entry) bool {
		request := e.Request
		if e.Fault != nil {
			request = e.Fault.Request // One that is held has no entry of its own yet.
		}
		return request != nil && request.Actor == sender || e.Owner != nil && e.Owner.Actor == sender
	})
}
