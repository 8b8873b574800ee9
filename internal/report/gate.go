package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/gate"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/report/timeline"
)

// Gate is a comparison with its secrets removed, ready to be written in each of its formats.
type Gate struct {
	gate.Comparison
	// rows are in the order of gate.Changes.
	rows []gateRow
	// parts is a view of nothing but the programs that took part in any of the runs.
	parts view
}

type gateRow struct {
	gate.Row
	// cause is the arm that tells why the scenario did not pass, or nil.
	cause *arm
	took  time.Duration
	// command runs the scenario again, and story is its section of a comment.
	command, story string
}

// NewGate reads the runs of a comparison.
func NewGate(c gate.Comparison) (*Gate, error) {
	g := &Gate{Comparison: c}
	for _, change := range gate.Changes {
		for _, row := range c.In(change) {
			v, err := load(row.Run)
			if err != nil {
				return nil, err
			}
			g.add(row, v)
		}
	}
	return g, nil
}

func (g *Gate) add(row gate.Row, v *view) {
	added := gateRow{Row: row, cause: causeOf(v), took: time.Duration(v.Took), command: v.command()}
	if row.Fails() {
		added.story = postWriter(markdown{}, failureLayout)(v)
	}
	g.rows = append(g.rows, added)
	if row.Change == gate.Skipped {
		return
	}

	all := &g.parts.Environment
	all.Kubernetes = cmp.Or(all.Kubernetes, v.Environment.Kubernetes)
	for _, part := range v.Environment.Parts {
		part.Note = ""
		if !slices.Contains(all.Parts, part) {
			all.Parts = append(all.Parts, part)
		}
	}
}

// causeOf prefers a definite failure to any other, and the control's to the fault arm's.
func causeOf(v *view) *arm {
	tests := []func(*arm) bool{
		func(a *arm) bool { return !a.OK && a.Hits > 0 && a.Name == scenario.ControlArm },
		func(a *arm) bool { return !a.OK && a.Hits > 0 },
		func(a *arm) bool { return !a.OK && a.Verdict != rundir.Skipped },
		func(a *arm) bool { return !a.OK },
	}
	for _, test := range tests {
		if i := slices.IndexFunc(v.arms, test); i >= 0 {
			return v.arms[i]
		}
	}
	return nil
}

// reason says in one line why the scenario did not pass.
func (r gateRow) reason() string {
	switch {
	case r.cause == nil:
		return ""
	case r.cause.Hits == 0 || len(r.cause.Violations) == 0:
		return firstLine(r.cause.standing())
	case r.cause.Name == scenario.ControlArm:
		return "It fails with no fault at all. " + firstLine(r.cause.findings()[0])
	default:
		return firstLine(r.cause.findings()[0])
	}
}

// status is the row's change, and says so if that is not enough.
func (r gateRow) status() string {
	if r.MustFix && r.Change != gate.Fixed && r.Change != gate.StillPasses {
		return string(r.Change) + ", and must be fixed"
	}
	return string(r.Change)
}

// explanation is all that is known of why the scenario did not pass.
func (r gateRow) explanation() string {
	if r.cause == nil {
		return ""
	}
	return r.cause.Name + ": " + explanation(r.cause)
}

func (g *Gate) headline() string {
	verdicts := map[int]string{exit.OK: "passes", exit.Unexpected: "FAILS", exit.Inconclusive: "is inconclusive"}

	var counts []string
	for _, change := range gate.Changes {
		n := len(g.In(change))
		if n > 0 || change == gate.NewlyBroken || change == gate.Fixed || change == gate.StillOpen {
			counts = append(counts, fmt.Sprintf("%d %s", n, change))
		}
	}
	return fmt.Sprintf("The %s gate %s: %s", g.System, verdicts[g.ExitCode()], strings.Join(counts, ", "))
}

// footnotes are sentences on what to do next, and on what was judged.
func (g *Gate) footnotes() []string {
	var notes []string
	if len(g.In(gate.Fixed)) > 0 {
		notes = append(notes, "To keep what is fixed from breaking again, write the baseline again with --write-baseline.")
	}
	return append(notes,
		"Real programs: "+g.parts.realParts()+".",
		"Stand-ins: "+g.parts.standIns(withoutNotes)+". The real programs that they replace were not judged.")
}

