package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// ageTick is how often a condition on time is looked at.
const ageTick = 20 * time.Millisecond

var errNeverFires = errors.New("the fault will not fire")

// await waits until each condition has held at some moment since the last step.
func (t *trial) await(ctx context.Context, conditions ...scenario.Condition) error {
	h, _ := t.recorder.Snapshot()
	since := scenario.LastStep(h)
	for _, c := range conditions {
		var tick <-chan time.Time
		if c.Age != 0 || c.Quiet != 0 {
			tick = time.Tick(ageTick)
		}
		for tracker := c.Track(); ; {
			now := t.recorder.Now()
			h, changed := t.recorder.Snapshot()
			if tracker.Reached(h, since, max(now, h.Length())) {
				break
			}
			select {
			case <-changed:
			case <-tick:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	return nil
}

// matching returns the recorded objects that match c now.
func (t *trial) matching(c scenario.Condition) []*history.Object {
	h, _ := t.recorder.Snapshot()
	tracker := c.Track()
	tracker.Reached(h, h.Length(), h.Length())
	return tracker.Objects()
}

// awaitFired gives up early when the actor that should send the request has exited.
func (t *trial) awaitFired(ctx context.Context, name string) error {
	injection := t.armed[name]
	for {
		h, changed := t.recorder.Snapshot()
		switch {
		case h.Fired(name) && injection != nil:
			<-injection.Fired()
			return nil
		case h.Fired(name):
			return nil
		case injection == nil:
			return errNeverFires
		}
		if sender := t.actors[t.scenario.Faults[name].Request.Actor]; sender != nil && !sender.Running() {
			if h, _ := t.recorder.Snapshot(); !h.Fired(name) {
				return errNeverFires
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return errNeverFires
		}
	}
}

func (t *trial) awaitLog(ctx context.Context, actor, text string) error {
	log := t.actors[actor].Log()
	err := kube.Until(ctx, func(context.Context) error {
		if output, _ := os.ReadFile(log); !bytes.Contains(output, []byte(t.values.Expand(text))) {
			return errors.New("it has not printed that")
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("%w. Its last output:\n%s", err, proc.Tail(log))
	}
	return nil
}

// conclude ends the history at a moment when it is settled.
func (t *trial) conclude(ctx context.Context) error {
	for {
		judged, err := t.settle(ctx)
		if err := cmp.Or(err, context.Cause(ctx), t.recorder.Err()); err != nil || t.recorder.EndAt(judged) {
			return err
		}
	}
}

// settle waits until no invariant has a deadline running, by a history that has caught up with the API server. It
// returns the number of entries that it judged.
func (t *trial) settle(ctx context.Context) (int, error) {
	for synced := false; ; {
		h, changed := t.recorder.Snapshot()
		now, judged := t.recorder.Now(), len(h.Entries)
		h.Entries = append(slices.Clip(h.Entries), history.Entry{At: now})
		open := verify.Judge(h, t.scenario.Options(t.Arm)).Open
		if open == 0 && synced {
			return judged, nil
		}
		if synced = open == 0; synced {
			if err := t.watcher.Sync(ctx); err != nil {
				return 0, err
			}
			continue
		}
		select {
		case <-changed:
		case <-time.After(open - now):
		case <-ctx.Done():
			return 0, fmt.Errorf("the arm does not come to rest: %w", context.Cause(ctx))
		}
	}
}
