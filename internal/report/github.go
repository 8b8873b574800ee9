package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
)

const (
	// summaryLimit keeps a step summary within the 1 MiB that GitHub takes.
	summaryLimit    = 900 << 10
	annotationLimit = 4000
)

var (
	escapeCommandData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeCommandProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// GitHub writes a workflow command for each arm that was not as expected, and a step summary: a table of the runs,
// then the story of each one that failed.
func GitHub(annotations, summary io.Writer, runs ...*rundir.Run) error {
	var commands []string
	var step stepSummary
	err := eachView(runs, func(v *view) {
		commands = append(commands, annotationsOf(v)...)
		step.add(v)
	})
	if err != nil {
		return err
	}

	if _, err := io.WriteString(annotations, strings.Join(commands, "")); err != nil {
		return err
	}
	_, err = io.WriteString(summary, step.String())
	return err
}

func annotationsOf(v *view) []string {
	if v.Skipped() && len(v.arms) > 0 {
		return []string{annotation("notice", v.Scenario+" was skipped", v.arms[0].standing())}
	}

	var commands []string
	for _, a := range v.arms {
		name := v.Scenario + "/" + a.Name
		switch {
		case a.Verdict == rundir.Skipped:
			commands = append(commands, annotation("notice", name+" was skipped", a.standing()))
		case !a.OK:
			commands = append(commands, annotation("error", name+": "+string(a.Verdict), explanation(a)))
		}
	}
	return commands
}

func annotation(level, title, message string) string {
	title = escapeCommandProperty.Replace(plain.Line(title))
	message = escapeCommandData.Replace(plain.Text(clip(message, annotationLimit)))
	return fmt.Sprintf("::%s title=%s::%s\n", level, title, message)
}

type stepSummary struct {
	markdown
	rows     [][]string
	failures []string
	size     int
}

func (s *stepSummary) add(v *view) {
	s.rows = append(s.rows, []string{s.text(v.Scenario), string(v.outcome()), s.text(clip(v.tally(), sentenceLimit))})
	if v.OK || v.Skipped() {
		return
	}

	failure := postWriter(s.markdown, failureLayout)(v)
	s.size += len(failure)
	if s.size < summaryLimit {
		s.failures = append(s.failures, strings.TrimSuffix(failure, "\n"))
	}
}

func (s *stepSummary) String() string {
	rows := append([][]string{{"Scenario", "Outcome", "Arms (runs with a violation)"}}, s.rows...)
	return paragraphs("## sparkgap", s.table(rows), paragraphs(s.failures...)) + "\n"
}

// failureLayout is a run's section of a step summary.
func failureLayout(p *post) []string {
	parts := []string{p.heading(p.sentence(p.headline())), p.block("sh", p.commandLine()), p.rates()}
	for _, s := range p.stories() {
		if !s.OK {
			parts = append(parts, p.timeline(s))
		}
	}
	return append(parts, p.provenance())
}
