package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/report/timeline"
)

// foldLimit is the most bytes in one folded file. It shrinks until the post fits.
const foldLimit = 8 << 10

// post draws the parts of an issue from a view.
type post struct {
	*view
	markup
	// room is the most bytes in one folded file.
	room int
}

// layout arranges the parts of a post. Some may be empty.
type layout func(*post) []string

// postWriter returns a writer that keeps within the tracker's limit. A tracker counts characters, which are never more
// than the bytes.
func postWriter(m markup, arrange layout) func(*view) string {
	return func(v *view) string {
		for room := foldLimit; room > 0; room /= 2 {
			if text := paragraphs(arrange(&post{v, m, room})...); len(text) < m.limit() {
				return text + "\n"
			}
		}

		// It does not fit even with no folds, so its end is left out.
		parts := arrange(&post{v, m, 0})
		for len(paragraphs(parts...)) >= m.limit() {
			parts = parts[:len(parts)-1]
		}
		return paragraphs(parts...) + "\n"
	}
}

// paragraphs joins the parts that are not empty.
func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), "\n\n")
}

// sentence and paragraph escape raw text, put it in plain words, and keep it to their length.
func (p *post) sentence(raw string) string { return p.text(clip(plainly(raw), sentenceLimit)) }

func (p *post) paragraph(raw string) string { return p.text(clip(plainly(raw), paragraphLimit)) }

// subject is the post's title, as raw text.
func (p *post) subject() string {
	return titleOf(plain.Line(plainly(cmp.Or(p.ownTitle(), p.public.Summary, p.Scenario))))
}

func (p *post) labelled(label, s string) string {
	if s == "" {
		return ""
	}
	return p.bold(label+":") + " " + s
}

var caveats = map[outcome]string{
	notAsExpected: "This run did not come out as its scenario expects.",
	fixed:         "The bug did not reproduce in this run.",
	notFixed:      "This run expected a fix, and failed.",
	inconclusive:  "This run was inconclusive.",
	skipped:       "This scenario was skipped.",
}

// claim is the scenario's one sentence, with a warning if this run does not bear it out.
func (p *post) claim() string {
	summary := p.sentence(p.public.Summary)

	caveat := caveats[p.outcome()]
	if caveat == "" && slices.ContainsFunc(p.arms, func(a *arm) bool { return a.Verdict == rundir.Skipped }) {
		caveat = "Some cases of this scenario were skipped."
	}
	if caveat == "" {
		return summary
	}
	return paragraphs(p.bold(caveat), p.labelled("Scenario", summary))
}

// faults tells what the faults of the main arm did.
func (p *post) faults() string {
	if p.main == nil {
		return ""
	}

	var faults []string
	for _, l := range p.main.lines {
		if l.Mark == timeline.Fault {
			faults = append(faults, clip(abridge(l.Text), sentenceLimit))
		}
	}
	if len(faults) == 0 {
		return ""
	}
	return p.labelled("Fault", p.text(strings.Join(first(maxFindings, faults), "; ")+"."))
}

func (p *post) mainTimeline() string {
	if stories := p.stories(); len(stories) > 0 {
		return p.timeline(stories[0])
	}
	return ""
}

func (p *post) timeline(s story) string {
	return paragraphs(p.text(caseTitle(s)+":"), p.block("text", plainTimeline(s.short)))
}

func caseTitle(s story) string {
	title := fmt.Sprintf("What happened in the case %q", plainly(s.Name))
	if s.Runs > 1 {
		title += fmt.Sprintf(" (run %d of %d)", s.Shown, s.Runs)
	}
	return title
}

func plainTimeline(lines []timeline.Line) string {
	lines = slices.Clone(lines)
	for i, line := range lines {
		lines[i].Who, lines[i].Text = plainly(line.Who), abridge(line.Text)
		if line.Mark == timeline.Violation {
			lines[i].Text = plainly(lines[i].Text)
		}
	}
	return timelineText(lines)
}

var measurement = regexp.MustCompile(`\d+ ms`)

// gist is a note without what differs from run to run.
func gist(note string) string {
	return measurement.ReplaceAllString(generatedID.ReplaceAllString(note, ""), "")
}

