package verify

// healthyUntouched: no remedy writes to a started driver, or to one that is listed as recovering. A write that the
// API server refused did no harm.
func healthyUntouched(w *world, c *check) {
	for _, d := range w.drivers {
		for _, e := range d.writes {
			r := e.Request
			if !w.remedies[r.Actor] {
				continue
			}

			switch {
			case d.started <= e.At:
				c.violate(e.At, about("had-started", d.Name, r.Actor, r.Verb).
					saying("remedy %s sent %q, and that driver had started", r.Actor, r))
			case d.recovers:
				c.violate(e.At, about("would-recover", d.Name, r.Actor, r.Verb).
					saying("remedy %s sent %q, and that driver would have recovered", r.Actor, r))
			}
		}
	}
}
