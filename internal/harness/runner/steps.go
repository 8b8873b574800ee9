package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify/history"
)

// act carries out the steps and then lets the arm come to rest.
func (t *trial) act(ctx context.Context) error {
	var last scenario.Step
	for number, step := range t.scenario.StepsOf(t.Arm) {
		err := t.withTimeout(ctx, func(ctx context.Context) error { return t.boundedStep(ctx, step) })
		if errors.Is(err, errNeverFires) {
			return context.Cause(ctx) // Unless the arm was aborted, the judge says why, with the requests that were seen.
		}
		if errors.Is(err, errDecided) {
			return t.comeToRest(ctx)
		}
		if err != nil {
			return fmt.Errorf("step %d (%s): %w", number, step, err)
		}
		t.recorder.Record(history.Entry{Step: &history.Step{Number: number, Text: t.values.Expand(step.String())}})
		last = step
	}

	for _, fault := range t.scenario.FaultsOf(t.Arm) {
		if t.withTimeout(ctx, func(ctx context.Context) error { return t.awaitFired(ctx, fault) }) != nil {
			return context.Cause(ctx)
		}
	}

	// An end state that does not come is for the judge to find, too.
	_ = t.withTimeout(ctx, func(ctx context.Context) error { return t.awaitUnlessDecided(ctx, t.scenario.Arms[t.Arm].End...) })

	if last.Await == nil {
		if err := t.withTimeout(ctx, t.awaitReactions); err != nil {
			return err
		}
	}
	return t.comeToRest(ctx)
}

// withTimeout bounds a wait by the scenario's timeout.
func (t *trial) withTimeout(ctx context.Context, wait func(context.Context) error) error {
	timeout := t.scenario.WaitLimit()
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after the scenario's timeout of %s", timeout))
	defer cancel()
	return wait(ctx)
}

// boundedStep takes a wait that outlasts the step's own bound as done.
func (t *trial) boundedStep(ctx context.Context, step scenario.Step) error {
	if step.AtMost == 0 {
		return t.step(ctx, step)
	}

	bounded, cancel := context.WithTimeout(ctx, time.Duration(step.AtMost))
	defer cancel()
	err := t.step(bounded, step)

	ranOut := bounded.Err() != nil && ctx.Err() == nil
	if ranOut && !errors.Is(err, errNeverFires) {
		return nil
	}
	return err
}

func (t *trial) step(ctx context.Context, step scenario.Step) error {
	switch {
	case step.Start != "":
		return t.actors[step.Start].Start(ctx)
	case step.Inject != "":
		return t.inject(ctx, step.Inject)
	case step.Release != "":
		return t.release(ctx, step.Release)
	case step.Apply != nil, step.ApplyFile != "":
		return t.applyAll(ctx, step)
	case step.Patch != nil:
		_, err := t.patch(ctx, *step.Patch)
		return err
	case step.Delete != nil:
		_, err := t.delete(ctx, *step.Delete)
		return err
	case step.Finish != "":
		return t.finish(ctx, step.Finish)
	case step.Await.Settled:
		_, err := t.settle(ctx)
		return err
	case step.Await.Fired != "":
		return t.awaitFired(ctx, step.Await.Fired)
	case step.Await.Log != "":
		return t.awaitLog(ctx, step.Await.Actor, step.Await.Log)
	case step.AtMost != 0:
		return t.await(ctx, *step.Await)
	default:
		return t.awaitUnlessDecided(ctx, *step.Await)
	}
}
