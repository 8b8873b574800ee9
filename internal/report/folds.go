package report

import (
	"strings"

	"github.com/sparkgap/sparkgap/internal/report/scrub"
	"github.com/sparkgap/sparkgap/internal/report/timeline"
)

// folded keeps the start of YAML and the end of anything else, as far as there is room.
func (p *post) folded(title, language, raw string) string {
	switch {
	case strings.TrimSpace(raw) == "", p.room == 0:
		return ""
	case language != "yaml":
		raw = scrub.Tail(raw, p.room/2)
	case len(raw) > p.room:
		raw = strings.ToValidUTF8(raw[:p.room], "") + "\n# The rest is left out."
	}
	return p.fold(clip(title, lineLimit), language, raw)
}

// logs folds the logs of the main arm.
func (p *post) logs() string {
	if p.main == nil {
		return ""
	}

	var folds []string
	for _, log := range p.main.logs {
		folds = append(folds, p.folded(plainly(log.File), "text", log.Text))
	}
	return paragraphs(folds...)
}

func (p *post) source() string { return p.folded(p.scenarioFile(), "yaml", string(p.public.Source)) }

// evidence folds the other timelines, long settings, the scenario, and the pods and applications that the main arm left.
func (p *post) evidence() string {
	var folds []string
	for i, s := range p.stories() {
		if i > 0 {
			folds = append(folds, p.folded(caseTitle(s), "text", plainTimeline(timeline.Short(s.lines, mainLines))))
		}
	}
	for _, part := range p.Environment.Parts {
		if _, settings := splitSettings(part); settings != nil {
			folds = append(folds, p.folded("Settings of the "+part.Name, "properties", strings.Join(settings, "\n")))
		}
	}
	folds = append(folds, p.source())
	if p.main == nil {
		return paragraphs(folds...)
	}

	for _, o := range finalObjects(p.main.history) {
		isPodOrApplication := o.State != "" && o.kind != "Node"
		if isPodOrApplication && len(folds) < maxRows {
			folds = append(folds, p.folded(o.Title+" at the end", "yaml", o.YAML))
		}
	}
	return paragraphs(folds...)
}
