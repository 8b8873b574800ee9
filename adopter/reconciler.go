package adopter

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
	"github.com/sparkgap/sparkgap/internal/remedy/repair"
	"github.com/sparkgap/sparkgap/internal/spark"
)

const cause = "lost-submission"

// Options configures a Reconciler.
type Options struct {
	Rules Rules
	// Grace is how long a live operator is given to write the status after a submission is complete. It must be
	// positive, and shorter than the operator takes to restart and run spark-submit again.
	Grace time.Duration
	// Namespace is the one to watch. Empty means all.
	Namespace string
	// Apply permits writes. Without it the adopter only reports to the audit.
	Apply bool
	// Audit receives one JSON line for each step. If it has a Sync method, that is called before each write.
	Audit io.Writer
	// Limiter paces writes. Nil means five a second after a burst of twenty.
	Limiter *rate.Limiter
}

// Reconciler writes the status that Decide restores, on condition that the application has not changed since it was
// read. It never writes to a pod.
type Reconciler struct {
	options Options
	remedy  *repair.Remedy
	loop    *control.Loop

	apps       *control.Mirror[*unstructured.Unstructured, Application]
	drivers    *control.Mirror[*corev1.Pod, driver]
	configMaps *control.Names
}

// New makes no request. Call either SetupWithManager or Once on the result.
func New(config *rest.Config, options Options) (*Reconciler, error) {
	if options.Grace <= 0 {
		return nil, errors.New("the grace must be positive, or the adopter would race every submission")
	}
	client, err := control.Connect(config)
	if err != nil {
		return nil, err
	}
	j, err := journal.New("adopter", client, journal.Options{Apply: options.Apply, Audit: options.Audit, Limiter: options.Limiter}, cause)
	if err != nil {
		return nil, err
	}
	r := &Reconciler{options: options}
	r.remedy = &repair.Remedy{
		Client: client, Journal: j, Version: spark.Kubeflow, Grace: options.Grace,
		Cause: cause, Action: "adopt", EventReason: "DriverAdopted", Suspect: r.suspect, Confirm: r.confirm,
	}
	r.watch(client)
	return r, nil
}

// SetupWithManager checks that applications, pods and ConfigMaps can be listed, and adds the adopter to mgr.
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
	enqueueOwner := func(pod *control.Entry[driver]) {
		r.loop.Enqueue(control.Key{Namespace: pod.Key.Namespace, Name: pod.Value.app})
	}
	r.apps = &control.Mirror[*unstructured.Unstructured, Application]{
		Source: client.Applications(spark.Kubeflow, r.options.Namespace),
		Shrink: func(u *unstructured.Unstructured) (Application, bool) {
			var o object
			err := control.Decode(u, &o)
			return o.application(), r.remedy.Journal.Failed(journal.OpRead, err) == nil
		},
		Changed: func(app *control.Entry[Application]) { r.loop.Enqueue(app.Key) },
	}
	r.drivers = &control.Mirror[*corev1.Pod, driver]{
		Source:  client.Pods(r.options.Namespace, spark.LabelRole+"="+spark.RoleDriver+","+spark.LabelKubeflowApp),
		Shrink:  func(pod *corev1.Pod) (driver, bool) { return summarize(pod), true },
		Links:   func(d driver) []string { return append([]string{string(d.owner)}, d.configMaps...) },
		Changed: enqueueOwner,
	}
	r.configMaps = client.SubmittedConfigMaps(r.options.Namespace, func(key control.Key) {
		for _, pod := range r.drivers.Linked(key) {
			enqueueOwner(pod)
		}
	})
	r.loop = &control.Loop{
		Name: "adopter", Reconciler: r, Mirrors: []control.Filler{r.apps, r.drivers, r.configMaps},
		Keys: r.apps.Keys, WatchFailed: r.remedy.Journal.WatchFailed,
	}
}

func (r *Reconciler) suspect(key control.Key) repair.Suspicion {
	app := r.apps.Get(key)
	if app == nil {
		return repair.Suspicion{}
	}
	s := repair.Suspicion{UID: app.UID, Reason: "it does not have exactly one driver", Recovered: slices.Contains(
		[]spark.KubeflowState{spark.KubeflowSubmitted, spark.KubeflowRunning, spark.KubeflowSucceeding, spark.KubeflowCompleted},
		spark.KubeflowState(app.Value.State))}
	owned := r.drivers.Linked(control.Key{Namespace: key.Namespace, Name: string(app.UID)})
	if len(owned) != 1 {
		return s
	}
	pod, completed := owned[0], owned[0].Born
	d := decide(app.Value, pod.Value, func(name string) bool {
		configMap := r.configMaps.Get(control.Key{Namespace: key.Namespace, Name: name})
		if configMap != nil && configMap.Born.After(completed) {
			completed = configMap.Born
		}
		return configMap != nil
	}, r.options.Rules)
	if s.Reason = d.Reason; d.Adopt {
		s.Driver, s.Due = pod.Key.Name, completed.Add(r.options.Grace)
	}
	return s
}

func (r *Reconciler) confirm(ctx context.Context, key control.Key, s repair.Suspicion) (repair.Finding, error) {
	client := r.remedy.Client
	var app object
	if found, err := client.Application(ctx, spark.Kubeflow, key, &app); err != nil || !found || app.UID != s.UID {
		return repair.Finding{Reason: "something else removed it"}, err
	}
	podKey := control.Key{Namespace: key.Namespace, Name: s.Driver}
	pod, err := client.Pod(ctx, podKey)
	// A new pod of the same name has not had its grace.
	if cached := r.drivers.Get(podKey); pod == nil || cached == nil || cached.UID != pod.UID {
		return repair.Finding{Reason: "its driver is gone"}, err
	}
	d := Decide(app.application(), pod, func(name string) bool {
		configMap, readErr := client.Metadata(ctx, "configmaps", control.Key{Namespace: key.Namespace, Name: name})
		err = errors.Join(err, readErr)
		return configMap != nil
	}, r.options.Rules)
	if !d.Adopt {
		return repair.Finding{Reason: d.Reason}, err
	}
	return repair.Finding{Reason: d.Reason, Status: d.Submission.patch(), Application: &app, Driver: pod}, nil
}
