package verify

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// workloadGroups hold Kubernetes' own owners of pods, which claim nothing about a Spark job.
var workloadGroups = []string{"", "apps", "batch"}

// statusIsTrue: within the SLO an owner's status agrees with its driver. The SLO does not run while the harness keeps
// the owner down.
func statusIsTrue(w *world, c *check) {
	down := newDowntime(w)
	for _, o := range w.owners {
		c.unreadable = cmp.Or(c.unreadable, o.unreadable)
		checkClaims(o, down.timerFor(o), c)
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

// checkClaims holds each stretch in which an owner's claims were untrue to the SLO.
func checkClaims(o *owner, t timer, c *check) {
	var (
		job   jobState
		lie   *breach
		since time.Duration
	)
	endLie := func(until time.Duration) bool {
		b := lie.saying("%s %s, for more than %s", o.title, lie.message, c.slo)
		lie = nil
		return c.dueBy(t, span{since, until}, b)
	}

	changes := changesOf(o)
	for i, change := range changes {
		change.apply(&job)
		at := change.at
		if i+1 < len(changes) && changes[i+1].at == at {
			continue
		}

		switch now := job.disagreement(at); {
		case lie == nil:
			lie, since = now, at
		case now == nil:
			if endLie(at) && job.claim.phase == history.Failed {
				c.note("%s became %s %d ms after its driver ended", o.title, job.claim.state, (at - since).Milliseconds())
			}
		case at <= t.withGaps.after(since, c.slo):
			lie = now // The message tells of the state at the deadline.
		}
	}

	if lie != nil {
		endLie(never)
	}
}

// jobState is what an owner claims at one moment, and what its drivers have done by then.
type jobState struct {
	claim claim
	// alive counts the drivers that exist and are not terminal.
	alive int
	// newest was created last. Of those that started, lastStopped stopped last.
	newest, lastStopped *driver
	// started lists the drivers that have started, less some that have stopped since.
	started []*driver
}

// jobChange is a moment at which agreement can change.
type jobChange struct {
	at    time.Duration
	apply func(*jobState)
}

func changesOf(o *owner) []jobChange {
	var changes []jobChange
	add := func(at time.Duration, apply func(*jobState)) {
		if at != never {
			changes = append(changes, jobChange{at, apply})
		}
	}

	for _, c := range o.claims {
		add(c.at, func(j *jobState) { j.claim = c })
	}

	for _, d := range o.drivers {
		add(d.created, func(j *jobState) { j.newest, j.alive = d, j.alive+1 })
		add(d.ended(), func(j *jobState) { j.alive-- })
		if d.started != never {
			add(d.started, func(j *jobState) { j.started = append(j.started, d) })
			add(max(d.started, d.stopped()), func(j *jobState) { j.lastStopped = d })
		}
	}

	slices.SortStableFunc(changes, func(a, b jobChange) int { return cmp.Compare(a.at, b.at) })
	return changes
}

// running returns a driver in which Spark is at work, or nil. The time must not go back between calls.
func (j *jobState) running(at time.Duration) *driver {
	for len(j.started) > 0 {
		last := len(j.started) - 1
		if j.started[last].stopped() > at {
			return j.started[last]
		}
		j.started = j.started[:last]
	}
	return nil
}

// disagreement says how the claim is untrue at a time, or returns nil.
func (j *jobState) disagreement(at time.Duration) *breach {
	untrue := func(rule, format string, d *driver) *breach {
		b := about(rule, j.claim.state, d.Name).saying("said %s "+format, j.claim.state, d.Name)
		return &b
	}
	running, allDead := j.running(at), j.newest != nil && j.alive == 0

	switch j.claim.phase {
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
		case allDead && j.newest.podSucceeded():
			return untrue("driver-succeeded", "though its driver %s succeeded", j.newest)
		}

	case history.Succeeded:
		switch last := j.lastStopped; {
		case running != nil:
			return untrue("driver-runs", "while its driver %s ran", running)
		case last == nil:
			b := about("no-driver-ran", j.claim.state).saying("said %s though no driver ever ran", j.claim.state)
			return &b
		case last.jobSucceeded():
		case last.stoppedByItself:
			return untrue("driver-failed", "though its driver %s failed", last)
		default:
			return untrue("driver-killed", "though its driver %s was killed", last)
		}
	}
	return nil
}
