package apiproxy

import (
	"cmp"
	"errors"
	"net/http"
)

// Action is what a fault does when it fires.
type Action string

// The actions.
const (
	// KillBefore kills the target. The request is never applied.
	KillBefore Action = "kill-before"
	// KillAfter applies the request and kills the target before the reply.
	KillAfter Action = "kill-after"
	// Sigterm sends SIGTERM to the target, and then acts as Hold does.
	Sigterm Action = "sigterm"
	// Answer replies with Fault.Code. The request is not applied.
	Answer Action = "answer"
	// DropReply applies the request and closes the connection.
	DropReply Action = "drop-reply"
	// FakeSuccess replies as the API server would. The request is not applied.
	FakeSuccess Action = "fake-success"
	// Hold delays the request until the fault is released. If the sender hangs up first, it is never applied.
	Hold Action = "hold"
	// FreezeWatch keeps the events of matching watches from the actor until the fault is released.
	FreezeWatch Action = "freeze-watch"
	// ExpireWatch ends a matching watch and answers its successor with 410 Gone, so that the actor lists again.
	ExpireWatch Action = "expire-watch"
)

func (a Action) signals() bool   { return a == KillBefore || a == KillAfter || a == Sigterm }
func (a Action) onWatches() bool { return a == FreezeWatch || a == ExpireWatch }

// errDropped makes the proxy close the connection in place of a reply.
var errDropped = errors.New("the reply is dropped")

var actions = map[Action]func(*exchange, *Injection){
	KillBefore: func(x *exchange, in *Injection) {
		in.strike(x.request, x.signal)
		x.drop()
	},
	KillAfter: func(x *exchange, in *Injection) {
		x.forward(func(*http.Response) error {
			in.strike(x.request, x.signal)
			return errDropped
		})
	},
	Sigterm: func(x *exchange, in *Injection) {
		in.strike(x.request, x.signal)
		x.hold(in)
	},
	Answer: func(x *exchange, in *Injection) {
		in.strike(x.request, x.signal)
		x.answer(in.fault.Code, "sparkgap fault "+in.fault.Name)
	},
	DropReply: func(x *exchange, in *Injection) {
		x.forward(func(*http.Response) error {
			in.strike(x.request, x.signal)
			return errDropped
		})
	},
	FakeSuccess: func(x *exchange, in *Injection) {
		in.strike(x.request, x.signal)
		x.pretend()
	},
	Hold: func(x *exchange, in *Injection) {
		in.strike(x.request, x.signal)
		x.hold(in)
	},
	FreezeWatch: func(x *exchange, in *Injection) {
		in.strike(x.request, x.signal)
		x.frozenBy = in
		x.forward(nil)
	},
	ExpireWatch: func(x *exchange, in *Injection) {
		in.strike(x.request, x.signal)
		x.answer(http.StatusGone, "too old resource version: sparkgap fault "+in.fault.Name)
	},
}

// findTarget returns the function that signals the fault's target, for a request that the fault takes.
func (in *Injection) findTarget(x *exchange) (func(Signal), error) {
	name := cmp.Or(in.fault.Target, in.fault.Request.Actor)
	if name == x.actor.Name && x.actor.canBeSignalled() {
		return x.actor.find(x.instance)
	}

	in.proxy.mu.Lock()
	target := in.proxy.signallable(name)
	in.proxy.mu.Unlock()

	return target.find("")
}

// signal returns the signal that the fault sends.
func (f Fault) signal() Signal {
	switch {
	case f.Do == Sigterm:
		return Terminate
	case f.ProcessOnly:
		return KillProcess
	default:
		return KillTree
	}
}
