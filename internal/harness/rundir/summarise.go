package rundir

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Trial is the outcome of one run of an arm.
type Trial struct {
	scenario.Judgement
	FaultFired bool
}

// isSurprise reports whether the trial is definitely not as expected.
func (t Trial) isSurprise() bool { return !t.OK && t.Verdict != verify.Inconclusive }

func inconclusiveTrial(reason string) Trial {
	var t Trial
	t.Verdict, t.Reason = verify.Inconclusive, reason
	return t
}

// Judge judges one history of an arm.
func (r *Run) Judge(arm string, h *history.History) Trial {
	faults := r.Scenario.FaultsOf(arm)
	allFired := !slices.ContainsFunc(faults, func(name string) bool { return !h.Fired(name) })

	return Trial{Judgement: r.Scenario.Judge(arm, h), FaultFired: len(faults) > 0 && allFired}
}

// Summarise sums up one or more trials of an arm. If there are fewer than were asked for, the arm is inconclusive,
// unless one of them is definitely not as expected.
func (r *Run) Summarise(name string, trials []Trial) Arm {
	index := shownTrial(trials)
	shown := trials[index]
	arm := Arm{
		Name:       name,
		Verdict:    shown.Verdict,
		FaultFired: true,
		Runs:       len(trials),
		Violations: append([]verify.Violation{}, shown.Violations...),
		OK:         shown.OK,
		Expected:   r.Scenario.Arms[name].Violates,
		Notes:      shown.Notes,
		Shown:      index + 1,
	}

	for _, t := range trials {
		arm.FaultFired = arm.FaultFired && t.FaultFired
		if t.Verdict == verify.Violated {
			arm.Hits++
		}
		if t.OK {
			arm.AsExpected++
		}
	}

	if shown.isSurprise() {
		arm.Reason = describeSurprise(arm)
		return arm
	}

	var reasons []string
	if !shown.OK {
		reasons = append(reasons, shown.Reason)
	}
	if len(trials) < r.Result.Repeat {
		arm.Verdict, arm.OK = verify.Inconclusive, false
		reasons = append(reasons, fmt.Sprintf("the run was interrupted after %d of %d runs", len(trials), r.Result.Repeat))
	}
	arm.Reason = strings.Join(reasons, "; ")
	return arm
}

// shownTrial returns the index of the trial that speaks for an arm.
func shownTrial(trials []Trial) int {
	if index := slices.IndexFunc(trials, Trial.isSurprise); index >= 0 {
		return index
	}
	return max(0, slices.IndexFunc(trials, func(t Trial) bool { return !t.OK }))
}

func describeSurprise(arm Arm) string {
	violated := scenario.Violated(arm.Violations)
	reason := fmt.Sprintf("expected %s, got %s", listViolations(arm.Expected), listViolations(violated))

	brokeInvariant := slices.ContainsFunc(violated, func(name string) bool { return name != scenario.EndState })
	if arm.Name == scenario.FaultArm && len(arm.Expected) > 0 && !brokeInvariant {
		reason += ". The bug no longer reproduces: if it has been fixed, run with --expect fixed to keep it so"
	}
	return reason
}

func listViolations(names []string) string {
	return cmp.Or(strings.Join(names, " and "), "no violation")
}
