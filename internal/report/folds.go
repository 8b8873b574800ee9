package report

import (
	"maps"
	"path"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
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

func everyActor(string) bool { return true }

// logs folds the logs of the wanted actors in the main arm.
func (p *post) logs(wanted func(actor string) bool) string {
	if p.main == nil {
		return ""
	}

	var folds []string
	for _, log := range p.main.logs {
		if wanted(strings.TrimSuffix(log.File, ".log")) {
			folds = append(folds, p.folded(p.main.Name+"/"+log.File, "text", log.Text))
		}
	}
	return paragraphs(folds...)
}

func (p *post) commandLines(wanted func(actor string) bool) string {
	commands := p.commands()

	var folds []string
	for _, actor := range slices.Sorted(maps.Keys(commands)) {
		command := slices.Clone(commands[actor])
		if !wanted(actor) || len(command) == 0 {
			continue
		}

		command[0] = path.Base(command[0]) // Where the program is installed tells a reader nothing.
		folds = append(folds, p.folded("Command line of "+actor, "sh", shellescape.QuoteCommand(command)))
	}
	return paragraphs(folds...)
}

func (p *post) sparkConf() string {
	return p.folded("Spark properties", "properties", strings.Join(p.properties(), "\n"))
}

func (p *post) source() string { return p.folded(rundir.ScenarioFile, "yaml", string(p.public.Source)) }

// evidence folds the other timelines, the scenario, and the pods and applications that the main arm left.
func (p *post) evidence() string {
	var folds []string
	for i, s := range p.stories() {
		if i > 0 {
			folds = append(folds, p.folded(s.title(), "text", timelineText(timeline.Short(s.lines, mainLines))))
		}
	}
	folds = append(folds, p.source())
	if p.main == nil {
		return paragraphs(folds...)
	}

	for _, o := range finalObjects(p.main.history) {
		isPodOrApplication := o.State != "" && o.kind != "Node"
		if isPodOrApplication && len(folds) < maxRows {
			folds = append(folds, p.folded(o.Title+" at the end of "+p.main.Name, "yaml", o.YAML))
		}
	}
	return paragraphs(folds...)
}
