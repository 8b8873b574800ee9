// Package explore finds the races in a program that it knows nothing about. It learns the program's writes from clean
// runs, writes a scenario for each fault at each write, has the runner run them, and judges each by the invariants
// and by comparing its end state with the clean runs'.
package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/runner"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Options configures an exploration.
type Options struct {
	// Runner's hook Observe is the explorer's own.
	Runner runner.Options
	// Out is the directory that Create prepared.
	Out string
	// Faults is nil for all that apply. Pairs adds a second of them at each write that only a recovery makes.
	Faults []Fault
	Pairs  bool
	Shard  Shard
	// Budget, Quiet and SLO may be zero, for no limit and for what the clean runs suggest.
	Budget, Quiet, SLO time.Duration
	IgnoreFields       []string
	// Replay gives the command that runs a scenario file with the same cluster and programs.
	Replay func(file string) []string
	// Say is told of each stage and each finding, and may be called concurrently. Done is told of each verdict, one at
	// a time.
	Say  func(string)
	Done func(p Plan, done, total int)

	// ownsCluster is set if nothing else runs on the cluster.
	ownsCluster bool
}

type explorer struct {
	Options
	runner *runner.Runner
	// observers holds a func(history.Entry) for each *rundir.Run that is under way.
	observers sync.Map
	// stop ends all runs, for a cause after which none can be trusted.
	stop context.CancelCauseFunc
}

var (
	errBudget   = errors.New("the budget ran out")
	errNoWrites = errors.New("the clean runs have no write in common, so there is nothing to explore. " +
		"Give a controller its work with --apply or a scenario; if it is slow to act, raise --quiet")
	errNoPlans = errors.New("none of the chosen faults applies to this subject: choose other --faults")
)

// skipError is the reason why the cluster or the chosen programs cannot run a scenario.
type skipError struct{ error }

// Run explores the subjects, fills in the result and saves it. An error means that no plan could be judged, or that the
// cluster broke. The result then has the verdicts from before that, and the other plans are skipped.
func Run(ctx context.Context, subjects []*Subject, result *Result, opts Options) error {
	began := time.Now()
	x := &explorer{Options: opts}
	if x.Faults == nil {
		x.Faults = subjects[0].defaultFaults()
	}

	result.Reason, result.Shard = "", x.Shard.String()
	err := x.explore(ctx, subjects, result)

	result.Took = scenario.Duration(time.Since(began).Round(time.Millisecond))
	if cause := cmp.Or(err, context.Cause(ctx)); cause != nil {
		result.Reason = redact.Text(cause.Error())
	}

	// The result is saved whatever went wrong.
	return errors.Join(err, result.Save(opts.Out))
}

func (x *explorer) explore(ctx context.Context, subjects []*Subject, result *Result) error {
	ctx, x.stop = context.WithCancelCause(ctx)
	defer x.stop(nil)

	budget := ctx
	if x.Budget > 0 {
		var cancel context.CancelFunc
		budget, cancel = context.WithTimeoutCause(ctx, x.Budget, errBudget)
		defer cancel()
	}

	if err := x.startRunner(ctx, subjects); err != nil {
		return err
	}
	models, err := x.learnAll(budget, subjects, result)
	if err != nil {
		return err
	}

	plans := planAll(models, x.Faults)
	result.Total = len(plans)
	if len(plans) == 0 {
		return errNoPlans
	}

	plans = slices.DeleteFunc(plans, func(p plan) bool { return !x.Shard.has(p.name) })
	x.Say(fmt.Sprintf("stable writes: %d, plans: %d; a run is done after %s of quiet, and the SLO is %s",
		len(result.Writes), len(plans), result.Quiet, result.SLO))

	s := newSweep(x)
	pairs := s.tryAll(ctx, budget, plans, result)
	if len(pairs) > 0 {
		x.Say(fmt.Sprintf("pairs of faults: %d", len(pairs)))
		result.Total += len(pairs)
		s.tryAll(ctx, budget, withUniqueNames(pairs), result)
	}
	return x.runner.Broken()
}

func (x *explorer) startRunner(ctx context.Context, subjects []*Subject) (err error) {
	x.Runner.Observe = func(id runner.TrialID, e history.Entry) {
		if observe, ok := x.observers.Load(id.Run); ok {
			observe.(func(history.Entry))(e)
		}
	}
	if x.runner, err = runner.New(x.Runner); err != nil {
		return err
	}

	if !x.ownsCluster {
		return nil
	}
	return x.runner.PrepareDeletions(ctx, scenariosOf(subjects)...)
}

// learnAll returns a model of each subject that can be explored. It fails if there is none.
func (x *explorer) learnAll(ctx context.Context, subjects []*Subject, result *Result) ([]*model, error) {
	for _, note := range subjects[0].idle {
		x.Say(note)
	}

	learnt, errs := make([]*model, len(subjects)), make([]error, len(subjects))

	// Clean runs that crowd each other would show long pauses, and each plan would then wait for a long quiet.
	var all errgroup.Group
	all.SetLimit(runtime.NumCPU())
	for i, s := range subjects {
		all.Go(func() error {
			learnt[i], errs[i] = x.learn(ctx, s)
			return nil
		})
	}
	_ = all.Wait() // One workload's error stops no other.

	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errBudget):
		return nil, fmt.Errorf("%w during the clean runs: raise --budget", errBudget)
	case cause != nil:
		return nil, cause
	}

	var models []*model
	for i, s := range subjects {
		result.noteWorkload(s, errs[i])
		if errs[i] == nil {
			models = append(models, learnt[i])
			result.describe(learnt[i])
		}
	}
	if len(models) == 0 {
		return nil, errs[0]
	}
	return models, nil
}

func (x *explorer) learn(ctx context.Context, s *Subject) (*model, error) {
	runs, clean, err := x.runClean(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}

	m := learn(s, clean, x.IgnoreFields)
	m.setTimes(x.Quiet, x.SLO)
	m.environment = runs[0].Result.Environment
	if len(m.writes) == 0 {
		return nil, errNoWrites
	}
	return m, nil
}

// run runs a scenario that has one arm, once, and tells observe of each entry. If the cluster has broken, it stops the
// exploration and returns the cause.
func (x *explorer) run(
	ctx context.Context, parent string, s *scenario.Scenario, observe func(history.Entry),
) (*rundir.Run, *history.History, error) {
	parent = filepath.Join(x.Out, parent)
	command := x.Replay(filepath.Join(parent, s.Name, rundir.ScenarioFile))
	run, err := rundir.Create(parent, s, rundir.Result{Command: command})
	if err != nil {
		return nil, nil, err
	}

	x.observers.Store(run, observe)
	defer x.observers.Delete(run)

	if err := x.runner.RunAll(ctx, 1, run); err != nil {
		return nil, nil, err
	}
	if err := x.runner.Broken(); err != nil {
		x.stop(err)
		return nil, nil, err
	}

	arm := run.Result.Arms[0]
	if arm.Verdict == rundir.Skipped {
		return nil, nil, skipError{errors.New(arm.Reason)}
	}

	h, err := run.History(arm.Name, 1)
	if err != nil && arm.Reason != "" {
		return nil, nil, errors.New(arm.Reason) // It never started.
	}
	return run, h, err
}
