package report

import (
	"embed"
	"html/template"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/report/scrub"
	"github.com/sparkgap/sparkgap/internal/report/timeline"
)

// maxLines bounds the timeline of an arm on a page.
const maxLines = 200

//go:embed templates
var templateFiles embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"seconds":  seconds,
		"lineText": func(l timeline.Line) string { return lineText(l, paragraphLimit) },
		"lanes":    func() []timeline.Lane { return timeline.Lanes },
		"lane":     laneIndex,
	}).ParseFS(templateFiles, "templates/*"))
})

func laneIndex(lane timeline.Lane) int { return slices.Index(timeline.Lanes, lane) }

// render fills a template, which escapes markup. What is left to make visible is control characters.
func render(name string, data any) string {
	var out strings.Builder
	if err := templates().ExecuteTemplate(&out, name, data); err != nil {
		panic(err) // The templates are ours, and call nothing that can fail.
	}
	return plain.Text(out.String())
}

type runPage struct {
	Name            string
	Outcome         outcome
	OK              bool
	Summary, Notes  string
	Command, Source string
	Facts           []fact
	Upstream        []string
	Arms            []pageArm
	// Span is the length of the longest history, which all arms are drawn against.
	Span time.Duration
}

type fact struct{ Name, Value string }

type pageArm struct {
	*arm
	Uses, Rate, Standing string
	Findings             []string
	Main, Ran            bool

	Lines   []timeline.Line
	Omitted int
	Objects []finalObject
	Logs    []scrub.Log
}

// X places a moment on an arm's strip, in percent.
func (p runPage) X(at time.Duration) string {
	return strconv.FormatFloat(2+96*float64(at)/float64(max(1, p.Span)), 'f', 2, 64)
}

// environmentFacts lists what a run was made with, as far as that was recorded.
func (v *view) environmentFacts() []fact {
	if v.Environment.Cluster == "" {
		return nil
	}

	return []fact{
		{"Real", v.realParts()},
		{"Stand-ins", v.standIns(withNotes) + "."},
		{"Kubernetes", v.kubernetes()},
		{"sparkgap", v.sparkgap()},
	}
}

func page(v *view) string {
	p := runPage{
		Name:     v.Scenario,
		Outcome:  v.outcome(),
		OK:       v.OK,
		Summary:  v.public.Summary,
		Notes:    v.public.Notes,
		Command:  v.command(),
		Source:   string(v.public.Source),
		Facts:    append([]fact{{"SLO", v.SLO.String()}}, v.environmentFacts()...),
		Upstream: v.public.Upstream,
	}

	for _, a := range v.arms {
		p.Arms = append(p.Arms, pageArmOf(v, a))
		if a.history != nil {
			p.Span = max(p.Span, a.history.Length())
		}
	}
	return render("run.html", p)
}

func pageArmOf(v *view, a *arm) pageArm {
	lines := a.lines
	if len(lines) > maxLines {
		lines = timeline.Short(lines, maxLines)
	}

	return pageArm{
		arm:      a,
		Uses:     strings.Join(v.public.Arms[a.Name].Use, ", "),
		Rate:     a.hits(),
		Standing: a.standing(),
		Findings: a.findings(),
		Main:     a == v.main,
		Ran:      a.history != nil,
		Lines:    lines,
		Omitted:  len(a.lines) - len(lines),
		Objects:  finalObjects(a.history),
		Logs:     a.logs,
	}
}
