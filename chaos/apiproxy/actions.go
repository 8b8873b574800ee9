package apiproxy

import (
	"errors"
	"fmt"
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
	// Answer replies with Fault.Code, and with the reason and the details that the API server gives with that code.
	// The request is not applied.
	Answer Action = "answer"
	// DropReply applies the request and closes the connection.
	DropReply Action = "drop-reply"
	// WithholdReply applies the request and sends no reply. It closes the connection when the fault is released.
	WithholdReply Action = "withhold-reply"
	// FakeSuccess replies to a write as the API server would. The write is not applied. It misses on a read, and on a
	// write that the API server refuses.
	FakeSuccess Action = "fake-success"
	// Hold delays the request until the fault is released. If the sender hangs up first, it is never applied.
	Hold Action = "hold"
	// FreezeWatch keeps the events of matching watches from the actor until the fault is released.
	FreezeWatch Action = "freeze-watch"
	// ExpireWatch ends a matching watch with an ERROR event of code 410, so that the actor lists again.
	ExpireWatch Action = "expire-watch"
)

// signals reports whether the action needs a process to send a signal to.
func (a Action) signals() bool { return a == KillBefore || a == KillAfter || a == Sigterm }

// onWatches reports whether the action is done to a watch that the API server has accepted, and not to a request.
func (a Action) onWatches() bool { return watchActions[a] != nil }

// requestActions handle a request whose turn it is, from its arrival to its reply.
var requestActions = map[Action]func(*exchange, *Injection){
	KillBefore:  killBefore,
	KillAfter:   dropReply,
	Sigterm:     hold,
	Answer:      answer,
	DropReply:   dropReply,
	FakeSuccess: fakeSuccess,
	Hold:        hold,

	WithholdReply: dropReply,
}

// watchActions change an open watch whose turn it is, or say why they cannot. The caller holds the proxy's mutex.
var watchActions = map[Action]func(*watch, *Injection) error{
	FreezeWatch: (*watch).freeze,
	ExpireWatch: (*watch).expire,
}

// errDropped makes the proxy close the connection in place of a reply.
var errDropped = errors.New("the reply is dropped")

func killBefore(x *exchange, in *Injection) {
	x.fire(in)
	x.drop()
}

// dropReply is also KillAfter, which differs only in the signal that firing sends, and WithholdReply.
func dropReply(x *exchange, in *Injection) {
	x.forwardFor(in, func(resp *http.Response) error {
		answered := x.request
		answered.Code = resp.StatusCode
		if !in.fault.Request.Matches(answered) {
			in.miss(answered, fmt.Sprintf("%s was to be the write %s, and then did something else (%s): its object "+
				"changed just before it. Run again", x.request, in.fault.Request.Changes, resp.Status))
			x.recordReply(resp)
			return nil
		}

		x.request.Fault = in.fault.Name
		x.recordReply(resp)
		x.fire(in)

		if in.fault.Do == WithholdReply {
			x.awaitRelease(in)
		}
		return errDropped
	})
}

// hold is also Sigterm, which differs only in the signal that firing sends.
func hold(x *exchange, in *Injection) {
	x.fire(in)

	if !x.awaitRelease(in) {
		x.drop()
	}
	x.forward()
}

// awaitRelease returns false if the sender hangs up first.
func (x *exchange) awaitRelease(in *Injection) bool {
	x.proxy.markHeld(x, in)

	select {
	case <-in.released:
		return true
	case <-x.r.Context().Done():
		return false
	}
}

func answer(x *exchange, in *Injection) {
	if x.request.Verb == "watch" && in.fault.Code == http.StatusGone {
		answerInStream(x, in)
		return
	}

	x.fire(in)
	x.refuse(injectedStatus(in.fault, x.request))
}

// answerInStream gives a watch its 410 as the API server does: it accepts the watch, and then sends an ERROR event.
func answerInStream(x *exchange, in *Injection) {
	x.forwardFor(in, func(resp *http.Response) error {
		defer x.recordReply(resp)

		w := x.wrapWatch(resp)
		if w == nil {
			in.miss(x.request, "the API server refused the watch with "+resp.Status)
			return nil
		}
		if err := w.expire(in); err != nil {
			in.miss(x.request, err.Error())
			return nil
		}

		x.request.Answered = in.fault.Code
		x.fire(in)
		return nil
	})
}

// fakeSuccess has the API server compose the reply in a dry run.
func fakeSuccess(x *exchange, in *Injection) {
	if err := makeDryRun(x.r, x.request); err != nil {
		in.miss(x.request, err.Error())
		x.forward()
		return
	}

	x.forwardFor(in, func(resp *http.Response) error {
		if resp.StatusCode >= http.StatusMultipleChoices {
			in.miss(x.request, fmt.Sprintf("the API server refused %s with %s", x.request, resp.Status))
			x.recordReply(resp)
			return nil
		}

		x.fire(in)
		x.request.Answered = resp.StatusCode
		x.record()
		return nil
	})
}
