// Package timeline turns a history into lines that a person can read, each in the lane of whoever acted. It is pure,
// and it neither redacts nor escapes: its text is the history's.
package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Lane groups lines by the part of the system that they come from.
type Lane string

// API also holds the controllers, whose work shows only as changes to objects.
const (
	Subject Lane = "subject"
	API     Lane = "API server"
	Kubelet Lane = "kubelet"
	Remedy  Lane = "remedy"
)

// Lanes lists them in the order in which they are drawn.
var Lanes = []Lane{Subject, API, Kubelet, Remedy}

// Mark singles a line out.
type Mark string

// A line that is marked Violation is in no lane.
const (
	Fault     Mark = "fault"
	Warning   Mark = "warning"
	Violation Mark = "violation"
)

// Line is one thing that happened.
type Line struct {
	At   time.Duration
	Lane Lane
	Mark Mark
	Who  string
	Text string
	// Times counts the same thing happening again. At is the first time.
	Times int

	weight weight
	// isCause marks what may explain all that follows: a refusal, a restart or a change from outside.
	isCause bool
	// about names the object or the job that the line tells the state of, or warns of.
	about string
	// reason is that of the Event behind a warning.
	reason string
}

// weight is how much a line adds to the story.
type weight int

const (
	detail weight = iota
	routine
	notable
	key
	ending
	essential
)

// Of returns the lines of a history and of the violations that were found in it, in order. It takes from the
// scenario the steps that leave no other trace of who did them, and what its patches change.
func Of(h *history.History, violations []verify.Violation, s *scenario.Scenario) []Line {
	b := newBuilder(h, s)
	for _, e := range h.Entries {
		b.addEntry(e)
	}

	b.weighEndings()
	b.weighWarnings()
	b.addViolations(violations)

	slices.SortStableFunc(b.lines, func(a, b Line) int { return cmp.Compare(a.At, b.At) })
	return b.lines
}

// Short returns n of the lines, in order: those that matter most and, among equals, those nearest to a fault or a
// violation. It leaves details out even if there is room. Up to n refusals, restarts and patches come on top of that.
func Short(lines []Line, n int) []Line {
	var marks []time.Duration
	for _, line := range lines {
		if line.Mark == Fault || line.Mark == Violation {
			marks = append(marks, line.At)
		}
	}

	var kept []int
	distances := make([]time.Duration, len(lines))
	for i, line := range lines {
		if line.weight > detail {
			kept = append(kept, i)
			distances[i] = distanceToNearest(marks, line.At)
		}
	}

	slices.SortStableFunc(kept, func(a, b int) int {
		return cmp.Or(cmp.Compare(lines[b].weight, lines[a].weight), cmp.Compare(distances[a], distances[b]))
	})
	cut := min(n, len(kept))
	causes := slices.DeleteFunc(slices.Clone(kept[cut:]), func(i int) bool { return !lines[i].isCause })
	kept = slices.Concat(kept[:cut], causes[:min(n, len(causes))])
	slices.Sort(kept)

	short := make([]Line, len(kept))
	for i, index := range kept {
		short[i] = lines[index]
	}
	return short
}

// distanceToNearest returns how far at is from the nearest of the sorted times, or 0 if there are none.
func distanceToNearest(times []time.Duration, at time.Duration) time.Duration {
	if len(times) == 0 {
		return 0
	}

	next, _ := slices.BinarySearch(times, at)
	before, after := times[max(next-1, 0)], times[min(next, len(times)-1)]
	return min((at - before).Abs(), (after - at).Abs())
}
