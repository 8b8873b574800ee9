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

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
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
	// maxCleanRuns is for a workload with steps. Where those race with a program, two runs agree by chance too often.
	maxCleanRuns = 3
)

// runClean returns the histories of the clean runs. The first runs alone until all its programs have reached the
// proxy, so that a command which talks to some other cluster is run only once.
func (x *explorer) runClean(ctx context.Context, result *Result) ([]*history.History, error) {
	clean := make([]*history.History, min(maxCleanRuns, len(x.subject.base.Steps)+1))
	x.Say(fmt.Sprintf("learning from %d clean runs", len(clean)))

	all, groupCtx := errgroup.WithContext(ctx)
	for i := range clean {
		all.Go(func() error {
			if i > 0 && !x.reach.wait(groupCtx) {
				return nil // The first run says why.
			}

			run, h, err := x.runCleanOnce(groupCtx, i+1)
			if err != nil {
				return err
			}

			clean[i] = h
			if i == 0 {
				result.Environment = run.Result.Environment
			}
			return x.checkClean(run, h)
		})
	}
	err := all.Wait()

	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errBudget):
		return nil, fmt.Errorf("%w during the clean runs: raise --budget", errBudget)
	case cause != nil:
		return nil, cause
	}
	return clean, err
}

func (x *explorer) runCleanOnce(ctx context.Context, number int) (*rundir.Run, *history.History, error) {
	slo := max(x.SLO, cleanSLO, time.Duration(x.subject.base.SLO))
	s, err := x.subject.clean(fmt.Sprint("clean-", number), cmp.Or(x.Quiet, x.cleanQuiet()), slo)
	if err != nil {
		return nil, nil, err
	}

	run, h, err := x.run(ctx, runsDir, s, scenario.ControlArm)
	if err != nil {
		return nil, nil, fmt.Errorf("a clean run could not be made: %w", err)
	}
	return run, h, nil
}

func (x *explorer) cleanQuiet() time.Duration {
	hasChild := slices.ContainsFunc(slices.Collect(maps.Values(x.subject.base.Actors)), scenario.Actor.HasChild)
	if hasChild && (x.Runner.Programs.Spark().Home != "" || x.subject.base.RunsJobs()) {
		return jvmQuiet
	}
	return firstQuiet
}

// checkClean says why nothing can be learnt from a run, or returns nil.
func (x *explorer) checkClean(run *rundir.Run, h *history.History) error {
	arm := run.Result.Arms[0]
	if arm.Verdict == verify.Violated {
		first := arm.Violations[0]
		if first.Invariant == scenario.SubjectFailed {
			return fmt.Errorf("a clean run failed: %s\nThe run is in %s", first.Message, run.Dir)
		}
		return fmt.Errorf("with no fault at all, the subject breaks %s: %s. Mend that, or pass --ignore %[1]s. The run is in %[3]s",
			first.Invariant, first.Message, run.Dir)
	}

	var problems []string
	silent := x.reach.silent()
	if !arm.OK {
		problems = append(problems, "a clean run failed: "+arm.Reason)
		// An actor that the run did not get as far as starting is not at fault.
		silent = slices.DeleteFunc(silent, func(actor string) bool { return !wasStarted(h, actor) })
	}
	if len(silent) > 0 {
		problems = append(problems, fmt.Sprintf("the actor %s never reached the proxy, which $KUBECONFIG and {{master}} lead to",
			strings.Join(silent, " and ")))
	}

	if len(problems) == 0 {
		return nil
	}
	return fmt.Errorf("%s\nThe run is in %s", strings.Join(problems, "\n"), run.Dir)
}

func wasStarted(h *history.History, actor string) bool {
	return slices.ContainsFunc(h.Entries, func(e history.Entry) bool { return e.Process != nil && e.Process.Actor == actor })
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

	i := slices.Index(r.waiting, strings.TrimSuffix(e.Request.Actor, scenario.ChildSuffix))
	if i < 0 {
		return
	}

	r.waiting = slices.Delete(r.waiting, i, i+1)
	if len(r.waiting) == 0 {
		close(r.all)
	}
}

// wait reports whether every actor made a request before the context ended.
func (r *reach) wait(ctx context.Context) bool {
	select {
	case <-r.all:
		return true
	case <-ctx.Done():
		return false
	}
}

func (r *reach) silent() []string {
	r.mu.Lock()
	defer r.mu.Unlock()

	return slices.Clone(r.waiting)
}
