package timeline

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// housekeeping are the resources whose writes tell nothing about a job.
var housekeeping = []string{
	"events", "leases", "selfsubjectaccessreviews", "selfsubjectreviews", "subjectaccessreviews", "tokenreviews",
}

// laneOf puts a child in its parent's lane.
func (b *builder) laneOf(actor string) Lane {
	if parent, _, _ := strings.Cut(actor, "/"); b.roles[parent] == history.Remedy {
		return Remedy
	}
	return Subject
}

func (b *builder) addRequest(at time.Duration, r *history.Request) {
	if !b.isWorthALine(r) {
		return
	}

	line := Line{At: at, Lane: b.laneOf(r.Actor), Who: r.Actor, Text: r.String() + ": " + answerTo(r)}
	line.weight, line.Mark = weighRequest(r, line.Lane)
	line.isCause = isRefused(r)
	if changes := changesOf(r); changes != "" {
		line.Text += " (" + changes + ")"
	}
	if r.Fault == "" {
		line.At = r.Sent // A watch can tell of a write's effect before its answer is recorded.
	}
	b.add(line)
}

func (b *builder) isWorthALine(r *history.Request) bool {
	if r.Fault == "" {
		return (r.IsWrite() || isRefused(r)) && !slices.Contains(housekeeping, r.Resource)
	}

	// The line of a fault tells all there is to say about its request, unless the request went on.
	fault := b.faults[idOf(r)]
	return fault == nil || fault.Action == string(apiproxy.Hold) || fault.Action == string(apiproxy.Sigterm)
}

// isRefused leaves out a 404 to a read or a deletion, which is an answer like any other.
func isRefused(r *history.Request) bool {
	code := cmp.Or(r.Answered, r.Code)
	if code == http.StatusNotFound {
		return r.IsWrite() && r.Verb != "delete"
	}
	return code >= http.StatusBadRequest
}

// changesOf tells what a patch did to its object. An update carries all of an object, whose state has its own line.
func changesOf(r *history.Request) string {
	if r.Verb != "patch" || r.Change == nil {
		return ""
	}

	var changes []string
	for _, field := range r.Change.Fields {
		switch field.To {
		case "":
			changes = append(changes, field.Path+" removed")
		case history.Elided:
			changes = append(changes, field.Path+" changed")
		default:
			changes = append(changes, field.Path+" set to "+field.To)
		}
	}
	return strings.Join(changes, ", ")
}

func weighRequest(r *history.Request, lane Lane) (weight, Mark) {
	isPod := r.Resource == "pods"
	isApplication := spark.IsApplicationResource(r.Group, r.Resource)
	removesPod := isPod && (r.Verb == "delete" || r.Subresource == "eviction")
	createsPod := isPod && r.Verb == "create"

	if !r.Applied() {
		switch {
		case createsPod:
			return key, Warning
		case r.Code == http.StatusNotFound && !isRefused(r):
			return detail, ""
		}
		return notable, Warning
	}

	switch {
	case lane == Remedy && (isPod || isApplication):
		return essential, ""
	case removesPod:
		return ending, ""
	case createsPod:
		return key, ""
	case isApplication:
		return detail, "" // The state that it wrote has a line of its own.
	}
	return routine, ""
}

func answerTo(r *history.Request) string {
	switch {
	case r.Answered != 0:
		return statusText(r.Answered) + ", from the fault"
	case r.Code == 0:
		return "no answer"
	}
	return statusText(r.Code)
}

func statusText(code int) string {
	return strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code)))
}

// cleanExit is how package os words the end of a process that succeeded.
const cleanExit = "exit status 0"

func (b *builder) addProcess(at time.Duration, p *history.Process) {
	b.roles[p.Actor] = p.Role
	line := Line{At: at, Lane: b.laneOf(p.Actor), Who: p.Actor, Text: string(p.State)}

	switch p.State {
	case history.Started:
		b.killed[p.Actor] = false
		b.starts[p.Actor]++
		if b.starts[p.Actor] > 1 {
			line.Text, line.weight = "started again", key
			line.isCause = true
		}
	case history.Exited:
		line.Text = "ended (" + p.Exit + ")"
		if p.Exit != cleanExit && !b.killed[p.Actor] {
			line.Mark, line.weight = Warning, notable
		}
	}
	b.add(line)
}

func (b *builder) addOwner(at time.Duration, o *history.Owner) {
	// A new message is news even in the same state, as when a cancel is refused.
	job, now := "job "+o.Job, state{name: o.State, message: o.Message}
	if b.states[job] == now {
		return
	}
	b.states[job] = now

	text := because(job+" is "+o.State, o.Message)
	b.add(Line{At: at, Lane: b.laneOf(o.Actor), Who: o.Actor, Text: text, weight: key, about: job})
}
