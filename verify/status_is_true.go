package verify

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// workloadGroups hold Kubernetes' own owners of pods, which claim nothing about a Spark job.
var workloadGroups = []string{"", "apps", "batch"}

// statusIsTrue: within the SLO an owner's status agrees with its driver. The SLO does not run while the harness keeps
// the owner down.
func statusIsTrue(w *world, c *check) {
	for _, o := range w.owners {
		c.unreadable = cmp.Or(c.unreadable, o.unreadable)
		c.holdJob(o, w.downtime.timerFor(o), (*jobState).disagreement, func(j *jobState, untrue span) {
			if j.claim.phase == history.Failed {
				c.note("%s became %s %d ms after its driver ended", o.title, j.claim.state, untrue.length().Milliseconds())
			}
		})
	}

	for _, d := range w.drivers {
		c.unreadable = cmp.Or(c.unreadable, unknownOwner(d))
	}
}

// unknownOwner names a custom resource that owns a driver and that no dialect reads, or returns "".
func unknownOwner(d *driver) string {
	for _, ref := range d.OwnerReferences {
		group := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group
		if !slices.Contains(workloadGroups, group) && spark.DialectOf(ref.APIVersion, ref.Kind) == nil {
			return fmt.Sprintf("driver %s belongs to %s %s of %s, whose status sparkgap cannot read",
				d.Name, ref.Kind, ref.Name, ref.APIVersion)
		}
	}
	return ""
}

// disagreement says how the claim is untrue, or returns nil.
func (j *jobState) disagreement() *lapse {
	untrue := func(rule, format string, d *driver) *lapse {
		return &lapse{breach: about(rule, j.claim.state, d.Name).saying("said %s "+format, j.claim.state, d.Name)}
	}
	running, allDead := j.running(), j.newest != nil && j.alive == 0

	switch j.claim.phase {
	case between:
		switch last := j.lastStopped; {
		case j.kept(running):
			return untrue("driver-runs", "while its driver %s ran", running)
		case j.kept(last) && last.stopped() > j.claim.since:
			return untrue("driver-ended", "while its driver %s ran and ended", last)
		}

	case history.Waiting, history.Running:
		if allDead {
			return untrue("driver-dead", "while its driver %s was dead", j.newest)
		}

	case history.Cancelled:
		if running != nil {
			return untrue("driver-runs", "while its driver %s ran", running)
		}

	case history.Failed:
		switch {
		case running != nil:
			return untrue("driver-runs", "while its driver %s ran", running)
		case j.newest != nil && j.newest.created < j.lastBreak: // What failed is a later attempt, which got no driver.
		case allDead && j.newest.podSucceeded():
			return untrue("driver-succeeded", "though its driver %s succeeded", j.newest)
		}

	case history.Succeeded:
		switch last := j.lastStopped; {
		case running != nil:
			return untrue("driver-runs", "while its driver %s ran", running)
		case last == nil:
			return &lapse{breach: about("no-driver-ran", j.claim.state).saying("said %s though no driver ever ran", j.claim.state)}
		case last.jobSucceeded():
		case last.stoppedByItself:
			return untrue("driver-failed", "though its driver %s failed", last)
		default:
			return untrue("driver-killed", "though its driver %s was killed", last)
		}
	}
	return nil
}
