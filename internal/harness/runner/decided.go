package runner

import (
	"context"
	"errors"
	"time"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

// decisionInterval is how often a wait that has outlasted the SLO looks for a verdict.
const decisionInterval = time.Second

var errDecided = errors.New("the arm has a violation that it does not expect")

// awaitUnlessDecided is await, but gives up with errDecided once the arm is certain to fail. A program that has gone
// wrong often never does what the scenario waits for, and the timeout is minutes. The conditions still get the SLO,
// so that timing does not decide whether a missed end state is among the violations.
func (t *trial) awaitUnlessDecided(ctx context.Context, conditions ...scenario.Condition) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	go func() {
		for pause := t.scenario.LongestSLO(); ; pause = decisionInterval {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}

			// The time in which a program loads is excused, but only its first request puts that into the history.
			if t.loading() != nil {
				continue
			}

			t.stalls.check()
			h, _ := t.recorder.Snapshot()
			if t.scenario.Decided(t.Arm, t.judgeUntil(h, t.recorder.Now())) {
				cancel(errDecided)
			}
		}
	}()
	return t.await(ctx, conditions...)
}
