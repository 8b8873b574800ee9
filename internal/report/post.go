package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/report/timeline"
)

const (
	sentenceLimit = 400
	maxRows       = 20
	// foldLimit is the most bytes in one folded file. It shrinks until the post fits.
	foldLimit = 8 << 10
)

// post draws the parts of an issue from a view.
type post struct {
	*view
	markup
	room int
}

// in returns a writer that keeps within the tracker's limit. The layout arranges the parts, and may give empty ones.
func in(m markup, layout func(*post) []string) func(*view) string {
	return func(v *view) string {
		for room := foldLimit; ; room /= 2 {
			parts := slices.DeleteFunc(layout(&post{v, m, room}), func(part string) bool { return part == "" })
			for room == 0 && len(paragraphs(parts...)) >= m.limit() {
				parts = parts[:len(parts)-1]
			}
			// A tracker counts characters, which are never more than the bytes.
			if out := paragraphs(parts...) + "\n"; len(out) <= m.limit() {
				return out
			}
		}
	}
}

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), "\n\n")
}

func (p *post) say(raw string) string { return p.text(clip(raw, sentenceLimit)) }

func (p *post) explain(raw string) string { return p.text(clip(raw, 4*sentenceLimit)) }

func (p *post) labelled(label, s string) string {
	if s == "" {
		return ""
	}
	return p.bold(label+":") + " " + s
}

// claim is the scenario's one sentence, with a warning if this run does not bear it out.
func (p *post) claim() string {
	summary := p.say(p.public.Summary)
	if p.OK && p.Expect == "" {
		return summary
	}
	caveat := map[string]string{
		"skipped": "This scenario was skipped.", "inconclusive": "This run was inconclusive.",
		"fixed": "The bug did not reproduce in this run.", "NOT fixed": "This run expected a fix, and failed.",
	}[p.outcome()]
	return paragraphs(p.bold(cmp.Or(caveat, "This run did not come out as its scenario expects.")), p.labelled("Scenario", summary))
}

func (p *post) reproduce() string { return p.block("sh", plain.Line(clip(p.command(), 2000))) }

// interrupted tells what the faults of the main arm did.
func (p *post) interrupted() string {
	var faults []string
	if a := p.main(); a != nil {
		for _, l := range a.lines {
			if l.Mark == timeline.Fault {
				faults = append(faults, clip(abridge(l.Text), sentenceLimit))
			}
		}
	}
	if len(faults) == 0 {
		return ""
	}
	return p.labelled("Fault", p.text(strings.Join(first(maxFindings, faults), "; ")+"."))
}

// story is the main arm's timeline.
func (p *post) story() string {
	if stories := p.stories(); len(stories) > 0 {
		return p.timeline(stories[0])
	}
	return ""
}

func (p *post) timeline(s story) string {
	lines := slices.Clone(s.short)
	for i := range lines {
		lines[i].Text = abridge(lines[i].Text)
	}
	return paragraphs(p.text(s.title()+":"), p.block("text", timelineText(lines)))
}

var (
	// generatedID matches a UUID, or the id that Spark puts in the names of its objects.
	generatedID = regexp.MustCompile(`\b([0-9a-f]{4})(?:[0-9a-f]{12}|[0-9a-f]{4}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b`)
	measurement = regexp.MustCompile(`\d+ ms`)
)

// abridge shortens generated ids, which would push the end of a line off the screen. The folds have them whole.
func abridge(s string) string { return generatedID.ReplaceAllString(s, "$1…") }

// news returns the first of an arm's notes that the main arm does not have too, if there is one. What happens with and
// without a remedy is not to its credit.
func (p *post) news(a *arm) []string {
	gist := func(note string) string {
		return measurement.ReplaceAllString(generatedID.ReplaceAllString(note, ""), "")
	}
	main := p.main()
	for _, note := range a.Notes {
		if main == nil || main == a || !slices.ContainsFunc(main.Notes, func(other string) bool { return gist(other) == gist(note) }) {
			return []string{abridge(note)}
		}
	}
	return nil
}

// rates is the table of arms.
func (p *post) rates() string {
	rows := [][]string{{"Arm", "Uses", "Runs with a violation", "Result"}}
	for _, a := range p.arms[:min(maxRows, len(p.arms))] {
		result := append([]string{string(a.Verdict)}, p.news(a)...)
		if len(a.Violations) > 0 {
			result = []string{"violates " + strings.Join(violated(a), ", ")}
		}
		if !a.OK {
			result = append(result, firstLine(a.standing()))
		}
		uses := strings.Join(p.public.Arms[a.Name].Use, ", ")
		rows = append(rows, []string{p.say(a.Name), p.say(cmp.Or(uses, "nothing")), p.text(a.hits()), p.say(strings.Join(result, "; "))})
	}
	return p.table(rows)
}

func (p *post) versions() string {
	return p.labelled("Versions", p.say("Kubernetes "+p.kubernetes()+", sparkgap "+p.harness()+"."))
}

// provenance says what was real and what was not, and what follows from that.
func (p *post) provenance() string {
	return p.labelled("Real", p.explain(p.real()+".")) + "\n" + p.labelled("Stand-ins", p.explain(p.standIns(true)+". "+p.limitation()))
}

func (p *post) expected() string { return p.explain(p.expectation()) }

func (p *post) fixes() string {
	return p.explain(cmp.Or(strings.Join(p.cures(), " "), "This run shows no fix that works."))
}

// settings are the SLOs, and the arguments that the scenario gives its actors.
func (p *post) settings() string {
	all := []string{p.text("SLO " + p.SLO.String())}
	for _, name := range slices.Sorted(maps.Keys(p.public.SLOs)) {
		all = append(all, p.say(fmt.Sprintf("SLO of %s %s", name, p.public.SLOs[name])))
	}
	for _, name := range slices.Sorted(maps.Keys(p.public.Actors)) {
		actor := p.public.Actors[name]
		used := slices.ContainsFunc(p.arms, func(a *arm) bool { return p.public.Arms[a.Name].Uses(name) })
		if args := slices.Concat(actor.Command, actor.Args); used && len(args) > 0 {
			all = append(all, p.say(name)+" "+p.code(clip(strings.Join(args, " "), lineLimit)))
		}
	}
	return p.labelled("Settings", strings.Join(first(maxRows, all), "; ")+".")
}

// link matches a URL that no markup can be hidden in.
var link = regexp.MustCompile(`^https?://[\w.-]+(?:/[a-zA-Z0-9./#?=%-]*)?$`)

func (p *post) related() string {
	var links []string
	for _, url := range first(maxFindings, p.public.Upstream) {
		if !link.MatchString(url) {
			url = p.say(url)
		}
		links = append(links, url)
	}
	return p.labelled("Related", strings.Join(links, " , "))
}

func (p *post) caveats() string {
	return p.labelled("Notes", p.explain(p.public.Notes))
}
