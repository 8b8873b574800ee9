package verify

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// oneDriverPerJob: at most one driver starts per job, unless the one before failed by itself, or succeeded under a
// policy that repeats the job.
func oneDriverPerJob(w *world, c *check) {
	started := slices.DeleteFunc(slices.Clone(w.drivers), func(d *driver) bool { return d.started == never })
	slices.SortStableFunc(started, func(a, b *driver) int { return cmp.Compare(a.started, b.started) })

	previous := map[job]*driver{}
	for _, d := range started {
		job := w.jobOf(d)
		if before := previous[job]; before != nil {
			checkSuccessor(job, before, d, c)
		}
		previous[job] = d
	}
}

func checkSuccessor(job job, before, next *driver, c *check) {
	repeats := next.owner != nil && next.owner.declaredAt(next.created).Repeats
	// A driver that a drain or a user has stopped may be deleted once more, by an operator that cleans up after it.
	deleter := before.firstWriter(func(r *history.Request) bool { return deletes(r) && r.Sent <= before.stopped() })

	switch {
	case before.stopped() > next.started:
		c.violate(next.started, about("two-live", next.Name).
			saying("%s had two live drivers: %s and %s", job.title, before.Name, next.Name))

	case before.podSucceeded() && !repeats:
		c.violate(next.started, about("after-success", next.Name).
			saying("%s ran twice: driver %s started after %s had succeeded", job.title, next.Name, before.Name))

	case deleter != "" && !before.stoppedByItself:
		c.violate(next.started, about("deleted-live", next.Name, deleter).
			saying("%s ran twice: %s deleted the live driver %s, and a second one started", job.title, deleter, before.Name))
	}
}

// job is the same for the drivers that do the same work.
type job struct {
	title string
	owner *owner
	// name is the one that a submitter gave the job. A driver that nothing ties to others has its uid.
	name string
	uid  types.UID
}

// jobOf goes by the job label, else the application, else the submitting actor and the name that it gave the job. The
// label comes first because a launcher may create an application for each attempt at one job.
func (w *world) jobOf(d *driver) job {
	tag := d.Labels[w.jobLabel]
	if o := w.outsideJobs[tag]; o != nil {
		return job{title: o.title, owner: o}
	}
	if tag != "" {
		return job{title: "the job " + tag}
	}
	if d.owner != nil {
		return job{title: d.owner.title, owner: d.owner}
	}
	if submitter := d.firstWriter(creates); submitter != "" {
		return job{title: submitter + "'s job", name: d.Labels[spark.LabelAppName]}
	}
	return job{uid: d.UID}
}
