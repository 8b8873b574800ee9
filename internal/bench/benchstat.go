package bench

import (
	"fmt"
	"runtime"
	"strings"
)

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

			fmt.Fprintf(&out, "BenchmarkReaper/%s %d %.0f p50-ns %.0f p95-ns %.0f p99-ns %.0f max-ns",
				id, round.N, round.P50*1e6, round.P95*1e6, round.P99*1e6, round.Max*1e6)
			if f.Name != floor {
				fmt.Fprintf(&out, " %.0f cpu-ns/op", round.CPUSeconds*1e9/float64(round.N))
			}
			out.WriteString("\n")
		}

		if q := f.Requests; q != nil {
			fmt.Fprintf(&out, "BenchmarkRequests/%s %d %.2f requests/op %d idle-requests\n",
				id, q.Wedges, q.perWedge(), q.Idle.total())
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
