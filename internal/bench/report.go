package bench

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/google/renameio/v2"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
)

// Files is what Write writes.
var Files = [...]string{"result.json", "report.md", "benchstat.txt", "latency.svg"}

// Write replaces Files in dir. Each appears whole.
func (r *Result) Write(dir string) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}

	contents := [len(Files)]string{string(data) + "\n", r.Report(), r.benchstat(), r.plot()}
	for i, file := range Files {
		if err := renameio.WriteFile(filepath.Join(dir, file), []byte(contents[i]), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Report is Markdown whose columns line up in a terminal.
func (r *Result) Report() string {
	var out strings.Builder

	r.writeHeading(&out)
	table(&out, r.targetRows())
	table(&out, r.latencyRows())
	table(&out, r.costRows())
	r.writeNotes(&out)

	return out.String()
}

func (r *Result) writeHeading(out *strings.Builder) {
	fmt.Fprintf(out, "%d pods, %d wedges a second, a grace of %s. Kubernetes %s on %d cores of %s.\n",
		r.Pods, r.Rate, grace, r.Kubernetes, r.Cores, r.CPU)

	if !r.isFull() {
		fmt.Fprintf(out, "The targets are set for %d wedges a second and at least %d pods, %d samples and a storm of %d, "+
			"which this run is not.\n", Full.Rate, Full.Pods, Full.Samples, Full.Storm)
	}
	if !r.Complete {
		out.WriteString("This run has not finished.\n")
	}
}

func (r *Result) writeNotes(out *strings.Builder) {
	note := func(format string, args ...any) { fmt.Fprintf(out, "- "+format+"\n", args...) }
	out.WriteString("\n")

	for _, f := range r.Contenders {
		if f.Command != "" {
			note("%s: `%s`", strings.TrimSpace(f.label()+" "+plain.Line(f.Version)), plain.Line(f.Command))
		}
	}

	note("The guard's audit is on, and its rate limit is raised to %d a second.", guardRate)
	if visible := r.of(guard).Visible; visible.N > 0 {
		note("The grace starts before the create request. "+
			"A pod reached a watch %.1f ms later (p50), which only the floor is spared.", visible.P50)
	}

	if r.of(descheduler).Command == "" {
		note("The descheduler was not measured: name it with --descheduler-bin.")
	} else {
		note("By default the descheduler runs once and exits; its chart's Deployment runs every 5 minutes. " +
			"Its own clock starts at the end of the creationTimestamp's second.")
	}

	note("The sweeper is a model of Kyuubi's pull request 7425, whose defaults are an hour and a count of 30. " +
		"It runs behind the proxy, and does not watch the filler, so its RSS and CPU compare with nothing.")
	note("In the storm the leader of two guards is killed, and the proxy then holds all its successor's requests and "+
		"watches for %s.", stall)
	note("Requests, and RSS without watch-list, come from fresh processes that cleared %d wedges each.", r.shortRound())
}

func (r *Result) targetRows() [][]string {
	rows := [][]string{{"The guard's", "At most", "Measured", "Verdict"}}
	for _, t := range r.Targets {
		rows = append(rows, []string{t.What, fmt.Sprintf("%.3g", t.Limit), t.Detail, string(t.Verdict)})
	}
	return rows
}

func (r *Result) latencyRows() [][]string {
	rows := [][]string{{"Past the grace, ms", "Samples", "p50", "p95", "p99", "max", "p50 by round"}}
	ms := func(value float64) string { return fmt.Sprintf("%.1f", value) }

	add := func(label string, l Latency, rounds ...Round) {
		if l.N == 0 {
			return
		}

		var medians []string
		for _, round := range rounds {
			medians = append(medians, ms(round.P50))
		}
		byRound := strings.Join(medians, ", ")

		rows = append(rows, []string{label, fmt.Sprint(l.N), ms(l.P50), ms(l.P95), ms(l.P99), ms(l.Max), byRound})
	}

	for _, f := range r.Contenders {
		add(f.label(), f.PastGrace, f.Rounds...)
		add(fmt.Sprintf("%s among %d pods", f.label(), r.fewPods()), f.AmongFew)
		add(f.label()+" by its own clock", f.PastStamp)
	}
	return rows
}

func (r *Result) costRows() [][]string {
	var rows [][]string
	add := func(label string, cellOf func(*Figures) string) {
		row := []string{label}
		for _, f := range r.Contenders {
			row = append(row, cellOf(f))
		}
		rows = append(rows, row)
	}

	add("", (*Figures).label)
	add("Wedges missed", func(f *Figures) string { return cell(f.Wedges > 0, "%d of %d", f.Missed, f.Wedges) })
	add("Wrong actions: early, slow, healthy", func(f *Figures) string {
		return cell(f.Wedges > 0 && f.Protected > 0, "%d, %d, %d", f.Wrong.Early, f.Wrong.Slow, f.Wrong.Healthy)
	})

	add("Requests a wedge", func(f *Figures) string {
		if f.Requests == nil {
			return noFigure
		}
		return fmt.Sprintf("%.1f", f.Requests.perWedge())
	})
	add("Requests while idle", func(f *Figures) string {
		if f.Requests == nil {
			return noFigure
		}
		return fmt.Sprint(f.Requests.Idle.total())
	})
	add("CPU a wedge, ms", func(f *Figures) string {
		return cell(f.Name != floor && f.PastGrace.N > 0, "%.1f", 1000*f.cpuSeconds()/float64(f.PastGrace.N))
	})

	rss := func(bytes int64) string { return cell(bytes > 0, "%.1f", megabytes(bytes)) }
	add("Peak RSS with watch-list, MB", func(f *Figures) string { return rss(f.PeakRSS.Streamed) })
	add("Peak RSS without watch-list, MB", func(f *Figures) string { return rss(f.PeakRSS.Listed) })
	add("Peak RSS across a restart, MB", func(f *Figures) string { return rss(f.PeakRSS.Restarted) })
	add(fmt.Sprintf("Peak RSS among %d pods, MB", r.fewPods()), func(f *Figures) string { return rss(f.PeakRSS.AmongFew) })

	return rows
}

const noFigure = "-"

func cell(measured bool, format string, args ...any) string {
	if !measured {
		return noFigure
	}
	return fmt.Sprintf(format, args...)
}

func table(out *strings.Builder, rows [][]string) {
	out.WriteString("\n")

	w := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	for i, row := range rows {
		fmt.Fprintf(w, "| %s\t|\n", strings.Join(row, "\t| "))
		if i == 0 {
			fmt.Fprintf(w, "%s|\n", strings.Repeat("| ---\t", len(row)))
		}
	}

	_ = w.Flush() // A strings.Builder cannot fail.
}
