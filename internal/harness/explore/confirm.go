package explore

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// maxUnconfirmed is how many plans with one cause may fail to show it again, before no more of them are replayed.
const maxUnconfirmed = 3

var errNotReplayed = errors.New("the violation was not replayed, since a second run did not confirm the same in other plans")

// confirmation is the search for one replay that shows a cause again. The plans with that cause take turns.
type confirmation struct {
	mu       sync.Mutex
	finding  *Finding
	failures int
}

// confirm returns the finding that a violation belongs to. If there is none yet, it makes one by replaying the plan.
func (s *sweep) confirm(ctx, budget context.Context, a *attempt, h *history.History) (*Finding, error) {
	cause := s.causeOf(a)
	c := s.confirmationOf(cause)

	c.mu.Lock()
	defer c.mu.Unlock()

	switch {
	case c.finding != nil:
		return c.finding, nil
	case c.failures >= maxUnconfirmed, c.failures > 0 && budget.Err() != nil:
		return nil, errNotReplayed
	}

	finding, err := s.replay(ctx, a, h)
	if err != nil {
		c.failures++
		return nil, fmt.Errorf("a second run did not confirm the violation: %w", err)
	}

	finding.Cause, finding.Known = cause, knownAs(a.plan.model.subject, cause)
	c.finding = finding
	s.Say("found: " + finding.Title)
	return finding, nil
}

func (s *sweep) confirmationOf(cause string) *confirmation {
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.causes[cause] == nil {
		s.causes[cause] = &confirmation{}
	}
	return s.causes[cause]
}

// causeOf is the damage, and what it takes: a fault, a user's action or a broken node. An action while the operator is
// down takes only the fault, if the crash alone does the same. A stuck job has one cause for each state.
func (s *sweep) causeOf(a *attempt) string {
	if a.outcome.damage.stuck {
		return a.outcome.damage.key
	}

	takes := a.plan.kind.kind().family
	if crash := s.crashes[a.plan.row()]; takes == downFamily && crash != nil {
		<-crash.judged
		if crash.outcome.damage.key == a.outcome.damage.key {
			takes = crashFamily
		}
	}

	if !slices.Contains([]family{raceFamily, downFamily, nodeFamily}, takes) {
		takes = "fault"
	}
	return fmt.Sprintf("%s: %s", takes, a.outcome.damage.key)
}

// replay runs the very scenario that the finding hands over: the shortest that shows the violation again.
func (s *sweep) replay(ctx context.Context, a *attempt, h *history.History) (finding *Finding, err error) {
	title := plain.Line(redact.Text(a.outcome.damage.headline + " when " + a.plan.when()))

	for _, candidate := range a.plan.replays(a.outcome, h) {
		candidate.summary = title + "."
		if finding, err = s.replayAs(ctx, a, candidate); err == nil {
			finding.Title = title
			break
		}
	}
	return finding, err
}

func (s *sweep) replayAs(ctx context.Context, a *attempt, with script) (*Finding, error) {
	replay, err := a.plan.scenario(with)
	if err != nil {
		return nil, err
	}

	run, _, err := s.run(ctx, replaysDir, replay.WithArms(scenario.FaultArm), func(history.Entry) {})
	if err != nil {
		return nil, err
	}

	switch arm := run.Result.Arms[0]; {
	case arm.Verdict == verify.Inconclusive:
		return nil, errors.New(arm.Reason)
	case arm.Verdict == verify.Pass:
		return nil, errors.New("it passed")
	case !arm.OK:
		return nil, fmt.Errorf("it violated %s, and not %s", scenario.Violated(arm.Violations), arm.Expected)
	}

	file, err := saveFinding(s.Out, replay.Name, replay.Source)
	if err != nil {
		return nil, err
	}

	shown := slices.DeleteFunc(slices.Clone(a.outcome.Violations), func(v verify.Violation) bool {
		return !slices.Contains(with.violates, v.Invariant)
	})
	return &Finding{Scenario: file, Run: filepath.Join(replaysDir, replay.Name), Plans: []string{replay.Name}, Violations: shown}, nil
}

// replays returns the scripts that may show a violation again, the shortest first. That one leaves out what the
// workload did after the damage, unless it takes the workload's end to tell the damage.
func (p plan) replays(o outcome, h *history.History) []script {
	whole := script{steps: p.allSteps(), end: o.end, violates: scenario.Violated(o.Violations)}
	if len(o.end) > 0 || len(p.model.subject.base.Expect) > 0 {
		return []script{whole}
	}

	planEnds := len(p.armed) + p.model.causeOf(p.start()) + len(p.steps)
	needed := max(planEnds, stepsDoneBy(h, o.damage.at))
	next := slices.IndexFunc(whole.steps[needed:], changesObjects)
	if next < 0 {
		return []script{whole}
	}

	cut := stepEnd(h, needed+next)
	before := slices.DeleteFunc(slices.Clone(o.Violations), func(v verify.Violation) bool { return v.At > max(cut, o.damage.at) })
	rest := whole.steps[len(whole.steps)-1]

	short := script{steps: append(slices.Clone(whole.steps[:needed]), rest), violates: scenario.Violated(before)}
	return []script{short, whole}
}

// stepEnd returns when the step with that number ended.
func stepEnd(h *history.History, number int) time.Duration {
	for _, e := range h.Entries {
		if e.Step != nil && e.Step.Number == number {
			return e.At
		}
	}
	return h.Length()
}
