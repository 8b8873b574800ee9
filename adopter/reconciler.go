package adopter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
	"github.com/sparkgap/sparkgap/internal/remedy/repair"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// Options configures a Reconciler.
type Options struct {
	Rules Rules
	// Grace is how long a live operator is given to write the status after a submission is complete. It must be
	// positive, and shorter than the operator takes to restart and run spark-submit again.
	Grace time.Duration
	// Namespace is the one to watch, or several with commas between. Empty means all.
	Namespace string
	// Apply permits writes. Without it the adopter only reports to the audit.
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

// Reconciler writes the status that Decide restores, on condition that the application has not changed since it was
// read. It never writes to a pod.
type Reconciler struct {
	options Options
	remedy  *repair.Remedy[object, Application]

	drivers    *control.Mirror[*corev1.Pod, driver]
	configMaps *control.Names
}

// New makes no request. Call either SetupWithManager or Once on the result.
func New(config *rest.Config, options Options) (*Reconciler, error) {
	if options.Grace <= 0 {
		return nil, errors.New("the grace must be positive, or the adopter would race every submission")
	}

	r := &Reconciler{options: options}
	rule := repair.Rule[object, Application]{
		Name:        "adopter",
		Cause:       "lost-submission",
		Action:      "adopt",
		EventReason: "DriverAdopted",
		Operator:    spark.KubeflowDialect,
		Summarize:   (*object).application,
		Carry:       keepSubmittedGeneration,
		Suspect:     r.suspect,
		Confirm:     r.confirm,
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
	r.addMirrors()
	return r, nil
}

// SetupWithManager checks that applications, pods and ConfigMaps can be listed, and adds the adopter to mgr.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr manager.Manager) error {
	return r.remedy.Setup(ctx, mgr)
}

// Once makes a single pass over all applications or, given a name, over the one with that driver pod.
func (r *Reconciler) Once(ctx context.Context, pod string) error {
	return r.remedy.Once(ctx, pod)
}

// Reconcile implements reconcile.Reconciler. The request names an application.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	return r.remedy.Loop.Reconcile(ctx, request)
}

func (r *Reconciler) addMirrors() {
	loop := r.remedy.Loop
	enqueueApplication := func(pod *control.Entry[driver]) {
		loop.Enqueue(control.Key{Namespace: pod.Key.Namespace, Name: pod.Value.app})
	}

	r.drivers = &control.Mirror[*corev1.Pod, driver]{
		Source:  r.remedy.Drivers(),
		Shrink:  func(pod *corev1.Pod) (driver, bool) { return summarize(pod), true },
		Links:   func(d driver) []string { return append([]string{driversLink(d.app)}, d.configMaps...) },
		Changed: enqueueApplication,
	}
	r.configMaps = r.remedy.Client.SubmittedConfigMaps(r.options.scope(), func(configMap control.Key) {
		for _, pod := range r.drivers.Linked(configMap) {
			enqueueApplication(pod)
		}
	})

	loop.Mirrors = append(loop.Mirrors, r.drivers, r.configMaps)
}

// driversLink leads to the drivers with an application's label. No name has a slash, so it collides with none.
func driversLink(app string) string { return "driver/" + app }

// unrecordedDrivers returns the drivers with the application's label that its status does not know. It leaves out those
// of an earlier application of the same name, if there are others.
func (r *Reconciler) unrecordedDrivers(app Application) []*control.Entry[driver] {
	drivers := r.drivers.Linked(control.Key{Namespace: app.Namespace, Name: driversLink(app.Name)})
	drivers = slices.DeleteFunc(drivers, func(pod *control.Entry[driver]) bool { return recorded(app, pod.Value) })

	foreign := func(pod *control.Entry[driver]) bool { return pod.Value.owner != app.UID }
	if own := slices.DeleteFunc(slices.Clone(drivers), foreign); len(own) > 0 {
		return own
	}
	return drivers
}

func (r *Reconciler) suspect(entry *control.Entry[Application]) repair.Suspicion {
	app := entry.Value
	suspicion := repair.Suspicion{Progress: progressOf(app)}
	if !submitting(app) && !failedAsDuplicate(app) {
		suspicion.Reason = fmt.Sprintf("the application is %q", app.State)
		return suspicion
	}

	drivers := r.unrecordedDrivers(app)
	if len(drivers) == 0 {
		suspicion.Reason = "it has no driver that its status does not know"
		return suspicion
	}
	pod := drivers[0]

	// The submission was complete when the last of its objects appeared.
	completed := pod.Born
	exists := func(name string) bool {
		configMap := r.configMaps.Get(control.Key{Namespace: app.Namespace, Name: name})
		if configMap != nil && configMap.Born.After(completed) {
			completed = configMap.Born
		}
		return configMap != nil
	}

	decision := decide(app, pod.Value, exists, r.options.Rules)
	if len(drivers) > 1 {
		decision = Decision{Reason: "it has more than one driver that its status does not know"}
	}
	suspicion.Reason = decision.Reason

	// The grace is for a live operator to write the status. One that has written a failure has had its turn, and is
	// about to make that final or to delete the driver for a retry.
	suspicion.Due = completed.Add(r.options.Grace)
	if failedAsDuplicate(app) {
		suspicion.Due = completed
	}

	if decision.Adopt {
		suspicion.Driver = pod.Key.Name
	} else {
		suspicion.PassedOver = pod.Key.Name
	}
	return suspicion
}

func progressOf(app Application) repair.Progress {
	if submitting(app) {
		return repair.Waiting
	}

	switch spark.KubeflowDialect.Phases[app.State] {
	case spark.PhaseRequested, spark.PhaseRunning, spark.PhaseSucceeded:
		return repair.Agreed
	default:
		return repair.MovedOn
	}
}

func (r *Reconciler) confirm(
	ctx context.Context, app *object, cachedApp Application, suspicion repair.Suspicion,
) (repair.Finding, error) {
	client := r.remedy.Client
	named := func(name string) control.Key { return control.Key{Namespace: app.Namespace, Name: name} }

	pod, err := client.Pod(ctx, named(suspicion.Driver))
	if err != nil {
		return repair.Finding{}, err
	}

	// A new pod of the same name has not had its grace.
	cached := r.drivers.Get(named(suspicion.Driver))
	if pod == nil || cached == nil || cached.UID != pod.UID {
		return repair.Finding{Reason: "its driver is gone"}, nil
	}

	present := map[string]bool{}
	for _, name := range spark.SubmittedConfigMaps(pod) {
		configMap, err := client.Metadata(ctx, "configmaps", named(name))
		if err != nil {
			return repair.Finding{}, err
		}
		present[name] = configMap != nil
	}

	current := keepSubmittedGeneration(cachedApp, app.application())
	decision := Decide(current, pod, func(name string) bool { return present[name] }, r.options.Rules)
	if !decision.Adopt {
		return repair.Finding{Reason: decision.Reason}, nil
	}
	if app.aboutToRetry(time.Now()) {
		return repair.Finding{Reason: "its operator is about to delete the driver and submit again"}, nil
	}

	patch, err := decision.Submission.patch(app.ResourceVersion)
	if err != nil {
		return repair.Finding{}, err
	}

	return repair.Finding{
		Reason:          decision.Reason,
		Patch:           patch,
		ResourceVersion: app.ResourceVersion,
		Driver:          pod,
		Write: func(ctx context.Context) error {
			return client.PatchApplicationStatus(ctx, spark.KubeflowDialect, named(app.Name), patch)
		},
	}, nil
}
