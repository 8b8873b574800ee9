package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

const maxRequestsListed = 30

// brokenExperiment says why a history proves nothing, or returns "".
func brokenExperiment(w *world, opts Options) string {
	// A long gap is named in any case, since it is the likely cause of whatever else went wrong.
	gap := longGap(w, opts.SLO)
	if end := w.history.End(); end != nil && end.Broken != "" {
		return strings.TrimSpace(end.Broken + "\n" + gap)
	}
	if gap != "" {
		return gap
	}

	for _, fault := range opts.Faults {
		if reason := ineffective(w.history, fault); reason != "" {
			return reason
		}
	}
	return missingRecords(w)
}

// ineffective says why a fault did not take hold, or returns "". A fault that is armed may have many chances, and
// needs to fire once. Any other must take hold each time that it is injected.
func ineffective(h *history.History, name string) string {
	var armed, fired bool
	var missed *history.Fault
	for _, e := range h.Entries {
		if e.Fault == nil || e.Fault.Name != name {
			continue
		}

		switch e.Fault.State {
		case history.Armed:
			armed = true
		case history.Fired:
			fired = true
		case history.Missed:
			missed = cmp.Or(missed, e.Fault)
		}
	}

	switch {
	case fired && (armed || missed == nil):
		return ""
	case missed != nil:
		return fmt.Sprintf("the fault %s did not take hold: %s", name, missed.Reason)
	}
	return fmt.Sprintf("the fault %s never fired.\n%s", name, requestsSeen(h))
}

func requestsSeen(h *history.History) string {
	var lines []string
	seen := map[string]bool{}
	for _, e := range h.Entries {
		if e.Request == nil || e.Request.Resource == "" {
			continue
		}
		if line := e.Request.Actor + ": " + e.Request.String() + transition(e.Request); !seen[line] {
			seen[line] = true
			lines = append(lines, line)
		}
	}

	if len(lines) == 0 {
		return "The proxy saw no requests."
	}
	if more := len(lines) - maxRequestsListed; more > 0 {
		lines = append(lines[:maxRequestsListed], fmt.Sprintf("and %d more, which are in the history", more))
	}
	return "The proxy saw these requests:\n  " + strings.Join(lines, "\n  ")
}

// transition says how a write changed an application's state, in the words by which a fault can name that write.
func transition(r *history.Request) string {
	for _, dialect := range spark.Operators() {
		if state, changed := r.Change.Of(dialect.StateField); changed && r.Group == dialect.Resource.Group {
			return fmt.Sprintf(", which took %s from %q to %q", state.Path, state.From, state.To)
		}
	}
	return ""
}

// missingRecords names a pod that was created and that a finished history has no record of, or returns "".
func missingRecords(w *world) string {
	h := w.history
	if h.End() == nil || !recordsItsNamespace(w) {
		return ""
	}

	pods := map[string]bool{}
	for _, o := range w.objects {
		if o.kind == "Pod" {
			pods[o.Name] = true
			pods[o.GenerateName+"*"] = true // This is how a request names a pod whose name is left to the API server.
		}
	}

	for _, e := range h.Entries {
		r := e.Request
		if r == nil || !r.Applied() || !creates(r) || r.Resource != "pods" || r.Namespace != h.Namespace {
			continue
		}
		if r.Name != "" && !pods[r.Name] {
			return fmt.Sprintf("the history lacks records: %s created pod %s at %s, and there is no record of that pod",
				r.Actor, r.Name, round(e.At))
		}
	}
	return ""
}

// recordsItsNamespace reports whether the objects of the history's namespace were watched. A scenario's always are,
// and a Go test may record requests alone.
func recordsItsNamespace(w *world) bool {
	h := w.history
	if h.Namespace == "" {
		return false
	}

	ofScenario := slices.ContainsFunc(h.Entries, func(e history.Entry) bool { return e.Step != nil })
	return ofScenario || slices.ContainsFunc(w.objects, func(o *object) bool { return o.Namespace == h.Namespace })
}

// earlyRemedy names a remedy's write to a driver or an application that came before the first fault, or returns "".
func earlyRemedy(w *world) string {
	entries := w.history.Entries
	i := slices.IndexFunc(entries, func(e history.Entry) bool { return e.Fault != nil && e.Fault.State == history.Fired })
	if i < 0 {
		return ""
	}
	fault, firedAt := entries[i].Fault, entries[i].At

	for _, e := range writesToJobs(w) {
		r := e.Request
		// A fault on the remedy itself is meant to strike while that is at work.
		underTest := r.Actor == fault.Target || r.Fault == fault.Name
		if w.remedies[r.Actor] && r.Sent < firedAt && !underTest {
			return fmt.Sprintf("remedy %s sent %q %s before the fault %s fired, so it was not shown to clear that fault. "+
				"Start the remedy after the fault, or give it a longer grace", r.Actor, r, round(firedAt-r.Sent), fault.Name)
		}
	}
	return ""
}

// writesToJobs returns the accepted writes to drivers and to applications.
func writesToJobs(w *world) []history.Entry {
	var writes []history.Entry
	for _, d := range w.drivers {
		writes = append(writes, d.writes...)
	}

	for _, e := range w.history.Entries {
		if r := e.Request; r != nil && r.Applied() && spark.IsApplicationResource(r.Group, r.Resource) {
			writes = append(writes, e)
		}
	}
	return writes
}
