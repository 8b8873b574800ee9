package timeline

import (
	"time"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify/history"
)

// requestID tells a request from all others, in its own entry and in that of a fault which fired on it.
type requestID struct {
	actor string
	sent  time.Duration
}

func idOf(r *history.Request) requestID { return requestID{r.Actor, r.Sent} }

// warningID tells a warning from those that are not merely its repeats.
type warningID struct{ object, reason, message string }

type builder struct {
	lines    []Line
	scenario *scenario.Scenario

	// faults holds the fault that fired on a request, and answers the code that a fault answered one with.
	faults  map[requestID]*history.Fault
	answers map[requestID]int

	// roles, starts and killed are about actors.
	roles  map[string]history.Role
	starts map[string]int
	killed map[string]bool

	// states holds what was last said of each object and job, and ran the pods that were seen to run.
	states map[string]state
	ran    map[string]bool

	// warnings holds the index of each warning's line, and latest that of each speaker's newest line.
	warnings map[warningID]int
	latest   map[string]int
}

func newBuilder(h *history.History, s *scenario.Scenario) *builder {
	b := &builder{
		scenario: s,
		faults:   map[requestID]*history.Fault{},
		answers:  map[requestID]int{},
		roles:    map[string]history.Role{},
		starts:   map[string]int{},
		killed:   map[string]bool{},
		states:   map[string]state{},
		ran:      map[string]bool{},
		warnings: map[warningID]int{},
		latest:   map[string]int{},
	}

	// A fault and its request are recorded in either order.
	for _, e := range h.Entries {
		if f := e.Fault; f != nil && f.State == history.Fired && f.Request != nil {
			b.faults[idOf(f.Request)] = f
		}
		if r := e.Request; r != nil && r.Answered != 0 {
			b.answers[idOf(r)] = r.Answered
		}
	}
	return b
}

func (b *builder) addEntry(e history.Entry) {
	switch {
	case e.Request != nil:
		b.addRequest(e.At, e.Request)
	case e.Fault != nil:
		b.addFault(e.At, e.Fault)
	case e.Process != nil:
		b.addProcess(e.At, e.Process)
	case e.Owner != nil:
		b.addOwner(e.At, e.Owner)
	case e.Object != nil:
		b.addObject(e.At, *e.Object)
	case e.Step != nil:
		b.addStep(e.At, e.Step)
	case e.Gap != nil:
		b.addGap(e.At, e.Gap)
	case e.End != nil:
		b.addEnd(e.At, e.End)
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

// weighEndings raises the last key state of each thing, which is how its story ends.
func (b *builder) weighEndings() {
	last := map[string]int{}
	for i, line := range b.lines {
		if line.about != "" && line.Mark != Warning && line.weight == key {
			last[line.about] = i
		}
	}

	for _, i := range last {
		b.lines[i].weight = ending
	}
}

// weighWarnings lowers a warning if its pod ran after all, and further if it is not the first of its kind.
func (b *builder) weighWarnings() {
	warned := map[warningID]bool{}
	for i := range b.lines {
		line := &b.lines[i]
		if line.about == "" || line.Mark != Warning {
			continue
		}

		kind := warningID{object: line.about, reason: line.reason}
		switch {
		case warned[kind]:
			line.weight = detail
		case b.ran[line.about]:
			line.weight = min(line.weight, routine)
		}
		warned[kind] = true
	}
}

func because(what, why string) string {
	if why == "" {
		return what
	}
	return what + ": " + why
}
