package apiproxy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Fault says what to do to which request.
type Fault struct {
	Name    string
	Request Match
	// After, if set, has the fault wait until the API server has accepted such a request.
	After *Match
	// Nth picks among the matches, from 1. The default is the first.
	Nth int
	// Sticky has the fault fire on every later match too, until it is released. That defeats a client's retries.
	Sticky bool
	Do     Action
	// Code is the status code of Answer.
	Code int
	// Target is the actor to signal. The default is the sender.
	Target string
	// ProcessOnly has a kill spare the target's descendants.
	ProcessOnly bool
}

// Validate reports every mistake in the fault.
func (f Fault) Validate() error {
	errs := []error{suggest.Check("action", f.Do, slices.Sorted(maps.Keys(actions))), f.Request.Validate()}
	if f.After != nil {
		errs = append(errs, f.After.Validate())
	}
	for _, rule := range []struct {
		broken  bool
		message string
	}{
		{f.Nth < 0, "nth counts from 1"},
		{f.Do == Answer && (f.Code < 400 || f.Code > 599), "answer needs a code from 400 to 599"},
		{f.Do != Answer && f.Code != 0, "code goes only with the action answer"},
		{f.Do.onWatches() && f.Request.Verb != "watch", "this action needs the verb watch"},
		{!f.Do.signals() && (f.Target != "" || f.ProcessOnly), "target and processOnly go only with a kill or sigterm"},
	} {
		if rule.broken {
			errs = append(errs, errors.New(rule.message))
		}
	}
	return errors.Join(errs...)
}

// Injection is an armed fault.
type Injection struct {
	proxy           *Proxy
	fault           Fault
	fired, released chan struct{}
	fire, release   sync.Once

	// These are guarded by the proxy's mutex.
	waiting bool
	matches int
}

// Inject arms a fault. One on watches also fires at once on a matching watch that is already open.
func (p *Proxy) Inject(f Fault) (*Injection, error) {
	if err := f.Validate(); err != nil {
		return nil, fmt.Errorf("fault %s: %w", f.Name, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if name := cmp.Or(f.Target, f.Request.Actor); f.Do.signals() {
		if p.signallable(name) == nil {
			return nil, fmt.Errorf("fault %s cannot signal %q: name an actor that was added with a Signal or a Find", f.Name, name)
		}
	}
	in := &Injection{proxy: p, fault: f, fired: make(chan struct{}), released: make(chan struct{}), waiting: f.After != nil}
	p.faults = append(p.faults, in)
	in.record(history.Armed, nil, "")
	if !in.waiting {
		p.strikeWatches(in)
	}
	return in, nil
}

// Fired is closed when the fault has first had its effect. The target of a kill is dead by then.
func (in *Injection) Fired() <-chan struct{} { return in.fired }

// Release disarms the fault, and lets go of what it holds.
func (in *Injection) Release() {
	in.release.Do(func() {
		in.proxy.mu.Lock()
		defer in.proxy.mu.Unlock()
		in.proxy.faults = slices.DeleteFunc(in.proxy.faults, func(other *Injection) bool { return other == in })
		in.record(history.Released, nil, "")
		close(in.released)
	})
}

// strike records the first firing, and sends the fault's signal if it has one.
func (in *Injection) strike(r history.Request, signal func(Signal)) {
	first := false
	in.fire.Do(func() {
		first = true
		in.record(history.Fired, &r, "")
	})
	if signal != nil {
		signal(in.fault.signal())
	}
	if first {
		close(in.fired)
	}
}

// miss records that the fault's moment came and it could not take hold. A fault that has fired cannot miss any more.
func (in *Injection) miss(r history.Request, reason string) {
	if !isClosed(in.fired) {
		in.record(history.Missed, &r, reason)
	}
}

func (in *Injection) isReleased() bool { return isClosed(in.released) }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (in *Injection) record(state history.FaultState, r *history.Request, reason string) {
	target := cmp.Or(in.fault.Target, in.fault.Request.Actor)
	if target == "" && r != nil {
		target = r.Actor
	}
	in.proxy.opts.Recorder.Record(history.Entry{Fault: &history.Fault{
		Name: in.fault.Name, State: state, Action: string(in.fault.Do), Target: target, Request: r, Reason: reason,
	}})
}

// takes counts the request if it matches, and reports whether its turn has come. A freeze lasts until its release.
func (in *Injection) takes(r history.Request) bool {
	if in.waiting || !in.fault.Request.Matches(r) {
		return false
	}
	in.matches++
	nth := max(1, in.fault.Nth)
	return in.matches == nth || in.matches > nth && (in.fault.Sticky || in.fault.Do == FreezeWatch)
}

// faultFor returns the first armed fault whose turn it is, or nil. Every fault counts the request.
func (p *Proxy) faultFor(r history.Request) *Injection {
	p.mu.Lock()
	defer p.mu.Unlock()
	var first *Injection
	for _, in := range p.faults {
		if in.takes(r) && first == nil {
			first = in
		}
	}
	return first
}

// accepted wakes the faults that waited for this request. It runs before the sender sees the reply.
func (p *Proxy) accepted(r history.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, in := range p.faults {
		if in.waiting && in.fault.After.Matches(r) {
			in.waiting = false
			p.strikeWatches(in)
		}
	}
}
