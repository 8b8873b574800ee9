package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/report/timeline"
)

const pageWidth = 110

func text(v *view) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s (SLO %s)\n", plain.Line(v.headline()), v.SLO)
	if v.public.Summary != "" {
		fmt.Fprintln(&out, wrap(plain.Line(v.public.Summary), pageWidth))
	}

	rows := [][]string{{"ARM", "VERDICT", "VIOLATED", "RESULT"}}
	for _, a := range v.arms {
		rows = append(rows, []string{a.Name, string(a.Verdict), a.hits(), firstLine(a.standing())})
	}
	table := columns(rows)
	fmt.Fprintf(&out, "\n%s\n", table[0])
	for i, a := range v.arms {
		fmt.Fprintf(&out, "%s\n%s", table[i+1], details(a))
	}

	for _, s := range v.stories() {
		fmt.Fprintf(&out, "\n%s\n%s", plain.Line(s.title()), indent(timelineText(s.short), "  "))
	}

	if !v.Skipped() {
		fmt.Fprintf(&out, "\nStand-ins: %s.\n", plain.Line(v.standIns(withoutNotes)))
	}
	return breakWorkflowCommands(out.String())
}

var workflowCommand = regexp.MustCompile(`(?m)^([\s\pZ]*:)(:)|(##)(\[)`)

// breakWorkflowCommands breaks up what GitHub's runner would obey if it were printed in a job.
func breakWorkflowCommands(s string) string { return workflowCommand.ReplaceAllString(s, "$1$3 $2$4") }

// Brief writes one line about a run, and more for each arm that was not as expected.
func Brief(w io.Writer, run *rundir.Run) error {
	v, err := load(run)
	if err != nil {
		return err
	}

	var out strings.Builder
	fmt.Fprintf(&out, "%s (%s)\n", plain.Line(v.headline()), plain.Line(v.tally()))
	for _, a := range v.arms {
		if v.main == nil {
			out.WriteString(details(a))
			break // One obstacle stopped them all.
		}
		if !a.OK {
			fmt.Fprintf(&out, "  %s\n%s", plain.Line(a.Name+": "+firstLine(a.standing())), details(a))
		}
	}

	_, err = io.WriteString(w, breakWorkflowCommands(out.String()))
	return err
}

// details are the lines under an arm: the rest of its reason, then its findings.
func details(a *arm) string {
	_, rest, _ := strings.Cut(a.standing(), "\n")

	var out strings.Builder
	out.WriteString(indent(plain.Text(rest), "    "))
	for _, finding := range first(maxFindings, a.findings()) {
		head, quoted, _ := strings.Cut(finding, "\n")
		out.WriteString(indent(plain.Line(head), "    "))
		out.WriteString(indent(plain.Text(quoted), "      "))
	}
	return out.String()
}

func timelineText(lines []timeline.Line) string {
	width := 0
	for _, l := range lines {
		width = max(width, len(seconds(l.At)))
	}

	var rows [][]string
	for _, l := range lines {
		rows = append(rows, []string{fmt.Sprintf("%*s", width, seconds(l.At)), clip(l.Who, nameLimit), lineText(l, lineLimit)})
	}
	return strings.Join(columns(rows), "\n")
}

// columns aligns cells, each made safe for a terminal, and returns one line per row.
func columns(rows [][]string) []string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(plain.Line(cell)))
		}
	}

	var lines []string
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			fmt.Fprintf(&line, "%-*s  ", widths[i], plain.Line(cell))
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return lines
}

// indent prefixes each line and ends the last.
func indent(s, prefix string) string {
	var out strings.Builder
	for line := range strings.Lines(s) {
		out.WriteString(prefix + strings.TrimSuffix(line, "\n") + "\n")
	}
	return out.String()
}

// wrap breaks a line between words.
func wrap(s string, width int) string {
	var out strings.Builder
	used := 0
	for word := range strings.FieldsSeq(s) {
		size := utf8.RuneCountInString(word)
		switch {
		case used > 0 && used+1+size > width:
			out.WriteByte('\n')
			used = 0
		case used > 0:
			out.WriteByte(' ')
			used++
		}

		out.WriteString(word)
		used += size
	}
	return out.String()
}
