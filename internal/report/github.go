package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
)

// summaryLimit keeps a step summary within the 1 MiB that GitHub takes.
const summaryLimit = 900 << 10

var (
	commandData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	commandProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// GitHub writes a workflow command for each arm that was not as expected, and a step summary: a table of the runs,
// then the story of each one that failed.
func GitHub(annotations, summary io.Writer, runs ...*rundir.Run) error {
	views, err := loadAll(runs)
	if err != nil {
		return err
	}
	var commands strings.Builder
	for _, v := range views {
		if v.Skipped() && len(v.arms) > 0 {
			commands.WriteString(annotation("notice", v.Scenario+" was skipped", v.arms[0].standing()))
			continue
		}
		for _, a := range v.arms {
			if !a.OK && a.Verdict != rundir.Skipped {
				commands.WriteString(annotation("error", fmt.Sprintf("%s/%s: %s", v.Scenario, a.Name, a.Verdict), explanation(a)))
			}
		}
	}
	if _, err := io.WriteString(annotations, commands.String()); err != nil {
		return err
	}
	_, err = io.WriteString(summary, stepSummary(views))
	return err
}

func annotation(level, title, message string) string {
	return fmt.Sprintf("::%s title=%s::%s\n", level, commandProperty.Replace(plain.Line(title)), commandData.Replace(plain.Text(clip(message, 4000))))
}

func stepSummary(views []*view) string {
	var m markdown
	rows := [][]string{{"Scenario", "Outcome", "Arms (runs with a violation)"}}
	var stories []string
	size := 0
	for _, v := range views {
		rows = append(rows, []string{m.text(v.Scenario), v.outcome(), m.text(clip(v.tally(), sentenceLimit))})
		if !v.OK && !v.Skipped() {
			story := in(m, failure)(v)
			if size += len(story); size < summaryLimit {
				stories = append(stories, strings.TrimSuffix(story, "\n"))
			}
		}
	}
	return paragraphs("## sparkgap", m.table(rows), paragraphs(stories...)) + "\n"
}

// failure is a run's section of a step summary.
func failure(p *post) []string {
	parts := []string{p.heading(p.say(p.Scenario + ": " + p.outcome())), p.reproduce(), p.rates()}
	for _, s := range p.stories() {
		if !s.OK {
			parts = append(parts, p.timeline(s))
		}
	}
	return append(parts, p.provenance())
}
