package report

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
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
}

// arm is an arm with the run of it that is shown. One that never ran has no history.
type arm struct {
	rundir.Arm
	faulted, remedied bool
	history           *history.History
	lines             []timeline.Line
	logs              []scrub.Log
}

func load(run *rundir.Run) (*view, error) {
	s, err := scrub.New(run)
	if err != nil {
		return nil, err
	}
	v := &view{Result: s.Result(), public: s.Scenario()}
	for _, result := range v.Arms {
		a := &arm{Arm: result, faulted: len(run.Scenario.FaultsOf(result.Name)) > 0}
		v.arms = append(v.arms, a)
		a.history, err = s.History(a.Name, max(1, a.Shown))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, rundir.ErrNoHistory) {
			continue
		}
		if err == nil {
			a.logs, err = s.Logs(a.Name, max(1, a.Shown), logTail)
		}
		if err != nil {
			return nil, err
		}
		a.lines = timeline.Of(a.history, a.Violations)
		a.remedied = slices.ContainsFunc(a.lines, func(l timeline.Line) bool { return l.Lane == timeline.Remedy })
	}
	return v, nil
}

const logTail = 64 << 10

func loadAll(runs []*rundir.Run) ([]*view, error) {
	var views []*view
	for _, run := range runs {
		v, err := load(run)
		if err != nil {
			return nil, err
		}
		views = append(views, v)
	}
	return views, nil
}

// outcome sums up the run in a word or three.
func (v *view) outcome() string {
	switch code := rundir.ExitCode(v.Result); {
	case v.Skipped():
		return "skipped"
	case code == exit.Inconclusive:
		return "inconclusive"
	case code == exit.Unexpected && v.Expect == rundir.ExpectFixed:
		return "NOT fixed"
	case code == exit.Unexpected:
		return "NOT as expected"
	case v.Expect == rundir.ExpectFixed:
		return "fixed"
	}
	return "as expected"
}

// tally gives each arm's verdict and hits, or the reason why none ran.
func (v *view) tally() string {
	var sums []string
	for _, a := range v.arms {
		if v.main() == nil {
			return firstLine(a.standing())
		}
		sums = append(sums, strings.TrimSuffix(fmt.Sprintf("%s %s %s", a.Name, a.Verdict, a.hits()), " -"))
	}
	return strings.Join(sums, ", ")
}

// main returns the arm that the report is about, or nil if none has a history.
func (v *view) main() *arm {
	for _, is := range []func(*arm) bool{
		func(a *arm) bool { return a.Name == scenario.FaultArm },
		func(a *arm) bool { return a.Verdict == verify.Violated },
		func(a *arm) bool { return a.faulted },
		func(*arm) bool { return true },
	} {
		if i := slices.IndexFunc(v.arms, func(a *arm) bool { return a.history != nil && is(a) }); i >= 0 {
			return v.arms[i]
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
		case a == v.main():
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

// standing says whether the arm came out as the scenario expects, and else why not. It may have several lines.
func (a *arm) standing() string {
	switch {
	case a.OK:
		return "as expected"
	case a.Verdict == rundir.Skipped, a.Verdict == verify.Inconclusive:
		return cmp.Or(a.Reason, "no reason was recorded")
	case a.Runs > 1:
		return fmt.Sprintf("NOT as expected in %d of %d runs: %s", a.Runs-a.AsExpected, a.Runs, a.Reason)
	}
	return "NOT as expected: " + a.Reason
}

// findings are the arm's violations and notes.
func (a *arm) findings() []string {
	var findings []string
	for _, v := range a.Violations {
		findings = append(findings, v.Invariant+": "+v.Message)
	}
	return append(slices.Compact(findings), a.Notes...)
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3fs", d.Seconds()) }

// saying is a timeline line's text on one line, with its count.
func saying(l timeline.Line, width int) string {
	if l.Mark == timeline.Violation {
		width = max(width, sentenceLimit)
	}
	if l.Times > 1 {
		return fmt.Sprintf("%s (%d times)", clip(plain.Line(l.Text), width), l.Times)
	}
	return clip(plain.Line(l.Text), width)
}

// clip shortens s to n characters.
func clip(s string, n int) string {
	if runes := []rune(s); len(runes) > n {
		return string(runes[:n-3]) + "..."
	}
	return s
}

// first returns the first n items, and then one that counts the rest.
func first(n int, items []string) []string {
	if len(items) <= n+1 {
		return items
	}
	return append(slices.Clone(items[:n]), fmt.Sprintf("and %d more", len(items)-n))
}

func firstLine(s string) string {
	line, _, _ := strings.Cut(s, "\n")
	return line
}
