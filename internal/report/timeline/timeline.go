// Package timeline turns a history into lines that a person can read, each in the lane of whoever acted. It is pure,
// and it neither redacts nor escapes: its text is the history's.
package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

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
	// about names the object or the job that the line tells the state of, or warns of.
	about string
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

// Of returns the lines of a history and of the violations that were found in it, in order.
func Of(h *history.History, violations []verify.Violation) []Line {
	b := &builder{
		history: h, roles: map[string]history.Role{}, starts: map[string]int{}, killed: map[string]bool{}, ran: map[string]bool{},
		states: map[string]string{}, warnings: map[string]int{}, latest: map[string]int{},
	}
	for _, e := range h.Entries {
		b.read(e)
	}
	b.reweigh()
	for i, v := range violations {
		line := Line{At: v.At, Mark: Violation, Who: "VIOLATED", Text: v.Invariant + ": " + v.Message, weight: essential}
		if slices.ContainsFunc(violations[:i], func(earlier verify.Violation) bool { return earlier.Invariant == v.Invariant }) {
			line.weight = notable
		}
		b.add(line)
	}
	slices.SortStableFunc(b.lines, func(a, b Line) int { return cmp.Compare(a.At, b.At) })
	return b.lines
}

// Short returns at most n of the lines, in order: those that matter most and, among equals, those nearest to a fault
// or a violation. It leaves details out even if there is room.
func Short(lines []Line, n int) []Line {
	var kept []int
	var marks []time.Duration
	for i, line := range lines {
		if line.weight > detail {
			kept = append(kept, i)
		}
		if line.Mark == Fault || line.Mark == Violation {
			marks = append(marks, line.At)
		}
	}
	distance := make([]time.Duration, len(lines))
	for _, i := range kept {
		for j, at := range marks {
			if d := (lines[i].At - at).Abs(); j == 0 || d < distance[i] {
				distance[i] = d
			}
		}
	}
	slices.SortStableFunc(kept, func(a, b int) int {
		return cmp.Or(cmp.Compare(lines[b].weight, lines[a].weight), cmp.Compare(distance[a], distance[b]))
	})
	kept = kept[:min(n, len(kept))]
	slices.Sort(kept)
	short := make([]Line, len(kept))
	for i, index := range kept {
		short[i] = lines[index]
	}
	return short
}

type builder struct {
	history *history.History
	lines   []Line
	roles   map[string]history.Role
	starts  map[string]int
	// killed holds actors, and ran holds pods.
	killed, ran map[string]bool
	// states holds what was last said of each object and job.
	states map[string]string
	// warnings holds the index of each warning's line, and latest that of each speaker's newest line.
	warnings, latest map[string]int
}

func (b *builder) read(e history.Entry) {
	switch {
	case e.Request != nil:
		b.request(e.At, *e.Request)
	case e.Fault != nil:
		b.fault(e.At, *e.Fault)
	case e.Process != nil:
		b.process(e.At, *e.Process)
	case e.Owner != nil:
		b.owner(e.At, *e.Owner)
	case e.Step != nil:
		b.step(e.At, *e.Step)
	case e.Object != nil:
		b.object(e.At, *e.Object)
	case e.End != nil && e.End.Broken != "":
		b.add(Line{At: e.At, Lane: API, Mark: Warning, Who: "sparkgap", Text: "gave up: " + e.End.Broken, weight: essential})
	}
}

// reweigh goes by what came later. The last key state of a thing is how its story ends. A warning matters less if its
// pod ran after all, and hardly at all if it is not the first of its kind.
func (b *builder) reweigh() {
	last, warned := map[string]*Line{}, map[string]bool{}
	for i := range b.lines {
		line := &b.lines[i]
		reason, _, _ := strings.Cut(line.Text, ":")
		switch {
		case line.about == "":
		case line.Mark != Warning && line.weight == key:
			last[line.about] = line
		case line.Mark == Warning && warned[line.about+reason]:
			line.weight = detail
		case line.Mark == Warning:
			if warned[line.about+reason] = true; b.ran[line.about] {
				line.weight = min(line.weight, routine)
			}
		}
	}
	for _, line := range last {
		line.weight = ending
	}
}

// add appends a line, or counts it if it repeats the speaker's last one, as a retry does.
func (b *builder) add(line Line) {
	if i, spoke := b.latest[line.Who]; spoke && b.lines[i].Text == line.Text {
		b.lines[i].Times++
		return
	}
	line.Times = 1
	b.latest[line.Who] = len(b.lines)
	b.lines = append(b.lines, line)
}

// changed records the state of something, and reports whether it is news.
func (b *builder) changed(id, state string) bool {
	before := b.states[id]
	b.states[id] = state
	return before != state
}
