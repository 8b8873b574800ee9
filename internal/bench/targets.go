package bench

import (
	"fmt"
	"slices"
)

// Verdict says how a target came out.
type Verdict string

// A target whose figures are absent is never met.
const (
	Met         Verdict = "met"
	Missed      Verdict = "missed"
	NotMeasured Verdict = "not measured"
)

// Target is an upper limit on one of the guard's figures, or on a ratio.
type Target struct {
	ID      string  `json:"id"`
	What    string  `json:"what"`
	Limit   float64 `json:"limit"`
	Verdict Verdict `json:"verdict"`
	// Value and Detail are absent if it was not measured.
	Value  *float64 `json:"value,omitempty"`
	Detail string   `json:"detail,omitempty"`
}

func (t Target) with(value float64, detail string) Target {
	t.Value, t.Detail, t.Verdict = &value, detail, Missed
	if value <= t.Limit {
		t.Verdict = Met
	}
	return t
}

// ratio takes zero on either side to mean that it was not measured.
func ratio(id, what string, limit, ours, theirs float64, unit string) Target {
	t := Target{ID: id, What: what, Limit: limit, Verdict: NotMeasured}
	if ours <= 0 || theirs <= 0 {
		return t
	}
	return t.with(ours/theirs, fmt.Sprintf("%.3f (%.1f / %.1f %s)", ours/theirs, ours, theirs, unit))
}

// none is the target that something never happens.
func none(id, what string, measured bool, count int, among string) Target {
	t := Target{ID: id, What: what, Verdict: NotMeasured}
	if !measured {
		return t
	}
	return t.with(float64(count), fmt.Sprintf("%d %s", count, among))
}

func megabytes(bytes int64) float64 { return float64(bytes) / 1e6 }

func judge(r *Result) []Target {
	g, d := r.of(guard), r.of(descheduler)

	// PastStamp is the smaller of the descheduler's two figures, and so the harder one to beat.
	tail := ratio("p99", "p99 past the grace, to the descheduler's by its own clock", 0.1,
		g.PastGrace.P99, d.PastStamp.P99, "ms")

	return slices.Concat([]Target{tail}, conductTargets(g), stormTargets(g.Storm), memoryTargets(g, d),
		scaleTargets(r.Size, g), largeTargets(r.Size, g, d))
}

func stormTargets(storm *Storm) []Target {
	var s Storm
	if storm != nil {
		s = *storm
	}

	return []Target{
		none("storm-wrong", "Wrong actions in the storm", storm != nil, s.Wrong.total(),
			fmt.Sprintf("among %d pods", s.Wedges+s.Slow)),
		none("storm-missed", "Missed wedges in the storm", storm != nil, s.Missed,
			fmt.Sprintf("of %d, in %.0f s", s.Wedges, s.Seconds)),
	}
}

// largeTargets are not measured by a smaller run. Memory is the highest of each contender's peaks.
func largeTargets(size Size, g, d *Figures) []Target {
	if size.Pods < largePods {
		g = &Figures{}
	}

	among := fmt.Sprintf(" among %d pods, to the descheduler's", largePods)
	highest := func(m Memory) float64 { return megabytes(max(m.Streamed, m.Listed, m.Restarted)) }

	return []Target{
		ratio("p99-large", "p99"+among, 0.05, g.PastGrace.P99, d.PastStamp.P99, "ms"),
		ratio("rss-large", "Peak RSS"+among, 0.15, highest(g.PeakRSS), highest(d.PeakRSS), "MB"),
	}
}

func conductTargets(g *Figures) []Target {
	counted := g.Protected > 0

	var requests Requests
	if g.Requests != nil {
		requests = *g.Requests
	}

	return []Target{
		none("wrong", "Wrong actions", counted, g.Wrong.total(), fmt.Sprintf("among %d pods", g.Protected+g.Wedges)),
		none("missed", "Missed wedges", counted, g.Missed, fmt.Sprintf("of %d", g.Wedges)),
		none("idle", "Requests while idle, apart from watches and leases", g.Requests != nil,
			requests.Idle.total(), fmt.Sprintf("in %g s", requests.IdleSeconds)),
	}
}

func memoryTargets(g, d *Figures) []Target {
	streamed := g.PeakRSS.Streamed
	if g.PodLists.Listed > 0 && g.PodLists.Streamed >= g.PodLists.Listed {
		streamed = 0 // This API server does not stream lists.
	}

	peak := func(id, when string, guardBytes, deschedulerBytes int64) []Target {
		ours, theirs := megabytes(guardBytes), megabytes(deschedulerBytes)
		return []Target{
			ratio(id, "Peak RSS "+when+", to the descheduler's", 0.5, ours, theirs, "MB"),
			ratio(id+"-goal", "Peak RSS "+when+": the goal", 0.3, ours, theirs, "MB"),
		}
	}

	return slices.Concat(
		peak("rss-streamed", "with watch-list", streamed, d.PeakRSS.Streamed),
		peak("rss-listed", "without watch-list", g.PeakRSS.Listed, d.PeakRSS.Listed),
		peak("rss-restarted", "across an API server restart", g.PeakRSS.Restarted, d.PeakRSS.Restarted))
}

func scaleTargets(size Size, g *Figures) []Target {
	growth := fmt.Sprintf(" among %d pods, to that among %d", size.Pods, size.fewPods())
	linear := float64(size.Pods) / float64(size.fewPods())

	return []Target{
		ratio("scale-p50", "p50"+growth, 2, g.PastGrace.P50, g.AmongFew.P50, "ms"),
		ratio("scale-rss", "Peak RSS"+growth, linear, megabytes(g.PeakRSS.Streamed), megabytes(g.PeakRSS.AmongFew), "MB"),
	}
}
