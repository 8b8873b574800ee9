package scenario

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/clusters"
)

// FaultKinds has a row for each kind of fault. It changes only before a command starts.
var FaultKinds = []FaultKind{
	{Key: "request", New: func() Fault { return &RequestFault{} }},
	{Key: "node", New: func() Fault { return &NodeFault{} }},
	{Key: "chaosMesh", New: func() Fault { return &ChaosMeshFault{} }},
	{Key: "kill", New: func() Fault { return &KillFault{} }},
	{Key: "patch", New: func() Fault { return &PatchFault{} }},
	{Key: "delete", New: func() Fault { return &DeleteFault{} }},
}

// FaultKind is a kind of fault, as a file names it.
type FaultKind struct {
	// Key is the key by which a fault is of this kind.
	Key string
	// New returns a pointer to a struct. Its json tags are the keys that such a fault may have, Key among them.
	New func() Fault
}

// Fault is something that goes wrong.
type Fault interface {
	// Validate reports the fault's mistakes.
	Validate(Checker)
	Needs() Needs
	// Inject carries the fault out, or arms it. It is an error if the fault cannot take hold.
	Inject(ctx context.Context, name string, stage Stage) (Effect, error)
}

// Contained is a Fault that runs no program, reads no file and reaches no host. Any other fault in a bundle needs
// the user's consent.
type Contained interface {
	Fault
	// Changes returns what the fault does to objects, which may need consent as a step's would. Either may be nil.
	Changes() (*Patch, *Delete)
}

// Needs says what a fault asks of its arm and its cluster. A cluster that lacks it skips the scenario.
type Needs struct {
	// Actors are those that the fault acts on, which the arm must use.
	Actors []string
	// Node gives the arm a node of its own. Machine says that the API alone cannot do this to it.
	Node, Machine bool
	// API is a kind that the cluster must serve, and WithoutAPI the reason to skip where it does not.
	API        schema.GroupKind
	WithoutAPI string
}

// Effect is what injecting a fault has done.
type Effect struct {
	// Action and Target word the fault in the history and in reports, as in "stop" and "node-2".
	Action, Target string
	// Strike, if set, is called once the fault is in the history, so that what follows has its explanation.
	Strike func()
	// Undo, if set, ends the fault when it is released.
	Undo clusters.Undo
	// Armed is set in place of all that by a fault that the proxy fires and records later.
	Armed *apiproxy.Injection
}

// Stage is the arm in which a fault is injected.
type Stage struct {
	Namespace string
	Values    Values
	// Config and Client have the harness's own rights.
	Config *rest.Config
	Client kubernetes.Interface
	Proxy  *apiproxy.Proxy
	// Node is nil unless one of the arm's faults needs it.
	Node clusters.Node

	// FindProcess returns the way to signal an actor or its spark-submit, or an error if that is not running.
	FindProcess func(actor string) (func(apiproxy.Signal), error)
	// Patch and Delete do what the steps do, and return the number of objects that they reached.
	Patch  func(context.Context, Patch) (int, error)
	Delete func(context.Context, Delete) (int, error)
	// Record has the history follow the objects of one more kind.
	Record func(context.Context, schema.GroupKind) error
}

// Checker takes the mistakes in one fault. A key is a path inside the fault, such as request.actor, or "" for all
// of it.
type Checker struct {
	validator validator
	at        string
}

func (c Checker) path(key string) string {
	if key == "" {
		return c.at
	}
	return join(c.at, key)
}

// Add takes each line of err, which may be nil, as a mistake.
func (c Checker) Add(key string, err error) { c.validator.add(c.path(key), err) }

// Actor checks that a name, unless it is empty, is that of an actor, of its spark-submit or of its executor.
func (c Checker) Actor(key, name string) {
	c.validator.optional(c.path(key), name, "actor", c.validator.targets())
}
