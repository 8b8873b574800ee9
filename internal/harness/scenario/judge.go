package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// These are listed among the violations, though they are no invariants.
const (
	// EndState is a missed end state. No arm can expect it.
	EndState = "end-state"
	// SubjectFailed is the subject's own failure, after a fault or in an arm that has none. It ends the arm, so it is
	// the only violation.
	SubjectFailed = "subject-failed"
)

// Judgement is the verdict on one run of an arm, and whether it is the one that the scenario expects.
type Judgement struct {
	verify.Result
	OK bool
}

// Options returns what an arm's history is held to.
func (s *Scenario) Options(arm string) verify.Options {
	opts := verify.Options{
		SLO:          time.Duration(s.SLO),
		SLOs:         map[string]time.Duration{},
		Faults:       s.FaultsOf(arm),
		Recovers:     s.Recovers,
		Ignore:       s.Ignore,
		JobLabel:     s.JobLabel,
		SameJob:      s.SameJob,
		WholeLife:    s.FormatVersion >= wholeLifeVersion,
		RealJobs:     s.RunsJobs(),
		Expectations: map[string]func(*history.History) error{},
	}
	for name, slo := range s.SLOs {
		opts.SLOs[name] = time.Duration(slo)
	}

	for name, conditions := range s.Expect {
		opts.Expectations[name] = func(h *history.History) error {
			if c := conditions.unmet(h, h.Length()); c != nil {
				return fmt.Errorf("the arm came to rest without %s", c.shortfall(h))
			}
			return nil
		}
	}
	return opts
}

// Judge judges one run of an arm. It is OK if each fault fired, exactly the listed invariants were violated, and the
// end state was reached.
func (s *Scenario) Judge(arm string, h *history.History) Judgement {
	end := h.End()
	if end != nil && end.SubjectFailed {
		failure := verify.Violation{Invariant: SubjectFailed, Message: end.Broken, At: h.Length()}
		return Judgement{
			Result: verify.Result{Verdict: verify.Violated, Violations: []verify.Violation{failure}},
			OK:     slices.Equal(s.Arms[arm].Violates, []string{SubjectFailed}),
		}
	}

	j := Judgement{Result: verify.Judge(h, s.Options(arm))}
	if j.Verdict == verify.Inconclusive {
		return j
	}
	if end == nil {
		return j.inconclusive("the history was cut short: the run was killed, or the file is truncated")
	}

	if c := s.Arms[arm].End.unmet(h, LastStep(h)); c != nil {
		j.Verdict = verify.Violated
		j.Violations = append(j.Violations, verify.Violation{
			Invariant: EndState, Message: "the arm never saw " + c.shortfall(h), At: h.Length(),
		})
	}

	violated := Violated(j.Violations)
	expected := slices.Compact(slices.Sorted(slices.Values(s.Arms[arm].Violates)))
	j.OK = slices.Equal(violated, expected)

	// With a deadline still open, one more invariant may yet break. Only an unexpected violation is then certain.
	surprised := slices.ContainsFunc(violated, func(name string) bool { return !slices.Contains(expected, name) })
	if j.Open > 0 && !surprised {
		return j.inconclusive(fmt.Sprintf(
			"the history is too short for the SLO: it ends at %s, and a deadline runs until %s. Run again with that SLO",
			h.Length().Round(time.Millisecond), j.Open.Round(time.Millisecond)))
	}
	return j
}

// Decided reports whether a judgement of an unfinished history already shows that the arm is not as expected. The
// scenario's own expectations do not count, since they are about the end.
func (s *Scenario) Decided(arm string, soFar verify.Result) bool {
	isSurprise := func(d verify.Damage) bool {
		_, aboutTheEnd := s.Expect[d.Invariant]
		return !aboutTheEnd && !s.mayYetStart(arm, d) && !slices.Contains(s.Arms[arm].Violates, d.Invariant)
	}
	return soFar.Verdict == verify.Violated && slices.ContainsFunc(soFar.Damage, isSurprise)
}

// mayYetStart reports whether the damage is a pod that may only be late. Its start would take the violation back.
func (s *Scenario) mayYetStart(arm string, d verify.Damage) bool {
	switch d.Rule {
	case "unscheduled", "node-silent", "waiting":
		return true
	case "source-missing":
		return len(s.FaultsOf(arm)) == 0 // Nothing has kept its submitter from going on.
	default:
		return false
	}
}

func (j Judgement) inconclusive(reason string) Judgement {
	j.Verdict, j.Reason, j.OK = verify.Inconclusive, reason, false
	return j
}

// Violated returns the sorted names of the broken invariants.
func Violated(violations []verify.Violation) []string {
	var names []string
	for _, v := range violations {
		names = append(names, v.Invariant)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// LastStep returns when the newest step ended.
func LastStep(h *history.History) time.Duration {
	for _, e := range slices.Backward(h.Entries) {
		if e.Step != nil {
			return e.At
		}
	}
	return 0
}
