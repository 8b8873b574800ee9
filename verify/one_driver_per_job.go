package verify

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// oneDriverPerJob: at most one driver starts per job, unless the one before failed by itself, or succeeded under a
// policy that repeats the job, or the user asked for another run. Two never run at once.
func oneDriverPerJob(w *world, c *check) {
	started := slices.DeleteFunc(slices.Clone(w.drivers), func(d *driver) bool { return d.started == never })
	slices.SortStableFunc(started, func(a, b *driver) int { return cmp.Compare(a.started, b.started) })

	previous, granted := map[job]*driver{}, grantedReruns{}
	for _, d := range started {
		job := w.jobOf(d)
		if before := previous[job]; before != nil {
			checkSuccessor(job, before, d, granted, c)
		}
		previous[job] = d
	}
}

func checkSuccessor(job job, before, next *driver, granted grantedReruns, c *check) {
	// A driver that a drain or a user has stopped may be deleted once more, by an operator that cleans up after it.
	deleter := before.firstWriter(func(r *history.Request) bool { return deletes(r) && r.Sent <= before.stopped() })

	var b breach
	overlap := before.stopped() > next.started

	switch {
	case overlap:
		b = about("two-live", next.Name).saying("%s had two live drivers: %s and %s", job.title, before.Name, next.Name)

	case before.podSucceeded() && !next.spec.Repeats:
		b = about("after-success", next.Name).
			saying("%s ran twice: driver %s started after %s had succeeded", job.title, next.Name, before.Name)

	case deleter != "" && !before.stoppedByItself:
		b = about("deleted-live", next.Name, deleter).
			saying("%s ran twice: %s deleted the live driver %s, and a second one started", job.title, deleter, before.Name)

	default:
		return
	}

	if overlap || !granted.take(next) {
		b.cause = next.created
		c.violate(next.started, b.of(next.owner))
	}
}

// grantedReruns counts how many of each owner's requests for another run have been met.
type grantedReruns map[*owner]int

// take reports whether the driver meets a request that no other has. Each request is good for one driver, even if it
// came before the one that is replaced: that may have been on its way by then.
func (g grantedReruns) take(d *driver) bool {
	o := d.owner
	if o == nil || g[o] == len(o.reruns) || o.reruns[g[o]] > d.started {
		return false
	}

	g[o]++
	return true
}

// job is the same for the drivers that do the same work.
type job struct {
	title string
	owner *owner
	// name is the one that a submitter gave the job. A driver that nothing ties to others has its uid.
	name string
	uid  types.UID
}

// jobOf goes by the labels of Options.SameJob, else the job label, else the application, else the submitting actor and
// the name that it gave the job. Labels come first because a launcher may create an application for each attempt.
func (w *world) jobOf(d *driver) job {
	if labels := w.jobLabelsOf(d); labels != "" {
		return job{title: "the job " + labels}
	}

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

// jobLabelsOf returns the labels of Options.SameJob as a selector, or "" if one is missing. A label that the driver
// lacks may be on its application.
func (w *world) jobLabelsOf(d *driver) string {
	var pairs []string
	for _, key := range w.sameJob {
		value := d.Labels[key]
		if value == "" && d.owner != nil && d.owner.app != nil {
			value = d.owner.app.Labels[key]
		}
		if value == "" {
			return ""
		}
		pairs = append(pairs, key+"="+value)
	}
	return strings.Join(pairs, ",")
}