// Text writes the comparison for a terminal.
func (g *Gate) Text(w io.Writer) error {
	var out strings.Builder
	heading := ""
	for _, row := range g.rows {
		if row.status() != heading {
			heading = row.status()
			fmt.Fprintf(&out, "\n%s%s:\n", strings.ToUpper(heading[:1]), heading[1:])
		}

		fmt.Fprintf(&out, "  %s\n", plain.Line(row.Name()))
		out.WriteString(indent(wrap(plain.Line(row.reason()), pageWidth), "      "))
		if row.Fails() {
			fmt.Fprintf(&out, "      To run it alone: %s\n", plain.Line(row.command))
		}
	}

	fmt.Fprintf(&out, "\n%s.\n", g.headline())
	for _, note := range g.footnotes() {
		fmt.Fprintln(&out, wrap(plain.Line(note), pageWidth))
	}

	_, err := io.WriteString(w, breakWorkflowCommands(out.String()))
	return err
}

// Markdown writes a comment for a pull request: each scenario before and after, then the story of each failure.
func (g *Gate) Markdown(w io.Writer) error {
	var m markdown
	table := [][]string{{"Scenario", "Change", "Before", "After"}}
	for _, row := range g.rows {
		status, after := m.text(row.status()), describeFailures(row.After)
		if row.Fails() || row.Change == gate.Fixed {
			status = m.bold(status)
		}
		if row.Change == gate.Inconclusive || row.Change == gate.Skipped {
			after = clip(row.reason(), sentenceLimit)
		}
		table = append(table, []string{m.text(row.Name()), status, m.text(describeFailures(row.Before)), m.text(after)})
	}

	parts := []string{"## " + m.text(g.headline()), m.table(table)}
	for _, note := range g.footnotes() {
		parts = append(parts, m.text(note))
	}

	comment := paragraphs(parts...) + "\n"
	for _, row := range g.rows {
		if row.story != "" && len(comment)+len(row.story) < m.limit() {
			comment += "\n" + row.story
		}
	}

	_, err := io.WriteString(w, comment)
	return err
}

func describeFailures(f gate.Failures) string {
	var parts []string
	if len(f.Control) > 0 {
		parts = append(parts, "with no fault: "+strings.Join(f.Control, ", "))
	}
	if len(f.Fault) > 0 {
		parts = append(parts, "under the fault: "+strings.Join(f.Fault, ", "))
	}
	return cmp.Or(strings.Join(parts, "; "), "passes")
}

// JUnit writes a test case for each scenario. A bug that is still open counts as skipped, so that the file is red only
// when the gate is.
func (g *Gate) JUnit(w io.Writer) error {
	suite := junitSuite{Name: "gate " + g.System, Properties: []junitProperty{
		{"kubernetes", plain.Line(g.parts.Environment.Kubernetes)},
		{"standIns", plain.Line(g.parts.standIns(withoutNotes))},
	}}

	var longest time.Duration
	for _, row := range g.rows {
		suite.addRow(row)
		suite.Timestamp = row.Run.Result.Started.UTC().Format(junitTimestamp)
		longest = max(longest, row.took)
	}
	suite.Time = junitTime(longest)

	_, err := io.WriteString(w, junit(suite))
	return err
}

func (s *junitSuite) addRow(row gateRow) {
	c := junitCase{Name: plain.Line(row.Name()), Class: s.Name, Time: junitTime(row.took)}
	if row.cause != nil {
		c.Output = timelineText(timeline.Short(row.cause.lines, mainLines))
	}

	problem := &junitProblem{Message: plain.Line(row.status() + ": " + row.reason()), Text: row.explanation()}
	switch {
	case row.Fails():
		c.Failure = problem
		s.Failures++
	case row.Undecided():
		c.Error = problem
		s.Errors++
	case row.Change == gate.StillOpen, row.Change == gate.Skipped:
		c.Skipped = problem
		s.Skipped++
	}

	s.Tests++
	s.Cases = append(s.Cases, c)
}

// Annotations writes a workflow command of GitHub Actions for each scenario that keeps the gate from passing.
func (g *Gate) Annotations(w io.Writer) error {
	var commands strings.Builder
	for _, row := range g.rows {
		if row.Fails() || row.Undecided() {
			commands.WriteString(annotation("error", row.Name()+": "+row.status(), row.explanation()))
		}
	}

	_, err := io.WriteString(w, commands.String())
	return err
}
