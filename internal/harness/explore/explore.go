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
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/runner"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// maxInFlight bounds the plans that have a run directory and wait for the runner.
const maxInFlight = 64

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
}

var errBudget = errors.New("the budget ran out")

// Run explores the subject, fills in the result and saves it. An error means that no plan could be judged.
func Run(ctx context.Context, s *Subject, result *Result, opts Options) error {
	began := time.Now()
	x := &explorer{Options: opts, subject: s, reach: newReach(s)}
	err := x.explore(ctx, result)
	result.Took, result.Reason = scenario.Duration(time.Since(began).Round(time.Millisecond)), ""
	if cause := cmp.Or(err, context.Cause(ctx)); cause != nil {
		result.Reason = redact.Text(cause.Error())
	}
	return errors.Join(err, result.Save(opts.Out))
}

func (x *explorer) explore(ctx context.Context, result *Result) (err error) {
	if x.Budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, x.Budget, errBudget)
		defer cancel()
	}
	x.Runner.Observe = x.reach.observe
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
	result.Quiet, result.SLO, result.Unstable = scenario.Duration(m.quiet), scenario.Duration(m.slo), m.unstable
	for _, w := range m.writes {
		result.Writes = append(result.Writes, w.String())
	}
	plans := m.plans(x.Faults)
	switch result.Total = len(plans); {
	case len(m.writes) == 0:
		return errors.New("the clean runs have no write in common, so there is nothing to explore. Give a controller its work with --apply or a scenario; if it is slow to act, raise --quiet")
	case len(plans) == 0:
		return errors.New("frozen-watch needs a controller that watches what it writes, and there is none: choose other --faults")
	}
	plans = slices.DeleteFunc(plans, func(p plan) bool { return !x.Shard.has(p.name) })
	x.Say(fmt.Sprintf("stable writes: %d, plans: %d; a run is done after %s of quiet, and the SLO is %s", len(m.writes), len(plans), m.quiet, m.slo))
	result.Plans = x.sweep(ctx, m, plans)
	return result.group(x.Out)
}

func (x *explorer) sweep(ctx context.Context, m *model, plans []plan) []Plan {
	verdicts := make([]Plan, len(plans))
	var all errgroup.Group
	all.SetLimit(max(maxInFlight, x.Runner.Parallel))
	var mu sync.Mutex
	done := 0
	for i, p := range plans {
		all.Go(func() error {
			v := Plan{Name: p.name, Write: p.write.String(), Fault: p.kind, Violations: []verify.Violation{}}
			if err := x.try(ctx, m, p, &v); err != nil {
				v.Verdict, v.Reason = verify.Inconclusive, redact.Text(err.Error())
			}
			if v.Verdict == verify.Inconclusive && ctx.Err() != nil && len(v.Violations) == 0 {
				v.Verdict, v.Reason = Skipped, context.Cause(ctx).Error()
			}
			mu.Lock()
			defer mu.Unlock()
			verdicts[i], done = v, done+1
			x.Done(v, done, len(plans))
			return nil
		})
	}
	_ = all.Wait()
	return verdicts
}

// try runs a plan. It confirms a violation by running the very scenario that it would hand over.
func (x *explorer) try(ctx context.Context, m *model, p plan, v *Plan) error {
	var end scenario.Conditions
	if m.expectsEnd(p) {
		end = m.end.conditions()
	}
	s, err := x.subject.script(m, p, end, nil)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	v.Run = filepath.Join(runsDir, p.name)
	run, h, err := x.run(ctx, runsDir, s, scenario.FaultArm)
	if err != nil {
		return err
	}
	arm := run.Result.Arms[0]
	o := m.judge(p, h, verify.Result{Verdict: arm.Verdict, Violations: arm.Violations, Reason: arm.Reason})
	v.Verdict, v.Reason, v.Violations, v.cause = o.Verdict, o.Reason, append(v.Violations, o.Violations...), o.cause
	if o.Verdict != verify.Violated {
		return nil
	}
	if v.replay, err = x.subject.script(m, p, o.end, scenario.Violated(o.Violations)); err != nil {
		return err
	}
	if run, _, err = x.run(ctx, replaysDir, v.replay, scenario.FaultArm); err == nil && !run.Result.OK {
		reason, _, _ := strings.Cut(run.Result.Arms[0].Reason, ". ")
		err = errors.New(reason)
	}
	if err != nil {
		return fmt.Errorf("a second run did not confirm the violation: %w", err)
	}
	return nil
}

// run runs one arm of a scenario once.
func (x *explorer) run(ctx context.Context, parent string, s *scenario.Scenario, arm string) (*rundir.Run, *history.History, error) {
	parent = filepath.Join(x.Out, parent)
	run, err := rundir.Create(parent, s.WithArms(arm), rundir.Result{Command: x.Replay(filepath.Join(parent, s.Name, rundir.ScenarioFile))})
	if err == nil {
		err = x.runner.RunAll(ctx, 1, run)
	}
	if err != nil {
		return nil, nil, err
	}
	h, err := run.History(arm, 1)
	if reason := run.Result.Arms[0].Reason; err != nil && reason != "" {
		err = errors.New(reason) // It never started.
	}
	return run, h, err
}
