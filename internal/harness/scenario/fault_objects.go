package scenario

import (
	"context"
	"fmt"
)

// PatchFault does what the step patch does, as a fault. It is not undone.
type PatchFault struct {
	Patch *Patch `json:"patch"`
}

// Validate implements Fault.
func (f *PatchFault) Validate(c Checker) { c.validator.patch(c.path("patch"), f.Patch) }

// Needs implements Fault.
func (*PatchFault) Needs() Needs { return Needs{} }

// Changes implements Contained.
func (f *PatchFault) Changes() (*Patch, *Delete) { return f.Patch, nil }

// Inject implements Fault.
func (f *PatchFault) Inject(ctx context.Context, _ string, stage Stage) (Effect, error) {
	reached, err := stage.Patch(ctx, *f.Patch)
	if err == nil && reached == 0 {
		err = goneAlready(f.Patch.Kind)
	}
	return Effect{Action: "patch", Target: f.Patch.Kind}, err
}

// DeleteFault does what the step delete does, as a fault. It is not undone.
type DeleteFault struct {
	Delete *Delete `json:"delete"`
}

// Validate implements Fault.
func (f *DeleteFault) Validate(c Checker) { c.validator.delete(c.path("delete"), f.Delete) }

// Needs implements Fault.
func (*DeleteFault) Needs() Needs { return Needs{} }

// Changes implements Contained.
func (f *DeleteFault) Changes() (*Patch, *Delete) { return nil, f.Delete }

// Inject implements Fault.
func (f *DeleteFault) Inject(ctx context.Context, _ string, stage Stage) (Effect, error) {
	reached, err := stage.Delete(ctx, *f.Delete)
	if err == nil && reached == 0 {
		err = goneAlready(f.Delete.Kind)
	}
	return Effect{Action: "delete", Target: f.Delete.Kind}, err
}

func goneAlready(kind string) error {
	return fmt.Errorf("the %s was gone before the fault reached it", kind)
}
