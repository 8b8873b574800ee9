package verify

import (
	"fmt"
	"time"
)

// A gap of a quarter of the SLO spoils a history, within these bounds. Leases, graces and timeouts in the subjects
// run on through a gap, so after a long one they are not in the state that the scenario meant.
const (
	minGapLimit = time.Second
	maxGapLimit = 5 * time.Second
)

const gapCure = "Run again, on a quieter machine or with fewer arms at once"

// gap is a time in which the harness stood still or, with a resource, in which its watch of that was down.
type gap struct {
	span
	resource string
}

func (g *gap) String() string {
	what := "the harness stood still"
	if g.resource != "" {
		what = "the watch of " + g.resource + " was down"
	}
	return fmt.Sprintf("the history has a gap of %s at %s, in which %s", round(g.length()), round(g.from), what)
}

// longestGapIn returns the longest gap that overlaps a span, or nil.
func (w *world) longestGapIn(s span) *gap {
	var longest *gap
	for i := range w.gaps {
		g := &w.gaps[i]
		overlaps := g.from < s.until && s.from < g.until
		if overlaps && (longest == nil || g.length() > longest.length()) {
			longest = g
		}
	}
	return longest
}

// longGap names a gap that spoils the history whatever it shows, or returns "".
func longGap(w *world, slo time.Duration) string {
	limit := min(max(slo/4, minGapLimit), maxGapLimit)

	longest := w.longestGapIn(span{0, never})
	if longest == nil || longest.length() < limit {
		return ""
	}
	return fmt.Sprintf("%s. With an SLO of %s, a gap must be under %s. %s", longest, slo, limit, gapCure)
}
