package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sparkgap/sparkgap/internal/harness/runner"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

const (
	// firstQuiet ends a clean run, from which the quiet of the plans is then learnt.
	firstQuiet = 2 * time.Second
	// jvmQuiet takes its place where a child JVM starts in the middle of a run, unseen.
	jvmQuiet = 15 * time.Second
	// cleanSLO is generous, since a clean run waits only for what is really late.
	cleanSLO = 20 * time.Second
)

// runClean returns the histories of the clean runs. The first runs alone until all its programs have reached the
// proxy, so that a command which talks to some other cluster is run only once.
func (x *explorer) runClean(ctx context.Context, result *Result) ([]*history.History, error) {
	base := x.subject.base
	quiet := firstQuiet
	if x.Runner.Programs.Spark().Home != "" && slices.ContainsFunc(slices.Collect(maps.Values(base.Actors)), scenario.Actor.HasChild) {
		quiet = jvmQuiet
	}
	// Where steps race with a program, two runs agree by chance too often.
	clean := make([]*history.History, min(3, len(base.Steps)+1))
	x.Say(fmt.Sprintf("learning from %d clean runs", len(clean)))
	all, ctx := errgroup.WithContext(ctx)
	for i := range clean {
		all.Go(func() error {
			if i > 0 {
				select {
				case <-x.reach.all:
				case <-ctx.Done():
					return nil // The first run says why.
				}
			}
			s, err := x.subject.clean(fmt.Sprint("clean-", i+1), cmp.Or(x.Quiet, quiet), max(x.SLO, cleanSLO, time.Duration(base.SLO)))
			if err != nil {
				return err
			}
			run, h, err := x.run(ctx, runsDir, s, scenario.ControlArm)
			if err != nil {
				return fmt.Errorf("a clean run could not be made: %w", err)
			}
			clean[i] = h
			arm := run.Result.Arms[0]
			if i == 0 {
				result.Environment = run.Result.Environment
			}
			switch silent := x.reach.silent(); {
			case arm.Verdict == verify.Violated:
				return fmt.Errorf("with no fault at all, the subject breaks %s: %s. Mend that, or pass --ignore %[1]s. The run is in %[3]s",
					arm.Violations[0].Invariant, arm.Violations[0].Message, run.Dir)
			case !arm.OK && len(silent) > 0 && strings.Contains(arm.Reason, "of quiet"):
				return neverReached(silent, run.Dir)
			case !arm.OK:
				return fmt.Errorf("a clean run failed: %s\nThe run is in %s", arm.Reason, run.Dir)
			case len(silent) > 0:
				return neverReached(silent, run.Dir)
			}
			return nil
		})
	}
	err := all.Wait()
	if err == nil && slices.Contains(clean, nil) {
		err = context.Cause(ctx)
	}
	if errors.Is(context.Cause(ctx), errBudget) {
		err = fmt.Errorf("%w during the clean runs: raise --budget", errBudget)
	}
	return clean, err
}

func neverReached(actors []string, dir string) error {
	return fmt.Errorf("the actor %s never reached the proxy, which $KUBECONFIG and {{master}} lead to. The run is in %s", strings.Join(actors, " and "), dir)
}

// reach follows which actors have yet to make a request.
type reach struct {
	mu      sync.Mutex
	waiting []string
	all     chan struct{}
}

func newReach(s *Subject) *reach { return &reach{waiting: s.actorNames(), all: make(chan struct{})} }

func (r *reach) observe(_ runner.TrialID, e history.Entry) {
	if e.Request == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.Index(r.waiting, strings.TrimSuffix(e.Request.Actor, scenario.ChildSuffix)); i >= 0 {
		if r.waiting = slices.Delete(r.waiting, i, i+1); len(r.waiting) == 0 {
			close(r.all)
		}
	}
}

func (r *reach) silent() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.waiting)
}
