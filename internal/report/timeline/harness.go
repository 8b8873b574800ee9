package timeline

import (
	"fmt"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// harness speaks the lines about the experiment itself.
const harness = "sparkgap"

func (b *builder) addStep(at time.Duration, s *history.Step) {
	if s.Number < 1 || s.Number > len(b.scenario.Steps) {
		return
	}

	line := Line{At: at, Lane: API, Who: "scenario", Text: s.Text}
	switch step := b.scenario.Steps[s.Number-1]; {
	case step.Patch != nil:
		line.Text += ": " + string(step.Patch.Merge)
		line.weight, line.isCause = key, true
	case step.Delete != nil:
		line.weight, line.isCause = key, true
	case step.Apply != nil, step.ApplyFile != "":
		line.weight = routine
	case step.Finish != "":
		line.weight = detail
	default:
		return
	}
	b.add(line)
}

// addGap places a gap where it began, ahead of what was recorded late because of it.
func (b *builder) addGap(at time.Duration, gap *history.Gap) {
	length := (at - gap.Since).Round(time.Millisecond)
	line := Line{At: gap.Since, Lane: API, Mark: Warning, Who: harness, weight: notable}

	line.Text = fmt.Sprintf("stood still for %s", length)
	if gap.Resource != "" {
		line.Text = fmt.Sprintf("was not watching %s for %s", gap.Resource, length)
	}

	// A busy machine makes many short gaps, which would crowd the story out.
	if length >= time.Second {
		line.weight = ending
	}
	b.add(line)
}

// addEnd leaves a subject's own failure to its violation.
func (b *builder) addEnd(at time.Duration, end *history.End) {
	if end.Broken != "" && !end.SubjectFailed {
		b.add(Line{At: at, Lane: API, Mark: Warning, Who: harness, Text: "gave up: " + end.Broken, weight: essential})
	}
}

// addViolations gives full weight only to the first of each invariant.
func (b *builder) addViolations(violations []verify.Violation) {
	broken := map[string]bool{}
	for _, v := range violations {
		message := v.Message
		if v.Invariant == scenario.SubjectFailed {
			message, _, _ = strings.Cut(message, "\n") // The subject's output follows.
		}

		line := Line{At: v.At, Mark: Violation, Who: "VIOLATED", Text: v.Invariant + ": " + message, weight: essential}
		if broken[v.Invariant] {
			line.weight = notable
		}
		broken[v.Invariant] = true
		b.add(line)
	}
}
