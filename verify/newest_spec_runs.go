package verify

// newestSpecRuns: the driver that runs is of the newest spec. An operator that runs a job again after an edit has the
// SLO to delete the old driver. Any other may leave that alone, and must make the next one from the new spec.
func newestSpecRuns(w *world, c *check) {
	for _, o := range w.owners {
		t := w.downtime.unhinderedTimerFor(o)

		switch {
		case len(o.specs) == 0:
		case o.dialect.RerunsOnEdit:
			c.holdJob(o, t, (*jobState).ignoredEdit, nil)
		default:
			checkNewDrivers(o, t, c)
		}
	}
}

// ignoredEdit says how the job lags behind its spec, or returns nil.
func (j *jobState) ignoredEdit() *lapse {
	d, spec := j.newest, j.claim.spec
	lags := func(rule, format string) *lapse { return &lapse{breach: about(rule, d.Name).saying(format, d.Name)} }

	switch {
	case spec == noSpec || j.claim.withdrawn || !j.kept(d):
	case j.claim.phase == between: // The owner has seen the edit, and no-job-stuck judges what it makes of it.
	case spec.suspended && d.stopped() > j.at:
		return lags("suspend-ignored", "was suspended and kept its driver %s")
	case spec.revision == d.spec.revision:
	case d.stopped() > j.at:
		return lags("stale-driver", "kept its driver %s, which is of an older spec")
	default:
		return lags("edit-ignored", "did not run its newest spec: its last driver %s was of an older one")
	}
	return nil
}

// checkNewDrivers allows for a submission that was under way when the edit came.
func checkNewDrivers(o *owner, t timer, c *check) {
	for _, d := range o.drivers {
		newest := o.specAt(d.created)
		if d.spec.revision != newest.revision {
			c.dueBy(t, span{newest.at, d.created}, about("stale-driver", d.Name).of(o).
				saying("%s got the driver %s of an older spec, more than %s after an edit", o.title, d.Name, c.slo))
		}
	}
}
