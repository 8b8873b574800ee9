package verify

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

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
	specs   []declaration
	drivers []*driver
	// unreadable says which of its states no dialect knows.
	unreadable string
}

// claim is what an owner says from a time on.
type claim struct {
	at    time.Duration
	state string
	phase history.Phase
}

// declaration is what an application asks for its driver from a time on.
type declaration struct {
	spark.Declaration
	at time.Duration
}

// claimedPhases has what each phase of a dialect claims about the job's driver. Unknown claims nothing.
var claimedPhases = map[spark.Phase]history.Phase{
	spark.PhaseNew:       history.Waiting,
	spark.PhaseRequested: history.Waiting,
	spark.PhaseRunning:   history.Running,
	spark.PhaseSucceeded: history.Succeeded,
	spark.PhaseFailed:    history.Failed,
	spark.PhaseTimedOut:  history.Failed,
	spark.PhaseCancelled: history.Cancelled,
	spark.PhaseBetween:   history.Unknown,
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
	o.claims = append(o.claims, claim{at, posted.State, posted.Phase})
}

// change takes a state of an application.
func (o *owner) change(at time.Duration, change *history.Object) error {
	if o.dialect == nil {
		o.unreadable = fmt.Sprintf("%s is of %s, whose status sparkgap cannot read", o.title, change.APIVersion)
		return nil
	}

	app, err := o.dialect.Decode(change.Body)
	if err != nil {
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

	o.claims = append(o.claims, claim{at, state, phase})
	o.specs = append(o.specs, declaration{app.Declared, at})
	return nil
}

// declaredAt returns what the owner declared at a time, or else what it declared first. A job outside Kubernetes
// declares nothing.
func (o *owner) declaredAt(at time.Duration) spark.Declaration {
	if len(o.specs) == 0 {
		return spark.Declaration{}
	}

	later := sort.Search(len(o.specs), func(i int) bool { return o.specs[i].at > at })
	return o.specs[max(0, later-1)].Declaration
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
		for _, o := range []*owner{w.applicationOf(d, labelled), w.outsideJobs[d.Labels[w.jobLabel]]} {
			if o != nil {
				o.drivers = append(o.drivers, d)
				d.owner = cmp.Or(d.owner, o)
			}
		}
	}
}

// applicationOf goes by the owner reference. A driver that has none belongs to the application that its label names,
// if that was there when the driver was created.
func (w *world) applicationOf(d *driver, labelled map[label][]*owner) *owner {
	for _, ref := range d.OwnerReferences {
		if spark.IsApplicationKind(ref.Kind) {
			return w.applications[ref.UID]
		}
	}

	for _, dialect := range spark.Dialects {
		namesakes := labelled[label{dialect.JobLabel, d.Labels[dialect.JobLabel]}]
		last := sort.Search(len(namesakes), func(i int) bool { return namesakes[i].app.created > d.created }) - 1
		if last >= 0 && d.created < namesakes[last].app.gone {
			return namesakes[last]
		}
	}
	return nil
}
