package scenario

import (
	"context"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
)

// KillFault kills an actor when it is injected.
type KillFault struct {
	// Kill names the actor.
	Kill string `json:"kill"`
	// ProcessOnly spares its children.
	ProcessOnly bool `json:"processOnly,omitempty"`
}

// Validate implements Fault.
func (f *KillFault) Validate(c Checker) { c.Actor("kill", f.Kill) }

// Needs implements Fault.
func (f *KillFault) Needs() Needs { return Needs{Actors: []string{f.Kill}} }

// Changes implements Contained.
func (*KillFault) Changes() (*Patch, *Delete) { return nil, nil }

// Inject implements Fault.
func (f *KillFault) Inject(_ context.Context, _ string, stage Stage) (Effect, error) {
	send, err := stage.FindProcess(f.Kill)
	if err != nil {
		return Effect{}, err
	}

	signal := apiproxy.KillTree
	if f.ProcessOnly {
		signal = apiproxy.KillProcess
	}
	return Effect{Action: "kill", Target: f.Kill, Strike: func() { send(signal) }}, nil
}
