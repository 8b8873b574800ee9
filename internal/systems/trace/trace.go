// Package trace reduces a history to what its subjects did, so that a model can be held to the real program.
package trace

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Trace is the part of an arm's history that does not depend on timing.
type Trace struct {
	// Writes are those of the subjects that the API server accepted, such as "create pods pi-0-driver", in order. One
	// that is repeated is listed only the first time: how often depends on conflicts and on what is batched.
	Writes []string `json:"writes"`
	// States are those that the jobs went through, by their applications or by an owner outside Kubernetes.
	States []string `json:"states"`
}

// Of returns the trace of a history. Leases, events and whatever a remedy wrote are left out.
func Of(h *history.History) (Trace, error) {
	var trace Trace
	isSubject := subjects(h)

	for _, e := range h.Entries {
		switch {
		case e.Request != nil && e.Request.Applied() && !e.Request.Noise():
			// The spark-submit of an actor is the actor NAME/spark-submit.
			actor, _, _ := strings.Cut(e.Request.Actor, "/")
			if write := e.Request.String(); isSubject[actor] && !slices.Contains(trace.Writes, write) {
				trace.Writes = append(trace.Writes, write)
			}

		case e.Owner != nil:
			trace.States = append(trace.States, e.Owner.State)

		case e.Object != nil:
			state, err := applicationState(e.Object)
			if err != nil {
				return Trace{}, err
			}
			trace.States = append(trace.States, state)
		}
	}
	return trace.Without(), nil
}

// subjects counts an owner outside Kubernetes even if its role is that of a remedy: it is the program under test.
func subjects(h *history.History) map[string]bool {
	isSubject := map[string]bool{}
	for _, e := range h.Entries {
		switch {
		case e.Process != nil && e.Process.Role == history.Subject:
			isSubject[e.Process.Actor] = true
		case e.Owner != nil:
			isSubject[e.Owner.Actor] = true
		}
	}

	return isSubject
}

// applicationState returns "" for any other object, and for an application that has no state yet.
func applicationState(object *history.Object) (string, error) {
	dialect := spark.DialectOf(object.APIVersion, object.Kind)
	if dialect == nil {
		return "", nil
	}

	app, err := dialect.Decode(object.Body)
	return app.Current.State, err
}

// Without removes whatever the patterns match in each write and state: the random part of a name, or a whole line
// that a race decides. A line that is then empty is dropped, and so is one that repeats the line before it.
func (t Trace) Without(patterns ...*regexp.Regexp) Trace {
	filter := func(lines []string) []string {
		kept := []string{}
		for _, line := range lines {
			for _, pattern := range patterns {
				line = pattern.ReplaceAllString(line, "")
			}
			if line != "" {
				kept = append(kept, line)
			}
		}
		return slices.Compact(kept)
	}

	return Trace{Writes: filter(t.Writes), States: filter(t.States)}
}
