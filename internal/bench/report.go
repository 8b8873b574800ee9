package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"text/tabwriter"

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
	var errs []error
	for i, text := range [len(Files)]string{string(data) + "\n", r.Report(), r.benchstat(), r.plot()} {
		file := Files[i]
		partial := filepath.Join(dir, "."+file+".partial")
		if err := os.WriteFile(partial, []byte(text), 0o644); err != nil {
			return err
		}
		errs = append(errs, os.Rename(partial, filepath.Join(dir, file)))
	}
	return errors.Join(errs...)
}

// Report is Markdown whose columns line up in a terminal.
func (r *Result) Report() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%d pods, %d wedges a second, a grace of %s. Kubernetes %s on %d cores of %s.\n",
		r.Pods, r.Rate, grace, r.Kubernetes, r.Cores, r.CPU)
	if !r.isFull() {
		fmt.Fprintf(&out, "The targets are set for %d pods, %d wedges a second and at least %d samples, which this run is not.\n", Full.Pods, Full.Rate, Full.Samples)
	}
	if !r.Complete {
		out.WriteString("This run has not finished.\n")
	}
	targets := [][]string{{"The guard's", "At most", "Measured", "Verdict"}}
	for _, t := range r.Targets {
		targets = append(targets, []string{t.What, fmt.Sprintf("%.3g", t.Limit), t.Detail, string(t.Verdict)})
	}
	table(&out, targets)
	table(&out, r.latencyRows())
	table(&out, r.costRows())

	out.WriteString("\n")
	for _, f := range r.Contenders {
		if f.Command != "" {
			fmt.Fprintf(&out, "- %s: `%s`\n", strings.TrimSpace(f.label()+" "+plain.Line(f.Version)), plain.Line(f.Command))
		}
	}
	fmt.Fprintf(&out, "- The guard's audit is on, and its rate limit is raised to %d a second.\n", guardRate)
	if v := r.of(guard).Visible; v.N > 0 {
		fmt.Fprintf(&out, "- The grace starts before the create request. A pod reached a watch %.1f ms later (p50), which only the floor is spared.\n", v.P50)
	}
	if r.of(descheduler).Command == "" {
		out.WriteString("- The descheduler was not measured: name it with --descheduler-bin.\n")
	} else {
		out.WriteString("- By default the descheduler runs once and exits; its chart's Deployment runs every 5 minutes. " +
			"Its own clock starts at the end of the creationTimestamp's second.\n")
	}
	fmt.Fprintf(&out, "- The sweeper is a model of Kyuubi's pull request 7425, whose defaults are an hour and a count of 30. "+
		"It runs behind the proxy, and does not watch the filler, so its RSS and CPU compare with nothing.\n"+
		"- Requests, and RSS without watch-list, come from fresh processes that cleared %d wedges each.\n", r.shortRound())
	return out.String()
}

func (r *Result) latencyRows() [][]string {
	rows := [][]string{{"Past the grace, ms", "Samples", "p50", "p95", "p99", "max", "p50 by round"}}
	add := func(label string, l Latency, rounds ...Round) {
		ms := func(value float64) string { return fmt.Sprintf("%.1f", value) }
		var medians []string
		for _, round := range rounds {
			medians = append(medians, ms(round.P50))
		}
		if l.N > 0 {
			rows = append(rows, []string{label, fmt.Sprint(l.N), ms(l.P50), ms(l.P95), ms(l.P99), ms(l.Max), strings.Join(medians, ", ")})
		}
	}
	for _, f := range r.Contenders {
		add(f.label(), f.PastGrace, f.Rounds...)
		add(fmt.Sprintf("%s among %d pods", f.label(), r.fewPods()), f.AmongFew)
		add(f.label()+" by its own clock", f.PastStamp)
	}
	return rows
}

func (r *Result) costRows() [][]string {
	rows := [][]string{
		{""}, {"Wedges missed"}, {"Wrong actions: early, slow, healthy"}, {"Requests a wedge"}, {"Requests while idle"}, {"CPU a wedge, ms"},
		{"Peak RSS with watch-list, MB"}, {"Peak RSS without watch-list, MB"}, {"Peak RSS across a restart, MB"},
		{fmt.Sprintf("Peak RSS among %d pods, MB", r.fewPods())},
	}
	for _, f := range r.Contenders {
		cell := func(measured bool, format string, args ...any) string {
			if !measured {
				return "-"
			}
			return fmt.Sprintf(format, args...)
		}
		rss := func(bytes int64) string { return cell(bytes > 0, "%.1f", megabytes(bytes)) }
		var cpu float64
		for _, round := range f.Rounds {
			cpu += round.CPUSeconds
		}
		perWedge, idle := "-", "-"
		if q := f.Requests; q != nil {
			perWedge, idle = fmt.Sprintf("%.1f", float64(q.Busy.total())/float64(q.Wedges)), fmt.Sprint(q.Idle.total())
		}
		for i, text := range []string{
			f.label(), cell(f.Wedges > 0, "%d of %d", f.Missed, f.Wedges),
			cell(f.Wedges > 0 && f.Protected > 0, "%d, %d, %d", f.Wrong.Early, f.Wrong.Slow, f.Wrong.Healthy), perWedge, idle,
			cell(f.Name != floor && f.PastGrace.N > 0, "%.1f", 1000*cpu/float64(f.PastGrace.N)),
			rss(f.PeakRSS.Streamed), rss(f.PeakRSS.Listed), rss(f.PeakRSS.Restarted), rss(f.PeakRSS.AmongFew),
		} {
			rows[i] = append(rows[i], text)
		}
	}
	return rows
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

// benchstat has a line for each round, so that benchstat can give the spread.
func (r *Result) benchstat() string {
	var out strings.Builder
	fmt.Fprintf(&out, "goos: %s\ngoarch: %s\ncpu: %s\nkubernetes: %s\n", runtime.GOOS, runtime.GOARCH, r.CPU, r.Kubernetes)
	for _, f := range r.Contenders {
		id := fmt.Sprintf("contender=%s/pods=%d/rate=%d-%d", f.Name, r.Pods, r.Rate, r.Cores)
		for _, round := range f.Rounds {
			if round.N == 0 {
				continue
			}
			fmt.Fprintf(&out, "BenchmarkReaper/%s %d %.0f p50-ns %.0f p95-ns %.0f p99-ns %.0f max-ns", id, round.N, round.P50*1e6, round.P95*1e6, round.P99*1e6, round.Max*1e6)
			if f.Name != floor {
				fmt.Fprintf(&out, " %.0f cpu-ns/op", round.CPUSeconds*1e9/float64(round.N))
			}
			out.WriteString("\n")
		}
		if q := f.Requests; q != nil {
			fmt.Fprintf(&out, "BenchmarkRequests/%s %d %.2f requests/op %d idle-requests\n", id, q.Wedges, float64(q.Busy.total())/float64(q.Wedges), q.Idle.total())
		}
		for _, peak := range []struct {
			when  string
			bytes int64
		}{{"streamed", f.PeakRSS.Streamed}, {"listed", f.PeakRSS.Listed}, {"restarted", f.PeakRSS.Restarted}} {
			if peak.bytes > 0 {
				fmt.Fprintf(&out, "BenchmarkPeakRSS/when=%s/%s 1 %d rss-B\n", peak.when, id, peak.bytes)
			}
		}
	}
	return out.String()
}
