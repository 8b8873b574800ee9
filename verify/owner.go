package verify

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// owner is an application, or a job that is kept outside Kubernetes.
type owner struct {
	title string
	// app is nil for a job outside Kubernetes, and dialect also for an application that no dialect reads.
	app     *object
	dialect *spark.Dialect
	// actor posts the states of a job outside Kubernetes.
	actor string

	claims  []claim
	specs   []*spec
	drivers []*driver
	// latecomers are the drivers that have only its name on them, and were created when it was gone.
	latecomers []*driver
	// reruns are the times at which its user asked for another run.
	reruns []time.Duration
	// deleted is when an application's deletion first showed, and orphans is set if that was to spare its drivers.
	deleted time.Duration
	orphans bool
	// unreadable says which of its states no dialect knows.
	unreadable string
}

// claim is what an owner says from a time on.
type claim struct {
	at    time.Duration
	state string
	phase history.Phase
	// from is the state before this one, and since is when this one was entered, or entered anew by another attempt.
	from  string
	since time.Duration

	spec *spec
	// passing is set for a state that the owner must leave by itself, once the back-off is over.
	passing bool
	backoff time.Duration
	// withdrawn is set once an application is being deleted.
	withdrawn bool
}

func (c claim) succeeded() bool { return c.phase == history.Succeeded }

// between is the claim that no attempt is under way, since the job is suspended or waits for the next.
const between history.Phase = "between"

// claimedPhases has what each phase of a dialect claims about the job's driver. Unknown claims nothing.
var claimedPhases = map[spark.Phase]history.Phase{
	spark.PhaseNew:       history.Waiting,
	spark.PhaseRequested: history.Waiting,
	spark.PhaseRunning:   history.Running,
	spark.PhaseSucceeded: history.Succeeded,
	spark.PhaseFailed:    history.Failed,
	spark.PhaseTimedOut:  history.Failed,
	spark.PhaseCancelled: history.Cancelled,
	spark.PhaseBetween:   between,
	spark.PhaseReleased:  history.Unknown,
}

var postedPhases = []history.Phase{
	history.Waiting, history.Running, history.Succeeded, history.Failed, history.Cancelled, history.Unknown,
}

// post takes a state of a job outside Kubernetes.
func (o *owner) post(at time.Duration, posted *history.Owner) {
	if !slices.Contains(postedPhases, posted.Phase) {
		o.unreadable = fmt.Sprintf("%s has the phase %q, which sparkgap does not know", o.title, posted.Phase)
	}
	o.add(claim{at: at, state: posted.State, phase: posted.Phase, spec: noSpec})
}

// add appends a claim, with what the one before it tells.
func (o *owner) add(next claim) {
	last := o.claimAt(next.at)

	next.from, next.since = last.state, next.at
	if len(o.claims) > 0 && next.state == last.state {
		next.from = last.from
		if next.backoff == last.backoff { // A back-off grows with each attempt that fails in the same state.
			next.since = last.since
		}
	}
	o.claims = append(o.claims, next)
}

// claimAt returns what the owner said at a time, which is nothing before its first claim.
func (o *owner) claimAt(at time.Duration) claim {
	later := sort.Search(len(o.claims), func(i int) bool { return o.claims[i].at > at })
	if later == 0 {
		return claim{spec: noSpec}
	}
	return o.claims[later-1]
}

// change takes a state of an application.
func (o *owner) change(at time.Duration, change *history.Object) error {
	if change.Deleted || o.app.DeletionTimestamp != nil {
		o.deleted = min(o.deleted, at)
		o.orphans = o.orphans || slices.Contains(o.app.Finalizers, metav1.FinalizerOrphanDependents)
	}

	if o.dialect == nil {
		o.unreadable = fmt.Sprintf("%s is of %s, whose status sparkgap cannot read", o.title, change.APIVersion)
		return nil
	}

	app, err := o.dialect.Decode(change.Body)
	if err != nil {
		return err
	}

	if err := o.readSpec(at, app, change.Body); err != nil {
		return err
	}

	state := cmp.Or(app.Status.State, "new")
	phase, known := claimedPhases[app.Status.Phase]
	if !known {
		o.unreadable = fmt.Sprintf("%s has the state %q, which sparkgap does not know", o.title, state)
	}
	if !known || change.Deleted {
		phase = history.Unknown
	}

	o.add(claim{
		at: at, state: state, phase: phase, spec: o.specAt(at),
		passing:   slices.Contains(o.dialect.Passing, app.Current.State),
		backoff:   app.Backoff,
		withdrawn: o.deleted != never,
	})
	return nil
}

// label is a label with its value.
type label struct{ key, value string }

// assignDrivers gives each owner its drivers. A driver can belong to an application and to a job outside Kubernetes.
func (w *world) assignDrivers() {
	labelled := map[label][]*owner{}
	for _, o := range w.owners {
		if o.dialect != nil {
			name := label{o.dialect.JobLabel, o.app.Name}
			labelled[name] = append(labelled[name], o)
		}
	}

	for _, d := range w.drivers {
		app, isLate := w.applicationOf(d, labelled)
		if isLate {
			app.latecomers = append(app.latecomers, d)
			app = nil
		}

		for _, o := range []*owner{app, w.outsideJobs[d.Labels[w.jobLabel]]} {
			if o != nil {
				o.drivers = append(o.drivers, d)
				d.owner = cmp.Or(d.owner, o)
			}
		}
	}

	for _, o := range w.owners {
		o.assignSpecs()
	}
}

// applicationOf goes by the owner reference. A driver that has none belongs to the application that its label names,
// and is late if that was gone when the driver was created.
func (w *world) applicationOf(d *driver, labelled map[label][]*owner) (app *owner, isLate bool) {
	for _, ref := range d.OwnerReferences {
		if spark.IsApplicationKind(ref.Kind) {
			return w.applications[ref.UID], false
		}
	}

	for _, dialect := range spark.Dialects {
		namesakes := labelled[label{dialect.JobLabel, d.Labels[dialect.JobLabel]}]
		last := sort.Search(len(namesakes), func(i int) bool { return namesakes[i].app.created > d.created }) - 1
		if last >= 0 {
			return namesakes[last], d.created >= namesakes[last].app.gone
		}
	}
	return nil, false
}
