package apiproxy

import (
	"fmt"
	"slices"
	"sync"

	"github.com/sparkgap/sparkgap/verify/history"
)

// Injection is an armed fault.
type Injection struct {
	proxy *Proxy
	fault Fault

	fired, released                 chan struct{}
	fireOnce, missOnce, releaseOnce sync.Once

	// These are guarded by the proxy's mutex.
	waiting bool // for the request of Fault.After
	matches int
}

// Inject arms a fault. One on watches also fires at once on a matching watch that is already open.
func (p *Proxy) Inject(f Fault) (*Injection, error) {
	if err := f.Validate(); err != nil {
		return nil, fmt.Errorf("fault %s: %w", f.Name, err)
	}

	p.mu.Lock()
	defer p.mu.Unlock()

	if f.Do.signals() && p.signallable(f.target()) == nil {
		return nil, fmt.Errorf("fault %s cannot signal %q: name an actor that was added with a Signal or a Find",
			f.Name, f.target())
	}

	in := &Injection{
		proxy:    p,
		fault:    f,
		fired:    make(chan struct{}),
		released: make(chan struct{}),
		waiting:  f.After != nil,
	}
	p.faults = append(p.faults, in)
	in.record(history.Fault{State: history.Armed})

	p.offerOpenWatches(in)
	return in, nil
}

// Fired is closed when the fault has first had its effect. The target of a kill is dead by then. It stays open if the
// fault's moment came and it could not take hold: the history then shows the fault as missed, and says why.
func (in *Injection) Fired() <-chan struct{} { return in.fired }

// Release disarms the fault, and lets go of what it holds.
func (in *Injection) Release() {
	in.releaseOnce.Do(func() {
		p := in.proxy
		p.mu.Lock()
		defer p.mu.Unlock()

		p.faults = slices.DeleteFunc(p.faults, func(other *Injection) bool { return other == in })
		in.record(history.Fault{State: history.Released})
		close(in.released)
	})
}

func (in *Injection) isReleased() bool { return isClosed(in.released) }

// fire records the first firing, and then sends the fault's signal if it has one. In that order the target's exit has
// its explanation before it in the history.
func (in *Injection) fire(r history.Request, signal func(Signal)) {
	r.Fault = in.fault.Name

	first := false
	in.fireOnce.Do(func() {
		first = true
		in.record(history.Fault{State: history.Fired, Request: &r})
	})

	if signal != nil {
		signal(in.fault.signal())
	}
	if first {
		close(in.fired)
	}
}

// miss records, once, that the fault's moment came and it could not take hold. A fault that has fired cannot miss.
func (in *Injection) miss(r history.Request, reason string) {
	if isClosed(in.fired) {
		return
	}

	in.missOnce.Do(func() {
		in.record(history.Fault{State: history.Missed, Request: &r, Reason: reason})
	})
}

// record completes a change of state with the fault's name, action and target, and adds it to the history.
func (in *Injection) record(change history.Fault) {
	change.Name = in.fault.Name
	change.Action = string(in.fault.Do)
	change.Target = in.fault.target()
	if change.Target == "" && change.Request != nil {
		change.Target = change.Request.Actor
	}

	in.proxy.opts.Recorder.Record(history.Entry{Fault: &change})
}

// takes counts the request if it matches, and reports whether its turn has come. The caller holds the mutex.
func (in *Injection) takes(r history.Request) bool {
	if in.waiting || !in.fault.Request.Matches(r) {
		return false
	}
	in.matches++

	return in.matches >= max(1, in.fault.Nth) && !in.pastItsTurn(in.matches)
}

// pastItsTurn reports whether the fault leaves the match with that number alone, and all later ones.
func (in *Injection) pastItsTurn(match int) bool {
	// A freeze lasts until its release, or the actor would get past it by watching again.
	lasts := in.fault.Sticky || in.fault.Do == FreezeWatch
	return !lasts && match > max(1, in.fault.Nth)
}

// needsPrediction reports whether some fault can tell only by its effect whether it takes the request.
func (p *Proxy) needsPrediction(r history.Request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()

	return slices.ContainsFunc(p.faults, func(in *Injection) bool {
		looking := !in.waiting && !in.pastItsTurn(in.matches+1)
		return looking && in.fault.Request.Changes != nil && in.fault.Request.matchesTarget(r)
	})
}

// faultFor returns the first armed fault on requests whose turn it is, or nil. Each of them counts the request.
func (p *Proxy) faultFor(r history.Request) *Injection {
	p.mu.Lock()
	defer p.mu.Unlock()

	var first *Injection
	for _, in := range p.faults {
		if in.fault.Do.onWatches() {
			continue
		}
		if in.takes(r) && first == nil {
			first = in
		}
	}
	return first
}

// wakeFaults starts the faults that waited for the API server to accept this request. It runs before the sender sees
// the reply.
func (p *Proxy) wakeFaults(accepted history.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()

	for _, in := range p.faults {
		if in.waiting && in.fault.After.Matches(accepted) {
			in.waiting = false
			p.offerOpenWatches(in)
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
