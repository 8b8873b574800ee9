package observer

import (
	"context"
	"fmt"
	"io"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
	"github.com/sparkgap/sparkgap/internal/remedy/repair"
	"github.com/sparkgap/sparkgap/internal/spark"
)

const leftToTheTimeout = "its restart policy is " + spark.ApacheOnInfrastructureFailure +
	", under which the operator retries after the driver's start timeout but not after a failed driver, " +
	"so a repair would cost the job its retry"

// Options configures a Reconciler.
type Options struct {
	// Grace sets how often a driver that was left alone is looked at again, between a second and a minute. It does not
	// delay a repair: the operator cannot see such an end, however long it is given.
	Grace time.Duration
	// Namespace is the one to watch, or several with commas between. Empty means all.
	Namespace string
	// Apply permits writes. Without it the observer only reports to the audit.
	Apply bool
	// Audit receives one JSON line for each step. If it has a Sync method, that is called before each write.
	Audit io.Writer
	// Limiter paces writes. Nil means five a second after a burst of twenty.
	Limiter *rate.Limiter
	// MaxActionsPerHour stops the writes for as long as this process has made so many in the last hour. Zero means no
	// ceiling.
	MaxActionsPerHour int
}

func (o Options) journal() journal.Options {
	return journal.Options{Apply: o.Apply, Audit: o.Audit, Limiter: o.Limiter, MaxActionsPerHour: o.MaxActionsPerHour}
}

func (o Options) scope() control.Scope { return control.ScopeOf(o.Namespace) }

// Reconciler adds one terminated container status to a driver that has ended without any, on condition that the pod
// has not changed since it was read. The operator then sees the end, and cleans up and retries by its own policy.
//
// It never writes to an application: the operator works from a copy of each status in its own memory, and would not
// notice.
type Reconciler struct {
	remedy  *repair.Remedy[object, application]
	drivers *control.Mirror[*corev1.Pod, cachedDriver]
}

type cachedDriver struct {
	driver
	// seen is when this version of the pod arrived.
	seen time.Time
}

// New makes no request. Call either SetupWithManager or Once on the result.
func New(config *rest.Config, options Options) (*Reconciler, error) {
	r := &Reconciler{}
	rule := repair.Rule[object, application]{
		Name:          "observer",
		Cause:         "unobserved-driver-end",
		Action:        "record-end",
		EventReason:   "DriverEnded",
		Operator:      spark.ApacheDialect,
		NeedsOperator: true,
		Summarize:     (*object).application,
		Suspect:       r.suspect,
		Confirm:       r.confirm,
	}

	remedy, err := repair.New(config, rule, repair.Options{
		Journal: options.journal(),
		Scope:   options.scope(),
		Grace:   options.Grace,
	})
	if err != nil {
		return nil, err
	}

	r.remedy = remedy
	r.addMirror()
	return r, nil
}

// SetupWithManager checks that applications and pods can be listed, and adds the observer to mgr.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr manager.Manager) error {
	return r.remedy.Setup(ctx, mgr)
}

// Once makes a single pass over all applications or, given a name, over the one with that driver pod. It does not wait
// for the operator to act on a repair.
func (r *Reconciler) Once(ctx context.Context, pod string) error {
	return r.remedy.Once(ctx, pod)
}

// Reconcile implements reconcile.Reconciler. The request names an application.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	return r.remedy.Loop.Reconcile(ctx, request)
}

func (r *Reconciler) addMirror() {
	loop := r.remedy.Loop

	r.drivers = &control.Mirror[*corev1.Pod, cachedDriver]{
		Source: r.remedy.Drivers(),
		Shrink: func(pod *corev1.Pod) (cachedDriver, bool) {
			d := summarize(pod)
			return cachedDriver{driver: d, seen: time.Now()}, d.owner != ""
		},
		Links: func(d cachedDriver) []string { return []string{string(d.owner)} },
		Changed: func(pod *control.Entry[cachedDriver]) {
			loop.Enqueue(control.Key{Namespace: pod.Key.Namespace, Name: pod.Value.app})
		},
	}

	loop.Mirrors = append(loop.Mirrors, r.drivers)
}

func (r *Reconciler) suspect(app *control.Entry[application]) repair.Suspicion {
	owned := r.drivers.Linked(control.Key{Namespace: app.Key.Namespace, Name: string(app.UID)})
	drivers := make([]driver, len(owned))
	for i, pod := range owned {
		drivers[i] = pod.Value.driver
	}

	index, reason := app.Value.missedDriver(drivers)
	suspicion := repair.Suspicion{Attempt: app.Value.attempt, Progress: app.Value.progress, Reason: reason}
	if index == noDriver {
		return suspicion
	}

	missed := owned[index].Value
	suspicion.Driver = missed.name
	suspicion.Due = missed.seen
	suspicion.Written = missed.repaired
	return suspicion
}

// confirm lists the drivers after the application was read. The operator creates a driver before it says so, so the
// list cannot be too old to have the current one.
func (r *Reconciler) confirm(
	ctx context.Context, live *object, _ application, _ repair.Suspicion,
) (repair.Finding, error) {
	client := r.remedy.Client

	selector := labels.Set{spark.LabelRole: spark.RoleDriver, spark.LabelApacheApp: live.Name}
	pods, err := client.Core.Pods(live.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return repair.Finding{}, fmt.Errorf("list the application's drivers: %w", err)
	}

	drivers := make([]driver, len(pods.Items))
	for i := range pods.Items {
		drivers[i] = summarize(&pods.Items[i])
	}

	app := live.application()
	index, reason := app.missedDriver(drivers)
	switch {
	case index == noDriver:
		return repair.Finding{Reason: reason}, nil
	case drivers[index].repaired:
		return repair.Finding{Reason: "its driver has been repaired already"}, nil
	case app.awaitsTimeout:
		return repair.Finding{Reason: leftToTheTimeout}, nil
	}

	pod := &pods.Items[index]
	patch, err := repairPatch(pod)
	if err != nil {
		return repair.Finding{}, err
	}

	return repair.Finding{
		Reason:          reason,
		Patch:           patch,
		ResourceVersion: pod.ResourceVersion,
		Driver:          pod,
		Write: func(ctx context.Context) error {
			return client.PatchPodStatus(ctx, control.Key{Namespace: pod.Namespace, Name: pod.Name}, fieldManager, patch)
		},
	}, nil
}
