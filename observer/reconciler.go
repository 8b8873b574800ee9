package observer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
	"github.com/sparkgap/sparkgap/internal/remedy/repair"
	"github.com/sparkgap/sparkgap/internal/spark"
)

const (
	cause    = "unobserved-driver-end"
	selector = spark.LabelRole + "=" + spark.RoleDriver + "," + spark.LabelApacheApp
)

// Options configures a Reconciler.
type Options struct {
	// Grace is how long the operator is given to record an end that it can see. A driver that ended without container
	// statuses is recorded at once.
	Grace time.Duration
	// Namespace is the one to watch. Empty means all.
	Namespace string
	// Apply permits writes. Without it the observer only reports to the audit.
	Apply bool
	// Audit receives one JSON line for each step. If it has a Sync method, that is called before each write.
	Audit io.Writer
	// Limiter paces writes. Nil means five a second after a burst of twenty.
	Limiter *rate.Limiter
}

// Reconciler moves an application to the state that its driver's end calls for, on condition that the application has
// not changed since it was read. It never writes to a pod; clean-up and restarts stay with the operator.
//
// The Java operator works from a copy of each status in its own memory, so a running one may not act on the repair
// until it restarts, and may write over it.
type Reconciler struct {
	options Options
	remedy  *repair.Remedy
	loop    *control.Loop

	apps    *control.Mirror[*unstructured.Unstructured, application]
	drivers *control.Mirror[*corev1.Pod, seenDriver]
}

type seenDriver struct {
	driver
	seen time.Time
}

// New makes no request. Call either SetupWithManager or Once on the result.
func New(config *rest.Config, options Options) (*Reconciler, error) {
	client, err := control.Connect(config)
	if err != nil {
		return nil, err
	}
	j, err := journal.New("observer", client, journal.Options{Apply: options.Apply, Audit: options.Audit, Limiter: options.Limiter}, cause)
	if err != nil {
		return nil, err
	}
	r := &Reconciler{options: options}
	r.remedy = &repair.Remedy{
		Client: client, Journal: j, Version: spark.Apache, Grace: options.Grace,
		Cause: cause, Action: "record-end", EventReason: "DriverEnded", Suspect: r.suspect, Confirm: r.confirm,
	}
	r.watch(client)
	return r, nil
}

// SetupWithManager checks that applications and pods can be listed, and adds the observer to mgr.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr manager.Manager) error {
	return errors.Join(r.loop.Setup(ctx, mgr), r.remedy.Journal.Publish(mgr))
}

// Once makes a single pass over all applications or, given a name, over the one with that driver pod.
func (r *Reconciler) Once(ctx context.Context, pod string) error {
	return r.remedy.Once(ctx, r.loop, pod)
}

// Reconcile implements reconcile.Reconciler. The request names an application.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	return control.Reconcile(ctx, request.NamespacedName, r.remedy.Step)
}

func (r *Reconciler) watch(client *control.Client) {
	r.apps = &control.Mirror[*unstructured.Unstructured, application]{
		Source: client.Applications(spark.Apache, r.options.Namespace),
		Shrink: func(u *unstructured.Unstructured) (application, bool) {
			var o object
			err := control.Decode(u, &o)
			return o.application(), r.remedy.Journal.Failed(journal.OpRead, err) == nil
		},
		Changed: func(app *control.Entry[application]) { r.loop.Enqueue(app.Key) },
	}
	r.drivers = &control.Mirror[*corev1.Pod, seenDriver]{
		Source: client.Pods(r.options.Namespace, selector),
		Shrink: func(pod *corev1.Pod) (seenDriver, bool) {
			d := summarize(pod)
			return seenDriver{d, time.Now()}, d.owner != ""
		},
		Links: func(d seenDriver) []string { return []string{string(d.owner)} },
		Changed: func(pod *control.Entry[seenDriver]) {
			r.loop.Enqueue(control.Key{Namespace: pod.Key.Namespace, Name: pod.Value.app})
		},
	}
	r.loop = &control.Loop{
		Name: "observer", Reconciler: r, Mirrors: []control.Filler{r.apps, r.drivers},
		Keys: r.apps.Keys, WatchFailed: r.remedy.Journal.WatchFailed,
	}
}

func (r *Reconciler) suspect(key control.Key) repair.Suspicion {
	app := r.apps.Get(key)
	if app == nil {
		return repair.Suspicion{}
	}
	owned := r.drivers.Linked(control.Key{Namespace: key.Namespace, Name: string(app.UID)})
	pods := make([]driver, len(owned))
	for i, pod := range owned {
		pods[i] = pod.Value.driver
	}
	i, reason := app.Value.endedDriver(pods)
	if i < 0 {
		return repair.Suspicion{UID: app.UID, Reason: reason, Recovered: app.Value.told}
	}
	pod := owned[i].Value
	due := pod.seen
	if !pod.invisible {
		if !pod.exited.IsZero() && pod.exited.Add(time.Second).Before(due) {
			due = pod.exited.Add(time.Second)
		}
		due = due.Add(r.options.Grace)
	}
	return repair.Suspicion{UID: app.UID, Driver: pod.name, Due: due}
}

// confirm reads the application first: the operator creates a driver before it says so, so the list that follows
// cannot be too old to have the current one.
func (r *Reconciler) confirm(ctx context.Context, key control.Key, s repair.Suspicion) (repair.Finding, error) {
	client := r.remedy.Client
	var app object
	if found, err := client.Application(ctx, spark.Apache, key, &app); err != nil || !found || app.UID != s.UID {
		return repair.Finding{Reason: "something else removed it"}, err
	}
	list, err := client.Core.Pods(key.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector + "=" + key.Name})
	if err != nil {
		return repair.Finding{}, fmt.Errorf("list the application's drivers: %w", err)
	}
	pods := make([]driver, len(list.Items))
	for i := range list.Items {
		pods[i] = summarize(&list.Items[i])
	}
	i, reason := app.application().endedDriver(pods)
	if i < 0 {
		return repair.Finding{Reason: reason}, nil
	}
	return repair.Finding{Reason: reason, Status: app.transition(pods[i], time.Now()), Application: &app, Driver: &list.Items[i]}, nil
}
