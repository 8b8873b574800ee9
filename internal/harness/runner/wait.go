package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/verify/history"
)

// clockTick is how often a condition on time is looked at.
const clockTick = 20 * time.Millisecond

// await waits until each condition has held at some moment since the last step.
func (t *trial) await(ctx context.Context, conditions ...scenario.Condition) error {
	h, _ := t.recorder.Snapshot()
	since := scenario.LastStep(h)

	for _, c := range conditions {
		if err := t.awaitSince(ctx, c, since); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) awaitSince(ctx context.Context, c scenario.Condition, since time.Duration) error {
	var tick <-chan time.Time
	if c.Age != 0 || c.Quiet != 0 {
		tick = time.Tick(clockTick)
	}

	tracker := c.Track()
	for {
		now := t.recorder.Now()
		h, changed := t.recorder.Snapshot()
		if tracker.Reached(h, since, max(now, h.Length())) {
			return nil
		}

		select {
		case <-changed:
		case <-tick:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// matching returns the recorded objects that match c now.
func (t *trial) matching(c scenario.Condition) []*history.Object {
	h, _ := t.recorder.Snapshot()
	tracker := c.Track()
	tracker.Reached(h, h.Length(), h.Length())
	return tracker.Objects()
}

func (t *trial) awaitLog(ctx context.Context, actor, text string) error {
	log, wanted := t.actors[actor].Log(), []byte(t.values.Expand(text))

	err := kube.Until(ctx, func(context.Context) error {
		output, _ := os.ReadFile(log) // There is none before the actor's first start.
		if !bytes.Contains(output, wanted) {
			return errors.New("it has not printed that")
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("%w. Its last output:\n%s", err, proc.Tail(log))
	}
	return nil
}
