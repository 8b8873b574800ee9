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
	"github.com/sparkgap/sparkgap/internal/report/timeline"
)

// maxLines bounds the timeline of an arm on a page.
const maxLines = 200

//go:embed templates
var templateFiles embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"seconds": seconds,
		"saying":  func(l timeline.Line) string { return saying(l, 4*sentenceLimit) },
		"lanes":   func() []timeline.Lane { return timeline.Lanes },
		"lane":    laneIndex,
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
	Name, Outcome, Summary, Notes, Command, Source string
	OK                                             bool
	Facts                                          [][2]string
	Upstream                                       []string
	Arms                                           []pageArm
	// Span is the length of the longest history, which all arms are drawn against.
	Span time.Duration
}

type pageArm struct {
	*arm
	Uses, Rate, Standing string
	Findings             []string
	Main, Ran            bool
	Lines                []timeline.Line
	Omitted              int
	Objects              []finalObject
	Logs                 [][2]string
}

// X places a moment on an arm's strip, in percent.
func (p runPage) X(at time.Duration) string {
	return strconv.FormatFloat(2+96*float64(at)/float64(max(1, p.Span)), 'f', 2, 64)
}

// setting lists what a run was made with, as far as that was recorded.
func (v *view) setting() [][2]string {
	if v.Environment.Cluster == "" {
		return nil
	}
	return [][2]string{{"Real", v.real()}, {"Stand-ins", strings.TrimSpace(v.standIns(true) + ". " + v.limitation())}, {"Kubernetes", v.kubernetes()}, {"sparkgap", v.harness()}}
}

func page(v *view) string {
	p := runPage{
		Name: v.Scenario, Outcome: v.outcome(), OK: v.OK, Summary: v.public.Summary, Notes: v.public.Notes,
		Command: v.command(), Source: string(v.public.Source), Upstream: v.public.Upstream,
		Facts: append([][2]string{{"SLO", v.SLO.String()}}, v.setting()...),
	}
	for _, a := range v.arms {
		shown := pageArm{
			arm: a, Uses: strings.Join(v.public.Arms[a.Name].Use, ", "), Rate: a.hits(), Standing: a.standing(), Findings: a.findings(),
			Main: a == v.main(), Ran: a.history != nil, Lines: a.lines, Objects: finalObjects(a),
		}
		if len(a.lines) > maxLines {
			shown.Lines = timeline.Short(a.lines, maxLines)
			shown.Omitted = len(a.lines) - len(shown.Lines)
		}
		for _, log := range a.logs {
			shown.Logs = append(shown.Logs, [2]string{log.File, log.Text})
		}
		if a.history != nil {
			p.Span = max(p.Span, a.history.Length())
		}
		p.Arms = append(p.Arms, shown)
	}
	return render("run.html", p)
}