// ownNote returns the first of an arm's notes that the main arm does not have too, or "". What happens with and without
// a remedy is not to its credit.
func (p *post) ownNote(a *arm) string {
	shared := map[string]bool{}
	if p.main != nil && p.main != a {
		for _, note := range p.main.Notes {
			shared[gist(note)] = true
		}
	}

	for _, note := range a.Notes {
		if !shared[gist(note)] {
			return abridge(note)
		}
	}
	return ""
}

// rates is the table of arms.
func (p *post) rates() string {
	rows := [][]string{{"Case", "What ran", "Runs that went wrong", "Result"}}
	for _, a := range p.arms[:min(maxRows, len(p.arms))] {
		rows = append(rows, []string{p.sentence(a.Name), p.sentence(p.whatRan(a)), p.text(a.hits()), p.sentence(p.resultOf(a))})
	}
	return p.table(rows)
}

// whatRan names an arm's actors and its faults.
func (p *post) whatRan(a *arm) string {
	var actors []string
	for _, name := range p.public.Arms[a.Name].Use {
		if _, isActor := p.public.Actors[name]; isActor {
			actors = append(actors, p.describeActor(name))
		}
	}
	programs := cmp.Or(strings.Join(slices.Compact(actors), ", "), "no program")

	switch faults := p.public.FaultsOf(a.Name); {
	case len(faults) == 0:
		return programs + "; no fault"
	case p.main == nil || slices.Equal(faults, p.public.FaultsOf(p.main.Name)):
		return programs + "; the fault"
	default:
		return programs + "; the fault " + strings.Join(faults, " and ")
	}
}

func (p *post) resultOf(a *arm) string {
	result := string(a.Verdict)
	if len(a.Violations) > 0 {
		result = "violates " + strings.Join(a.violated(), ", ")
	} else if note := p.ownNote(a); note != "" {
		result += "; " + note
	}

	if !a.OK {
		result += "; " + firstLine(a.standing())
	}
	return result
}

func (p *post) versions() string {
	return p.labelled("Versions", p.sentence("Kubernetes "+p.kubernetes()+", sparkgap "+p.sparkgap()+"."))
}

// provenance says what was real and what was not.
func (p *post) provenance() string {
	brief := view{Result: p.Result}
	brief.Environment.Parts = nil
	for _, part := range p.Environment.Parts {
		part.Note, _ = splitSettings(part)
		if !slices.Contains(brief.Environment.Parts, part) {
			brief.Environment.Parts = append(brief.Environment.Parts, part)
		}
	}

	realParts := p.labelled("Real", p.paragraph(brief.realParts()+"."))
	standIns := p.labelled("Stand-ins", p.paragraph(p.standIns(withNotes)+"."))
	return realParts + "\n" + standIns
}

// splitSettings parts a note from its list of settings, if that is too long to stand above the folds.
func splitSettings(part rundir.Part) (note string, settings []string) {
	note, list, hasList := strings.Cut(part.Note, ", with ")
	if !hasList || len(list) <= sentenceLimit {
		return part.Note, nil
	}
	return note + ", with the settings below", strings.Split(list, ", ")
}

func (p *post) expected() string { return p.paragraph(p.expectation()) }

func (p *post) fixes() string {
	return p.paragraph(cmp.Or(strings.Join(p.provenFixes(), " "), "This run shows no fix that works."))
}

// settings are the SLOs, and the arguments that the scenario gives its actors, but for the guard.
func (p *post) settings() string {
	all := []string{p.text("a state counts as wrong once it has lasted " + p.SLO.String())}
	for _, name := range slices.Sorted(maps.Keys(p.public.SLOs)) {
		all = append(all, p.sentence(fmt.Sprintf("for %s, %s", name, p.public.SLOs[name])))
	}

	for _, name := range slices.Sorted(maps.Keys(p.public.Actors)) {
		actor := p.public.Actors[name]
		used := slices.ContainsFunc(p.arms, func(a *arm) bool { return p.public.Arms[a.Name].Uses(name) })
		if args := slices.Concat(actor.Command, actor.Args); used && len(args) > 0 && !p.isGuard(name) {
			all = append(all, p.sentence(name)+" "+p.code(clip(strings.Join(args, " "), lineLimit)))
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
			url = p.sentence(url)
		}
		links = append(links, url)
	}
	return p.labelled("Related", strings.Join(links, " , "))
}

func (p *post) notes() string {
	return p.labelled("Notes", p.paragraph(p.public.Notes))
}
