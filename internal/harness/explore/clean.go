package explore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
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

// runClean returns a subject's clean runs, and their histories. The first runs alone until all its programs have
// reached the proxy, so that a command which talks to some other cluster is run only once.
func (x *explorer) runClean(ctx context.Context, s *Subject) ([]*rundir.Run, []*history.History, error) {
	count := min(maxCleanRuns, len(s.base.Steps)+1)
	runs, clean := make([]*rundir.Run, count), make([]*history.History, count)
	x.Say(s.labelled(fmt.Sprintf("learning from %d clean runs", count)))

	reached := newReach(s)
	all, groupCtx := errgroup.WithContext(ctx)
	for i := range count {
		all.Go(func() (err error) {
			if i > 0 && !reached.wait(groupCtx) {
				return nil // The first run says why.
			}

			runs[i], clean[i], err = x.runCleanOnce(groupCtx, s, i+1, reached)
			return err
		})
	}
	return runs, clean, all.Wait()
}

func (x *explorer) runCleanOnce(ctx context.Context, s *Subject, number int, reached *reach) (*rundir.Run, *history.History, error) {
	name := strings.TrimPrefix(fmt.Sprint(s.workloadName, "-clean-", number), "-")
	slo := max(x.SLO, cleanSLO, time.Duration(s.base.SLO))
	clean, err := s.clean(name, cmp.Or(x.Quiet, x.cleanQuiet(s)), slo)
	if err != nil {
		return nil, nil, err
	}

	run, h, err := x.run(ctx, runsDir, clean.WithArms(scenario.ControlArm), reached.observe)
	if err != nil {
		return nil, nil, fmt.Errorf("a clean run could not be made: %w", err)
	}
	return run, h, checkClean(run, h, reached.silent())
}

func (x *explorer) cleanQuiet(s *Subject) time.Duration {
	hasChild := slices.ContainsFunc(slices.Collect(maps.Values(s.base.Actors)), scenario.Actor.HasChild)
	if hasChild && (x.Runner.Programs.Spark().Home != "" || s.base.RunsJobs()) {
		return jvmQuiet
	}
	return firstQuiet
}

// checkClean says why nothing can be learnt from a run, or returns nil. The silent actors have made no request.
func checkClean(run *rundir.Run, h *history.History, silent []string) error {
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

func (r *reach) observe(e history.Entry) {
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
