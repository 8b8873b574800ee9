package verify

import "cmp"

// noPodWedged: a driver that never starts is terminal or gone within the SLO of its creation, and a deleted one
// within the SLO of its deletion deadline. One that starts late passes.
func noPodWedged(w *world, c *check) {
	for _, d := range w.drivers {
		switch {
		case d.started == never:
			obstacle := w.obstacle(d).of(d.owner)
			wedge := obstacle.saying("driver %s did not start within %s: %s", d.Name, c.slo, obstacle.message)
			if c.due(span{d.created, d.ended()}, wedge) {
				c.note("driver %s was cleared %d ms after its creation", d.Name, (d.ended() - d.created).Milliseconds())
			}

		case d.deadline != never:
			c.due(span{d.deadline, d.ended()}, about("still-terminating", d.Name).of(d.owner).
				saying("driver %s was still Terminating %s after its deletion deadline", d.Name, c.slo))
		}
	}
}

// obstacle names what kept a driver from starting, as far as the history shows.
func (w *world) obstacle(d *driver) breach {
	if d.ended() != never {
		return about("cleared-late", d.Name).saying("it was cleared only after %s", round(d.ended()-d.created))
	}

	for _, s := range d.sources() {
		if !s.optional && !w.existed[s.objectName] {
			return about("source-missing", d.Name, s.kind, s.name).saying("%s %s was never created", s.kind, s.name)
		}
	}

	for _, status := range d.pod.Status.ContainerStatuses {
		if waiting := status.State.Waiting; waiting != nil {
			return about("waiting", d.Name, waiting.Reason).saying("it waits with %s", cmp.Or(waiting.Reason, "no reason"))
		}
	}

	if d.pod.Spec.NodeName == "" {
		return about("unscheduled", d.Name).saying("it was never scheduled")
	}
	return about("node-silent", d.Name).saying("node %s never reported on it", d.pod.Spec.NodeName)
}
