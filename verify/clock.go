package verify

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// never is the time of something that has not happened.
const never = time.Duration(1<<63 - 1)

// span is a stretch of the history's time.
type span struct{ from, until time.Duration }

func (s span) length() time.Duration { return s.until - s.from }

// merge sorts spans, and joins those that overlap or are at most slack apart.
func merge(spans []span, slack time.Duration) []span {
	sorted := slices.SortedFunc(slices.Values(spans), func(a, b span) int { return cmp.Compare(a.from, b.from) })

	var merged []span
	for _, s := range sorted {
		if last := len(merged) - 1; last >= 0 && s.from-slack <= merged[last].until {
			merged[last].until = max(merged[last].until, s.until)
			continue
		}
		merged = append(merged, s)
	}
	return merged
}

// clock measures an SLO. It stands still during its pauses.
type clock struct {
	pauses []span
	// lost[i] is the length of the first i pauses together.
	lost []time.Duration
}

func newClock(pauses []span) clock {
	c := clock{pauses: merge(pauses, 0), lost: []time.Duration{0}}
	for i, pause := range c.pauses {
		c.lost = append(c.lost, c.lost[i]+pause.length())
	}
	return c
}

// reading is how long the clock has run by a time.
func (c clock) reading(at time.Duration) time.Duration {
	over := sort.Search(len(c.pauses), func(i int) bool { return c.pauses[i].until > at })
	if over < len(c.pauses) {
		at = min(at, c.pauses[over].from)
	}
	return at - c.lost[over]
}

// after returns the time at which the clock has run for d since from.
func (c clock) after(from, d time.Duration) time.Duration {
	target := c.reading(from) + d
	passed := sort.Search(len(c.pauses), func(i int) bool { return c.pauses[i].from-c.lost[i] >= target })
	return max(from, target+c.lost[passed])
}

// timer has two clocks, which both stand still in time that is excused. A deadline that is met by the first alone was
// met thanks to a gap in the history.
type timer struct{ withGaps, withoutGaps clock }

func newTimer(gaps []gap, excused []span) timer {
	pauses := slices.Clone(excused)
	for _, g := range gaps {
		pauses = append(pauses, g.span)
	}
	return timer{withGaps: newClock(pauses), withoutGaps: newClock(excused)}
}
