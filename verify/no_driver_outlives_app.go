package verify

import (
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/verify/history"
)

// noDriverOutlivesApp: within the SLO of an application's deletion, or of the cancellation of a job outside
// Kubernetes, each of its drivers has stopped or is deleted too. A deletion that orphans them asks for the opposite.
func noDriverOutlivesApp(w *world, c *check) {
	for _, o := range w.owners {
		rule, event, since := "app-deleted", "deleted", o.deleted
		if o.app == nil {
			rule, event, since = "job-cancelled", "cancelled", o.cancelled()
		}
		if since == never || o.orphans {
			continue
		}

		for _, d := range slices.Concat(o.drivers, o.latecomers) {
			outlives := span{max(since, d.created), min(d.stopped(), d.deleted)}
			c.dueBy(w.downtime.unhinderedTimerFor(o), outlives, about(rule, d.Name).of(o).
				saying("driver %s lived on for more than %s after %s was %s", d.Name, c.slo, o.title, event))
		}
	}
}

// cancelled returns when the job was cancelled for good, which it is not if it was taken up again.
func (o *owner) cancelled() time.Duration {
	since := never
	for _, claim := range o.claims {
		switch claim.phase {
		case history.Cancelled:
			since = min(since, claim.at)
		case history.Waiting, history.Running:
			since = never
		}
	}
	return since
}
