package scenario

import (
	"fmt"
	"strings"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
)

// OwnerKind is the kind under which conditions see the states that owners outside Kubernetes publish.
const OwnerKind = "Owner"

// maxQuotedCEL is the length of the longest expression that a message repeats.
const maxQuotedCEL = 200

// Condition is something to wait for. It has one of Kind, Fired, Exited, Request, Quiet, Log and Settled.
type Condition struct {
	// Kind selects objects in the arm's namespace. The fields down to Gone go with it.
	Kind string `json:"kind,omitempty"`
	// Name may have wildcards.
	Name string `json:"name,omitempty"`
	// CEL is an expression over the object, which is called self. A field that is absent makes it false.
	CEL string `json:"cel,omitempty"`
	// Age is how long the object must have existed.
	Age Duration `json:"age,omitempty"`
	// Count is the exact number of such objects. The default is at least one.
	Count *int `json:"count,omitempty"`
	// Gone holds when there was such an object and there is none now.
	Gone bool `json:"gone,omitempty"`

	// Fired names a fault.
	Fired string `json:"fired,omitempty"`
	// Exited names an actor.
	Exited string `json:"exited,omitempty"`
	// Request holds once the API server has answered such a request, since the last start of the actor it names.
	Request *apiproxy.Match `json:"request,omitempty"`
	// Quiet holds when, for that long, no actor has written and no object has changed. Leases, events and nodes do
	// not count, and the time does not run while an actor that was started has yet to make a request.
	Quiet Duration `json:"quiet,omitempty"`
	// Log is text that Actor must have printed. Only a step can await it.
	Log   string `json:"log,omitempty"`
	Actor string `json:"actor,omitempty"`
	// Settled holds when no invariant has a deadline running. Only a step can await it.
	Settled bool `json:"settled,omitempty"`
}

// Conditions is one condition or a list of them.
type Conditions []Condition

func (c Condition) String() string {
	switch {
	case c.Fired != "":
		return "the firing of " + c.Fired
	case c.Exited != "":
		return "the exit of " + c.Exited
	case c.Request != nil:
		return "the request " + c.Request.String()
	case c.Quiet != 0:
		return c.Quiet.String() + " of quiet"
	case c.Log != "":
		return fmt.Sprintf("%q in the log of %s", c.Log, c.Actor)
	case c.Settled:
		return "the end of every running SLO"
	}

	words := []string{"a", c.Kind, c.Name}
	switch {
	case c.Gone:
		words[0] = "the removal of every"
	case c.Count != nil:
		words[0] = fmt.Sprint("exactly ", *c.Count)
	}
	if c.Age != 0 {
		words = append(words, "older than", c.Age.String())
	}
	switch {
	case len(c.CEL) > maxQuotedCEL:
		words = append(words, "as the scenario describes it")
	case c.CEL != "":
		words = append(words, "with", c.CEL)
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}
