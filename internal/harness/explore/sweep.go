package explore

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/verify"
)

// maxInFlight bounds the plans that have a run directory and wait for the runner.
const maxInFlight = 64

// sweep returns a verdict for each plan, in their order.
func (x *explorer) sweep(ctx context.Context, m *model, plans []plan) []Plan {
	var (
		verdicts = make([]Plan, len(plans))
		all      errgroup.Group
		mu       sync.Mutex
		done     int
	)
	all.SetLimit(max(maxInFlight, x.Runner.Parallel))

	for i, p := range plans {
		all.Go(func() error {
			verdicts[i] = x.verdictOn(ctx, m, p)

			mu.Lock()
			defer mu.Unlock()
			done++
			x.Done(verdicts[i], done, len(plans))
			return nil
		})
	}

	_ = all.Wait() // A plan's error is in its verdict.
	return verdicts
}

func (x *explorer) verdictOn(ctx context.Context, m *model, p plan) Plan {
	v := Plan{Name: p.name, Write: p.write.String(), Fault: p.kind, Violations: []verify.Violation{}}
	if err := x.try(ctx, m, p, &v); err != nil {
		v.Verdict, v.Reason = verify.Inconclusive, redact.Text(err.Error())
	}

	cutOff := v.Verdict == verify.Inconclusive && ctx.Err() != nil
	if cutOff && len(v.Violations) == 0 {
		v.Verdict, v.Reason = Skipped, redact.Text(context.Cause(ctx).Error())
	}
	return v
}

// try runs a plan and fills in its verdict.
func (x *explorer) try(ctx context.Context, m *model, p plan, v *Plan) error {
	if err := ctx.Err(); err != nil {
		return err
	}

	var end scenario.Conditions
	if m.expectsEnd(p) {
		end = m.end.conditions()
	}
	s, err := x.subject.script(m, p, end, nil)
	if err != nil {
		return err
	}

	v.Run = filepath.Join(runsDir, p.name)
	run, h, err := x.run(ctx, runsDir, s, scenario.FaultArm)
	if err != nil {
		return err
	}
	if arm := run.Result.Arms[0]; arm.Verdict == verify.Inconclusive {
		return errors.New(arm.Reason)
	}

	o := m.judge(p, h, s.Judge(scenario.FaultArm, h).Result)
	v.Verdict, v.Reason, v.cause = o.Verdict, o.Reason, o.cause
	v.Violations = append(v.Violations, o.Violations...)
	if o.Verdict != verify.Violated {
		return nil
	}

	v.replay, err = x.subject.script(m, p, o.end, scenario.Violated(o.Violations))
	if err != nil {
		return err
	}
	if err := x.confirm(ctx, v.replay); err != nil {
		return fmt.Errorf("a second run did not confirm the violation: %w", err)
	}
	return nil
}

// confirm runs the very scenario that a finding would hand over.
func (x *explorer) confirm(ctx context.Context, replay *scenario.Scenario) error {
	run, _, err := x.run(ctx, replaysDir, replay, scenario.FaultArm)
	if err != nil {
		return err
	}

	switch arm := run.Result.Arms[0]; {
	case arm.OK:
		return nil
	case arm.Verdict == verify.Inconclusive:
		return errors.New(arm.Reason)
	case arm.Verdict == verify.Pass:
		return errors.New("it passed")
	default:
		return fmt.Errorf("it violated %s, and not %s", scenario.Violated(arm.Violations), arm.Expected)
	}
}
