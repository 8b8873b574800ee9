package verify

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// world is a history rearranged by object. Its lists are in order of appearance, and its maps keep every invariant
// from searching them.
type world struct {
	history *history.History
	// jobLabel ties a driver to the job of an owner outside Kubernetes.
	jobLabel string
	sameJob  []string
	// realJobs is Options.RealJobs. Without it executors and executorByUID stay empty.
	realJobs      bool
	executors     []*executor
	executorByUID map[types.UID]*executor

	objects []*object
	drivers []*driver
	owners  []*owner
	gaps    []gap
	timer   timer
	// downtime has the timers of the owners.
	downtime *downtime

	remedies     map[string]bool
	existed      map[objectName]bool
	objectByUID  map[types.UID]*object
	driverByUID  map[types.UID]*driver
	applications map[types.UID]*owner
	outsideJobs  map[string]*owner
}

// object is the life of anything but an Event, with its newest metadata.
type object struct {
	metav1.ObjectMeta
	kind          string
	created, gone time.Duration
}

type objectName struct{ kind, name string }

func replay(h *history.History, opts Options) (*world, error) {
	w := &world{
		history:      h,
		jobLabel:     cmp.Or(opts.JobLabel, spark.DefaultJobLabel),
		sameJob:      opts.SameJob,
		remedies:     map[string]bool{},
		existed:      map[objectName]bool{},
		objectByUID:  map[types.UID]*object{},
		driverByUID:  map[types.UID]*driver{},
		applications: map[types.UID]*owner{},
		outsideJobs:  map[string]*owner{},

		realJobs:      opts.RealJobs,
		executorByUID: map[types.UID]*executor{},
	}

	for _, e := range h.Entries {
		if err := w.read(e); err != nil {
			return nil, fmt.Errorf("the history has an unreadable %s %s at %s: %w", e.Object.Kind, e.Object.Name, round(e.At), err)
		}
	}

	w.timer = newTimer(w.gaps, nil)
	w.downtime = newDowntime(w)
	w.assignDrivers()
	w.assignWrites()
	for _, d := range w.drivers {
		d.recovers = matchesAny(opts.Recovers, d.Name)
	}
	return w, nil
}

// read takes in one entry. Only an object can be unreadable.
func (w *world) read(e history.Entry) error {
	switch {
	case e.Process != nil:
		w.remedies[e.Process.Actor] = e.Process.Role == history.Remedy
	case e.Gap != nil && max(0, e.Gap.Since) < e.At:
		w.gaps = append(w.gaps, gap{span{max(0, e.Gap.Since), e.At}, e.Gap.Resource})
	case e.Owner != nil:
		w.outsideJob(e.Owner).post(e.At, e.Owner)
	case e.Object != nil && e.Object.Kind != "Event":
		return w.readObject(e.At, e.Object)
	}
	return nil
}

func (w *world) readObject(at time.Duration, change *history.Object) error {
	var partial metav1.PartialObjectMetadata
	if err := json.Unmarshal(change.Body, &partial); err != nil {
		return err
	}

	o := w.objectByUID[partial.UID]
	if o == nil {
		o = &object{kind: change.Kind, created: at, gone: never}
		w.objectByUID[partial.UID] = o
		w.objects = append(w.objects, o)
	}

	o.ObjectMeta = partial.ObjectMeta
	w.existed[objectName{o.kind, o.Name}] = true
	if change.Deleted {
		o.gone = at
	}

	switch {
	case o.isDriver():
		return w.driver(o).change(at, change)
	case o.isExecutor() && w.realJobs:
		return w.readExecutor(at, o, change)
	case o.isApplication():
		return w.application(o, change).change(at, change)
	}
	return nil
}

func (o *object) isDriver() bool {
	return o.kind == "Pod" && o.Labels[spark.LabelRole] == spark.RoleDriver
}

func (o *object) isApplication() bool { return spark.IsApplicationKind(o.kind) }

func (w *world) driver(o *object) *driver {
	d := w.driverByUID[o.UID]
	if d == nil {
		d = newDriver(o)
		w.driverByUID[o.UID] = d
		w.drivers = append(w.drivers, d)
	}
	return d
}

func (w *world) application(app *object, change *history.Object) *owner {
	o := w.applications[app.UID]
	if o == nil {
		dialect := spark.DialectOf(change.APIVersion, change.Kind)
		o = &owner{title: app.kind + " " + app.Name, app: app, dialect: dialect, deleted: never}
		w.applications[app.UID] = o
		w.owners = append(w.owners, o)
	}
	return o
}

func (w *world) outsideJob(posted *history.Owner) *owner {
	o := w.outsideJobs[posted.Job]
	if o == nil {
		o = &owner{title: posted.Actor + "'s job " + posted.Job, actor: posted.Actor, deleted: never}
		w.outsideJobs[posted.Job] = o
		w.owners = append(w.owners, o)
	}
	return o
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}
