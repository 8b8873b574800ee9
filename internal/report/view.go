package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/report/scrub"
	"github.com/sparkgap/sparkgap/internal/report/timeline"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// The lengths of a timeline, for the arm that a report is about and for the others.
const (
	mainLines  = 10
	otherLines = 5
)

// view is a run with its secrets removed. Its text is not yet escaped for any markup.
type view struct {
	rundir.Result
	// public is the scenario as it may be shown, with every arm of its file.
	public *scenario.Scenario
	arms   []*arm
	// main is the arm that the report is about. It is nil if no arm has a history.
	main *arm
}

// arm is an arm with the run of it that is shown. One that never ran has no history.
type arm struct {
	rundir.Arm
	faulted, remedied bool

	history *history.History
	lines   []timeline.Line
	logs    []scrub.Log
}

// outcome sums up a run in a word or three.
type outcome string

const (
	asExpected    outcome = "as expected"
	reproduced    outcome = "bug reproduced"
	notAsExpected outcome = "NOT as expected"
	fixed         outcome = "fixed"
	notFixed      outcome = "NOT fixed"
	inconclusive  outcome = "inconclusive"
	skipped       outcome = "skipped"
)

func (v *view) outcome() outcome {
	code := rundir.ExitCode(v.Result)
	expectsFix := v.Expect == rundir.ExpectFixed

	switch {
	case v.Skipped():
		return skipped
	case code == exit.Inconclusive:
		return inconclusive
	case code == exit.Unexpected && expectsFix:
		return notFixed
	case code == exit.Unexpected:
		return notAsExpected
	case expectsFix:
		return fixed
	case slices.ContainsFunc(v.arms, (*arm).reproduced):
		return reproduced
	}
	return asExpected
}

// headline is the scenario's name and the outcome.
func (v *view) headline() string { return fmt.Sprintf("%s: %s", v.Scenario, v.outcome()) }

// tally gives each arm's verdict and hits, or the reason why none ran.
func (v *view) tally() string {
	if v.main == nil && len(v.arms) > 0 {
		return firstLine(v.arms[0].standing())
	}

	var sums []string
	for _, a := range v.arms {
		sum := fmt.Sprintf("%s %s", a.Name, a.Verdict)
		if a.Runs > 0 {
			sum += " " + a.hits()
		}
		sums = append(sums, sum)
	}
	return strings.Join(sums, ", ")
}

// mainArm returns the first arm with a history that meets the most telling of these tests.
func mainArm(arms []*arm) *arm {
	tests := []func(*arm) bool{
		func(a *arm) bool { return a.Name == scenario.FaultArm },
		func(a *arm) bool { return a.Verdict == verify.Violated },
		func(a *arm) bool { return a.faulted },
		func(*arm) bool { return true },
	}

	for _, test := range tests {
		for _, a := range arms {
			if a.history != nil && test(a) {
				return a
			}
		}
	}
	return nil
}

// story is the short timeline of an arm.
type story struct {
	*arm
	short []timeline.Line
}

// stories returns the main arm's timeline, then those of the arms with a fault, a remedy or a violation.
func (v *view) stories() []story {
	var stories []story
	for _, a := range v.arms {
		switch {
		case a == v.main:
			stories = slices.Insert(stories, 0, story{a, timeline.Short(a.lines, mainLines)})
		case !a.OK:
			stories = append(stories, story{a, timeline.Short(a.lines, mainLines)})
		case a.faulted, a.remedied, a.Verdict == verify.Violated:
			stories = append(stories, story{a, timeline.Short(a.lines, otherLines)})
		}
	}

	return slices.DeleteFunc(stories, func(s story) bool { return len(s.short) == 0 })
}

func (s story) title() string {
	if s.Runs > 1 {
		return fmt.Sprintf("Timeline of %s (run %d of %d)", s.Name, s.Shown, s.Runs)
	}
	return "Timeline of " + s.Name
}

func (a *arm) hits() string {
	if a.Runs == 0 {
		return "-"
	}
	return fmt.Sprintf("%d/%d", a.Hits, a.Runs)
}

// reproduced reports whether the arm showed the bug that the scenario describes.
func (a *arm) reproduced() bool { return a.OK && a.Verdict == verify.Violated }

// standing says whether the arm came out as the scenario expects, and else why not. It may have several lines.
func (a *arm) standing() string {
	switch {
	case a.reproduced():
		return string(reproduced)
	case a.OK:
		return string(asExpected)
	case a.Verdict == rundir.Skipped, a.Verdict == verify.Inconclusive:
		return cmp.Or(a.Reason, "no reason was recorded")
	case a.Runs > 1:
		return fmt.Sprintf("%s in %d of %d runs: %s", notAsExpected, a.Runs-a.AsExpected, a.Runs, a.Reason)
	}
	return fmt.Sprintf("%s: %s", notAsExpected, a.Reason)
}

// findings are the arm's violations and notes. One may have several lines, as when it quotes a program.
func (a *arm) findings() []string {
	var findings []string
	for _, v := range a.Violations {
		findings = append(findings, v.Invariant+": "+v.Message)
	}
	return append(slices.Compact(findings), a.Notes...)
}

func (a *arm) violated() []string { return scenario.Violated(a.Violations) }
