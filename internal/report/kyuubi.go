package report

import (
	"path"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/report/scrub"
)

// kyuubiLayout has a section for each field of apache/kyuubi's bug form, to be pasted into it. Only a person can tick
// its boxes. The form is long, so the fault is told only in the timeline, and the notes are folded.
func kyuubiLayout(p *post) []string {
	isEngine := func(actor string) bool { return !p.isKyuubi(actor) }

	return []string{
		p.title("[Bug] "),
		p.section("Code of Conduct",
			"- [ ] I agree to follow this project's [Code of Conduct](https://www.apache.org/foundation/policies/conduct)"),
		p.section("Search before asking",
			"- [ ] I have searched in the [issues](https://github.com/apache/kyuubi/issues?q=is%3Aissue) "+
				"and found no similar issues."),
		p.section("Describe the bug", p.claim(), p.mainTimeline(), p.rates(), p.reproduce(), p.byHand(), p.provenance()),
		p.section("Affects Version(s)", p.sentence(p.versionOf("kyuubi"))),
		p.section("Kyuubi Server Log Output", p.literalLogs(p.isKyuubi)),
		p.section("Kyuubi Engine Log Output", p.literalLogs(isEngine)),
		p.section("Kyuubi Server Configurations", p.literal(p.serverSettings())),
		p.section("Kyuubi Engine Configurations", p.literal(strings.Join(p.properties("spark."), "\n"))),
		p.section("Additional context", p.labelled("Spark", p.sentence(p.versionOf("spark-submit")+".")),
			p.versions(), p.settings(), p.related(), appendix(p.notes(), p.evidence())),
		p.section("Are you willing to submit PR?", "- [ ] Yes I am willing to submit a PR!"),
	}
}

func (p *post) isKyuubi(name string) bool {
	actor := p.public.Actors[name]
	if actor.Command != nil {
		return strings.Contains(name, "kyuubi")
	}
	return actor.Traits().System.Name == "kyuubi"
}

// literal is the end of a text, for a field that the form puts into a code block. A fence or a fold would show there as
// it is written. An indent does no harm, and makes a code block where the post is read as a whole.
func (p *post) literal(raw string) string {
	if strings.TrimSpace(raw) == "" || p.room == 0 {
		return ""
	}

	text := strings.Trim(plain.Text(scrub.Tail(raw, p.room/2)), "\n")
	return strings.TrimSuffix(indent(text, "    "), "\n")
}

func (p *post) literalLogs(wanted func(actor string) bool) string {
	if p.main == nil {
		return ""
	}

	var logs []string
	for _, log := range p.main.logs {
		if text := p.literal(log.Text); text != "" && wanted(strings.TrimSuffix(log.File, ".log")) {
			logs = append(logs, p.literal("==> "+plain.Line(log.File)+" <==")+"\n"+text)
		}
	}
	return paragraphs(logs...)
}

// serverSettings are those of the real server, or else the command line of what took its place.
func (p *post) serverSettings() string {
	if settings := p.properties("kyuubi."); settings != nil {
		return strings.Join(settings, "\n")
	}

	var lines []string
	for actor, command := range p.commands() {
		if p.isKyuubi(actor) && len(command) > 0 {
			// Where the program is installed tells a reader nothing.
			lines = append(lines, shellescape.QuoteCommand(append([]string{path.Base(command[0])}, command[1:]...)))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
