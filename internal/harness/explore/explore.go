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
	"slices"
	"time"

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
	Out    string
	Faults []Fault
	Shard  Shard
	// Budget, Quiet and SLO may be zero, for no limit and for what the clean runs suggest.
	Budget, Quiet, SLO time.Duration
	IgnoreFields       []string
	// Replay gives the command that runs a scenario file with the same cluster and programs.
	Replay func(file string) []string
	// Say is told of each stage, and Done of each verdict, one at a time.
	Say  func(string)
	Done func(p Plan, done, total int)
}

type explorer struct {
	Options
	subject *Subject
	runner  *runner.Runner
	reach   *reach
	// stop ends all runs, for a cause after which none can be trusted.
	stop context.CancelCauseFunc
}

var (
	errBudget   = errors.New("the budget ran out")
	errNoWrites = errors.New("the clean runs have no write in common, so there is nothing to explore. " +
		"Give a controller its work with --apply or a scenario; if it is slow to act, raise --quiet")
	errNoPlans = errors.New("frozen-watch needs a controller that watches what it writes, and there is none: " +
		"choose other --faults")
)

// Run explores the subject, fills in the result and saves it. An error means that no plan could be judged, or that the
// cluster broke. The result then has the verdicts from before that, and the other plans are skipped.
func Run(ctx context.Context, s *Subject, result *Result, opts Options) error {
	began := time.Now()
	x := &explorer{Options: opts, subject: s, reach: newReach(s)}
	err := x.explore(ctx, result)

	result.Took = scenario.Duration(time.Since(began).Round(time.Millisecond))
	result.Reason = ""
	if cause := cmp.Or(err, context.Cause(ctx)); cause != nil {
		result.Reason = redact.Text(cause.Error())
	}

	// The result is saved whatever went wrong.
	return errors.Join(err, result.Save(opts.Out))
}

func (x *explorer) explore(ctx context.Context, result *Result) error {
	ctx, x.stop = context.WithCancelCause(ctx)
	defer x.stop(nil)
	if x.Budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, x.Budget, errBudget)
		defer cancel()
	}

	x.Runner.Observe = x.reach.observe
	var err error
	if x.runner, err = runner.New(x.Runner); err != nil {
		return err
	}

	for _, note := range x.subject.idle {
		x.Say(note)
	}
	clean, err := x.runClean(ctx, result)
	if err != nil {
		return err
	}

	m := learn(x.subject, clean, x.IgnoreFields)
	m.setTimes(x.subject, x.Quiet, x.SLO)
	result.describe(m)
	if len(m.writes) == 0 {
		return errNoWrites
	}

	plans := m.plans(x.Faults)
	result.Total = len(plans)
	if len(plans) == 0 {
		return errNoPlans
	}

	plans = slices.DeleteFunc(plans, func(p plan) bool { return !x.Shard.has(p.name) })
	x.Say(fmt.Sprintf("stable writes: %d, plans: %d; a run is done after %s of quiet, and the SLO is %s",
		len(m.writes), len(plans), m.quiet, m.slo))
	result.Plans = x.sweep(ctx, m, plans)

	if err := result.group(x.Out); err != nil {
		return err
	}
	return x.runner.Broken()
}

// run runs one arm of a scenario once. If the cluster has broken, it stops the exploration and returns the cause.
func (x *explorer) run(ctx context.Context, parent string, s *scenario.Scenario, arm string) (*rundir.Run, *history.History, error) {
	parent = filepath.Join(x.Out, parent)
	command := x.Replay(filepath.Join(parent, s.Name, rundir.ScenarioFile))
	run, err := rundir.Create(parent, s.WithArms(arm), rundir.Result{Command: command})
	if err != nil {
		return nil, nil, err
	}

	if err := x.runner.RunAll(ctx, 1, run); err != nil {
		return nil, nil, err
	}
	if err := x.runner.Broken(); err != nil {
		x.stop(err)
		return nil, nil, err
	}

	h, err := run.History(arm, 1)
	if reason := run.Result.Arms[0].Reason; err != nil && reason != "" {
		return nil, nil, errors.New(reason) // It never started.
	}
	return run, h, err
}
