package explore

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// sweep runs plans, and confirms what they find while the others still run.
type sweep struct {
	*explorer

	mu          sync.Mutex
	done, total int
	// crashes holds the attempt of crash-after at each row.
	crashes map[string]*attempt
	causes  map[string]*confirmation
}

// attempt is a plan, and what comes of it.
type attempt struct {
	plan    plan
	verdict Plan
	finding *Finding
	// pairs are the plans that its recovery suggests.
	pairs []plan

	// outcome is that of its first run. It is final once judged is closed.
	outcome outcome
	judged  chan struct{}
}

func newSweep(x *explorer) *sweep {
	return &sweep{explorer: x, crashes: map[string]*attempt{}, causes: map[string]*confirmation{}}
}

// tryAll adds a verdict for each plan to the result, in their order, and returns the pairs that they suggest. The end
// of the budget cuts plans off, and only that of ctx cuts off a confirmation.
func (s *sweep) tryAll(ctx, budget context.Context, plans []plan, result *Result) (pairs []plan) {
	s.total += len(plans)

	var attempts []*attempt
	for _, p := range plans {
		a := &attempt{plan: p, judged: make(chan struct{})}
		attempts = append(attempts, a)
		if p.kind == CrashAfter {
			s.crashes[p.row()] = a
		}
	}

	// Few plans wait for the runner at a time, so a confirmation never queues behind the rest of them.
	waiting := make(chan struct{}, runtime.NumCPU())
	var all sync.WaitGroup
	for _, a := range slices.SortedStableFunc(slices.Values(attempts), byTurn) {
		waiting <- struct{}{}
		started := sync.OnceFunc(func() { <-waiting })

		all.Go(func() {
			s.try(ctx, budget, a, started)
			s.tell(a.verdict)
		})
	}
	all.Wait()

	for _, a := range attempts {
		result.add(a.verdict, a.finding)
		pairs = append(pairs, a.pairs...)
	}
	return pairs
}

func byTurn(a, b *attempt) int { return cmp.Compare(a.plan.kind.turn(), b.plan.kind.turn()) }

func (s *sweep) tell(verdict Plan) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.done++
	s.Done(verdict, s.done, s.total)
}

// try gives an attempt its verdict. It calls started, perhaps more than once, when the runner has taken the plan on.
func (s *sweep) try(ctx, budget context.Context, a *attempt, started func()) {
	p, v := a.plan, &a.verdict
	*v = Plan{Name: p.name, Workload: p.model.subject.workloadName, Write: p.row(), Fault: p.kind, Violations: []verify.Violation{}}

	h, err := s.runFirst(budget, a, started)
	started()
	close(a.judged)

	if err == nil && v.Verdict == verify.Violated {
		a.finding, err = s.confirm(ctx, budget, a, h)
	}
	if err == nil {
		return
	}

	v.Verdict, v.Reason = verify.Inconclusive, redact.Text(err.Error())
	switch _, unsupported := errors.AsType[skipError](err); {
	case unsupported:
		v.Verdict = Skipped
	case budget.Err() != nil && len(v.Violations) == 0:
		v.Verdict, v.Reason = Skipped, redact.Text(context.Cause(budget).Error())
	}
}

// runFirst runs a plan and judges it. The error says why the run proves nothing.
func (s *sweep) runFirst(ctx context.Context, a *attempt, started func()) (*history.History, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	p := a.plan
	first, err := p.scenario(p.firstScript())
	if err != nil {
		return nil, err
	}

	a.verdict.Run = filepath.Join(runsDir, p.name)
	run, h, err := s.run(ctx, runsDir, first.WithArms(scenario.FaultArm), func(history.Entry) { started() })
	if err != nil {
		return nil, err
	}
	if arm := run.Result.Arms[0]; arm.Verdict == verify.Inconclusive {
		return nil, errors.New(arm.Reason)
	}

	a.outcome = p.judge(h, first.Judge(scenario.FaultArm, h).Result)
	a.verdict.Verdict, a.verdict.Reason = a.outcome.Verdict, a.outcome.Reason
	a.verdict.Violations = append(a.verdict.Violations, a.outcome.Violations...)

	// After a violation, a second fault could show little but the same.
	if s.Pairs && a.outcome.Verdict != verify.Violated {
		a.pairs = p.pairs(h, first.Steps, s.Faults)
	}
	return h, nil
}
