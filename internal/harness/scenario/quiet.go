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
	loaded := func(actor string) {
		if i := slices.Index(q.loading, actor); i >= 0 {
			q.loading, q.since = slices.Delete(q.loading, i, i+1), e.At
		}
	}
	switch r := e.Request; {
	case e.Process != nil && e.Process.State == history.Started:
		q.loading = append(q.loading, e.Process.Actor)
	case e.Process != nil:
		loaded(e.Process.Actor)
	case r != nil && r.Resource != "":
		loaded(r.Actor)
		if !r.IsWrite() || r.Noise() {
			return
		}
	case r != nil || e.Object != nil && e.Object.Kind == "Event":
		return
	}
	q.since = e.At
}
