package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

const (
	// reactionTime is the quiet after which the programs are taken to have reacted to an arm's last step.
	reactionTime = time.Second
	// judgingPause is how many times as long as a judgement took the next one waits. So judging takes a fixed share
	// of an arm's time, however often its history changes.
	judgingPause = 10
)

// awaitReactions is for an arm whose last step does something, with no await to say what should come of it. It waits
// for programs that are still loading, and then for quiet. Programs that never stop writing get the SLO.
func (t *trial) awaitReactions(ctx context.Context) error {
	for {
		if err := kube.Until(ctx, func(context.Context) error { return t.loading() }); err != nil {
			return err
		}

		bounded, cancel := context.WithTimeout(ctx, max(time.Duration(t.scenario.SLO), reactionTime))
		_ = t.awaitSince(bounded, scenario.Condition{Quiet: scenario.Duration(reactionTime)}, t.recorder.Now())
		cancel()

		// An operator's reaction may be a spark-submit, which is quiet while its JVM starts.
		if t.loading() == nil {
			return context.Cause(ctx)
		}
	}
}

// loading names an actor that has yet to make its first request, or returns nil.
func (t *trial) loading() error {
	for name, actor := range t.actors {
		if actor.Loading() {
			return errors.New("the actor " + name + " has not reached the proxy")
		}
	}
	return nil
}

// comeToRest ends the history at a moment when it is settled.
func (t *trial) comeToRest(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, t.scenario.WaitLimit()+2*t.scenario.LongestSLO())
	defer cancel()

	for {
		judged, err := t.settle(ctx)
		if err != nil {
			return fmt.Errorf("the arm does not come to rest: %w", err)
		}

		t.stalls.check()
		if err := errors.Join(context.Cause(ctx), t.recorder.Err()); err != nil {
			return err
		}
		if t.recorder.EndAt(judged) {
			return nil
		}
	}
}

// settle waits until no invariant has a deadline running, by a history that holds the effect of every step. It
// returns the number of entries that it judged.
func (t *trial) settle(ctx context.Context) (int, error) {
	// synced is the length of the history when it last caught up with the API server.
	synced := -1
	for {
		t.stalls.check()
		h, changed := t.recorder.Snapshot()
		now := t.recorder.Now()
		result := t.judgeUntil(h, now)
		deadline := result.Open

		switch {
		case slices.ContainsFunc(result.Violations, isStuck) && t.loading() != nil:
			// Only its first request will show how much of the time a spark-submit was loading, which is excused.
			synced = -1
			if err := kube.Until(ctx, func(context.Context) error { return t.loading() }); err != nil {
				return 0, err
			}
		case deadline > 0:
			synced = -1
			pause := judgingPause * (t.recorder.Now() - now)
			if err := awaitChange(ctx, changed, pause, deadline-now); err != nil {
				return 0, err
			}
		case synced >= 0 && !slices.ContainsFunc(h.Entries[synced:], createsObject):
			return len(h.Entries), nil
		default:
			synced = len(h.Entries)
			if err := t.catchUp(ctx); err != nil {
				return 0, err
			}
		}
	}
}

// judgeUntil counts the time that has passed since the history's last entry.
func (t *trial) judgeUntil(h *history.History, now time.Duration) verify.Result {
	untilNow := *h
	untilNow.Entries = append(slices.Clip(h.Entries), history.Entry{At: now})
	return verify.Judge(&untilNow, t.scenario.Options(t.Arm))
}

func isStuck(v verify.Violation) bool { return v.Invariant == "no-job-stuck" }

func createsObject(e history.Entry) bool {
	return e.Request != nil && e.Request.Applied() && !e.Request.Noise() && e.Request.Verb == "create"
}

// catchUp returns once the history holds the requests that were on their way, the ends of the pods that were
// finished, every change that the API server has accepted, and the removals that those changes leave to a kubelet.
func (t *trial) catchUp(ctx context.Context) error {
	if err := t.proxy.Drain(ctx); err != nil {
		return err
	}
	if err := t.awaitFinished(ctx); err != nil {
		return err
	}
	if err := t.watcher.Sync(ctx); err != nil {
		return err
	}
	return t.awaitRemovals(ctx)
}

// awaitChange returns when the history has changed, though not before the pause is over, or else at the deadline.
func awaitChange(ctx context.Context, changed <-chan struct{}, pause, untilDeadline time.Duration) error {
	deadline, pauseOver := time.After(untilDeadline), time.After(pause)

	var wake <-chan struct{}
	for {
		select {
		case <-pauseOver:
			wake = changed
		case <-wake:
			return nil
		case <-deadline:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
