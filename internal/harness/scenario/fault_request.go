package scenario

import (
	"context"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
)

// RequestFault acts on a request that an actor sends.
type RequestFault struct {
	// Request selects the request on which the fault fires.
	Request *apiproxy.Match `json:"request"`
	// After has the fault wait until the API server has accepted such a request.
	After *apiproxy.Match `json:"after,omitempty"`
	// Nth picks among the matching requests, from 1.
	Nth int `json:"nth,omitempty"`
	// Sticky fires on every later match too, until the fault is released.
	Sticky bool            `json:"sticky,omitempty"`
	Do     apiproxy.Action `json:"do"`
	// Code is the status code of the action answer.
	Code int `json:"code,omitempty"`
	// Target is the actor to kill or signal. The default is the sender.
	Target string `json:"target,omitempty"`
	// ProcessOnly has a kill spare the target's children.
	ProcessOnly bool `json:"processOnly,omitempty"`
}

func (f *RequestFault) forProxy(name string) apiproxy.Fault {
	return apiproxy.Fault{
		Name: name, Request: *f.Request, After: f.After, Nth: f.Nth, Sticky: f.Sticky,
		Do: f.Do, Code: f.Code, Target: f.Target, ProcessOnly: f.ProcessOnly,
	}
}

// Validate implements Fault.
func (f *RequestFault) Validate(c Checker) {
	c.Add("", f.forProxy("").Validate())
	c.Actor("target", f.Target)

	c.validator.required(c.path("request.actor"), f.Request.Actor != "", "the actor that sends the request")
	c.validator.matchNames(c.path("request"), f.Request)
	c.validator.matchNames(c.path("after"), f.After)
}

// Needs implements Fault.
func (f *RequestFault) Needs() Needs { return Needs{Actors: []string{f.Request.Actor, f.Target}} }

// Changes implements Contained.
func (*RequestFault) Changes() (*Patch, *Delete) { return nil, nil }

// Inject implements Fault.
func (f *RequestFault) Inject(_ context.Context, name string, stage Stage) (Effect, error) {
	injection, err := stage.Proxy.Inject(f.forProxy(name))
	return Effect{Armed: injection}, err
}
