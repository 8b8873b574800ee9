package verify

import "github.com/sparkgap/sparkgap/verify/history"

// noJobStuck: a job that should run gets its driver or fails visibly, and no passing state outlasts the SLO. Each
// state has an SLO of its own, which runs only after the back-off that the spec asks for.
func noJobStuck(w *world, c *check) {
	for _, o := range w.owners {
		c.holdJob(o, w.downtime.unhinderedTimerFor(o), (*jobState).standstill, nil)
	}
}

// standstill says what the owner has yet to do, or returns nil.
func (j *jobState) standstill() *lapse {
	claim := j.claim
	stuck := func(rule, format string, args ...any) *lapse {
		b := about(rule, claim.state).saying("stayed "+format, append([]any{claim.state}, args...)...)
		return &lapse{breach: b, episode: claim.since, notBefore: claim.since + claim.backoff}
	}
	expectsDriver := claim.phase == history.Waiting || claim.phase == history.Running

	switch running := j.running(); {
	case claim.withdrawn:
	case j.terminating > 0: // The owner waits for Kubernetes, which no-pod-wedged judges.
	case claim.spec.suspended && claim.backoff > 0: // The attempt that it waits for is not to be made.
	case claim.passing:
		return stuck("passing-state", "%s, which should be a passing state")
	case claim.spec.suspended:
	case claim.phase == between:
		return stuck("not-resumed", "%s though its spec does not suspend it")
	case expectsDriver && j.newest == nil:
		return stuck("no-driver", "%s, with neither a driver nor a failure")
	case claim.phase == history.Waiting && running != nil:
		return stuck("passing-state", "%s while its driver %s ran", running.Name)
	}
	return nil
}
