package scenario

import (
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/verify/history"
)

// quiet follows when something last happened.
type quiet struct {
	since time.Duration
	// loading lists the actors that have started and not yet made a request for a resource.
	loading []string
}

func (q *quiet) read(e history.Entry) {
	switch {
	case e.Process != nil && e.Process.State == history.Started:
		q.loading = append(q.loading, e.Process.Actor)
	case e.Process != nil:
		q.loaded(e.Process.Actor, e.At)
	case e.Owner != nil:
		q.loaded(e.Owner.Actor, e.At)
	case e.Request != nil && e.Request.Resource != "":
		q.loaded(e.Request.Actor, e.At)
	}

	if breaksQuiet(e) {
		q.since = e.At
	}
}

func (q *quiet) loaded(actor string, at time.Duration) {
	if i := slices.Index(q.loading, actor); i >= 0 {
		q.loading = slices.Delete(q.loading, i, i+1)
		q.since = at
	}
}

// breaksQuiet passes over what goes on whatever else happens: reads, leases, events, and a node's heartbeats.
func breaksQuiet(e history.Entry) bool {
	switch {
	case e.Request != nil:
		return e.Request.IsWrite() && !e.Request.Noise()
	case e.Object != nil:
		return e.Object.Kind != "Event" && e.Object.Kind != "Node"
	default:
		return true
	}
}

// holds reports whether there has been that much quiet at a time.
func (q *quiet) holds(length, at time.Duration) bool {
	return len(q.loading) == 0 && at-q.since >= length
}
