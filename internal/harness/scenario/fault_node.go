package scenario

import (
	"context"
	"slices"

	"github.com/sparkgap/sparkgap/chaos/nodefault"
)

// NodeFault breaks the arm's own node, {{node}}.
type NodeFault struct {
	Node nodefault.Fault `json:"node"`
}

// Validate implements Fault.
func (f *NodeFault) Validate(c Checker) { c.Add("node", f.Node.Validate()) }

// Needs implements Fault.
func (f *NodeFault) Needs() Needs {
	throughTheAPI := []nodefault.Fault{nodefault.Taint, nodefault.OutOfService, nodefault.Drain}
	return Needs{Node: true, Machine: !slices.Contains(throughTheAPI, f.Node)}
}

// Changes implements Contained.
func (*NodeFault) Changes() (*Patch, *Delete) { return nil, nil }

// Inject implements Fault.
func (f *NodeFault) Inject(ctx context.Context, _ string, stage Stage) (Effect, error) {
	undo, err := f.Node.Inject(ctx, stage.Client, stage.Node, stage.Namespace)
	return Effect{Action: string(f.Node), Target: stage.Node.Name(), Undo: undo}, err
}
