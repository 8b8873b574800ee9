package apiproxy

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
)

// Fault says what to do to which request.
type Fault struct {
	Name    string
	Request Match
	// After, if set, has the fault wait until the API server has accepted such a request.
	After *Match
	// Nth picks among the matches, from 1. The default is the first. An action on watches counts only those that the
	// API server accepted, starting with the ones that are open, oldest first.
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
	errs := []error{suggest.Check("action", f.Do, allActions()), f.Request.Validate()}
	if f.After != nil {
		errs = append(errs, f.After.Validate())
	}

	if f.Nth < 0 {
		errs = append(errs, errors.New("nth counts from 1"))
	}

	if f.Do == Answer && (f.Code < 400 || f.Code > 599) {
		errs = append(errs, errors.New("answer needs a code from 400 to 599"))
	}
	if f.Do != Answer && f.Code != 0 {
		errs = append(errs, errors.New("code goes only with the action answer"))
	}

	if f.Do.onWatches() && f.Request.Verb != "watch" {
		errs = append(errs, errors.New("this action needs the verb watch"))
	}
	if !f.Do.signals() && (f.Target != "" || f.ProcessOnly) {
		errs = append(errs, errors.New("target and processOnly go only with a kill or sigterm"))
	}

	return errors.Join(errs...)
}

func allActions() []Action {
	actions := slices.Collect(maps.Keys(requestActions))
	actions = slices.AppendSeq(actions, maps.Keys(watchActions))
	slices.Sort(actions)
	return actions
}

// target names the actor that the fault is aimed at. It is empty if the fault takes the request of any actor.
func (f Fault) target() string { return cmp.Or(f.Target, f.Request.Actor) }

// signal returns the signal that the fault sends, if its action sends one.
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
