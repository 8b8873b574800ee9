package explore

import (
	"net/http"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/verify/history"
)

// profile is how an actor behaves when nothing goes wrong.
type profile struct {
	// exits is set if it ends by itself.
	exits bool
	// controller is set if it keeps running, and lists or watches before it writes. A spark-submit that waits for its
	// driver watches only afterwards.
	controller bool
	// ready is a controller's first list or watch, unless the runner knows when it is ready.
	ready *apiproxy.Match
	// readyUnasked is set if it is ready before it has listed or watched anything, as a server can be.
	readyUnasked bool
	watches      []string
}

func profileOf(actor string, h *history.History) profile {
	var (
		p                     profile
		wrote, readinessKnown bool
		firstRead             *apiproxy.Match
	)

	for _, e := range h.Entries {
		if process := e.Process; process != nil && process.Actor == actor {
			p.exits = process.State == history.Exited
			readinessKnown = readinessKnown || process.State == history.Ready
			p.readyUnasked = p.readyUnasked || process.State == history.Ready && firstRead == nil
		}

		r := e.Request
		if r == nil || r.Actor != actor || r.Noise() {
			continue
		}

		wrote = wrote || stores(*r)
		listed := r.Verb == "list" && r.Code == http.StatusOK
		if (listed || r.Watching()) && !wrote && firstRead == nil {
			firstRead = &apiproxy.Match{Verb: r.Verb, Resource: r.Resource}
		}
		if r.Watching() {
			p.watches = append(p.watches, r.Resource)
		}
	}

	switch {
	case readinessKnown:
		p.controller = true
	case firstRead != nil && !p.exits:
		p.controller, p.ready = true, firstRead
	}
	return p
}
