package adopter

import (
	"context"
	"errors"
	"io"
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
		Suspect:     r.suspect,
		Confirm:     r.confirm,
	}

	remedy, err := repair.New(config, rule, repair.Options{
		Journal:   journal.Options{Apply: options.Apply, Audit: options.Audit, Limiter: options.Limiter},
		Namespace: options.Namespace,
		Grace:     options.Grace,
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
		Links:   func(d driver) []string { return append([]string{string(d.owner)}, d.configMaps...) },
		Changed: enqueueApplication,
	}
	r.configMaps = r.remedy.Client.SubmittedConfigMaps(r.options.Namespace, func(configMap control.Key) {
		for _, pod := range r.drivers.Linked(configMap) {
			enqueueApplication(pod)
		}
	})

	loop.Mirrors = append(loop.Mirrors, r.drivers, r.configMaps)
}

func (r *Reconciler) suspect(app *control.Entry[Application]) repair.Suspicion {
	namespace := app.Key.Namespace
	suspicion := repair.Suspicion{Progress: progressOf(app.Value)}

	owned := r.drivers.Linked(control.Key{Namespace: namespace, Name: string(app.UID)})
	if len(owned) != 1 {
		suspicion.Reason = "it does not have exactly one driver"
		return suspicion
	}
	pod := owned[0]

	// The submission was complete when the last of its objects appeared.
	completed := pod.Born
	exists := func(name string) bool {
		configMap := r.configMaps.Get(control.Key{Namespace: namespace, Name: name})
		if configMap != nil && configMap.Born.After(completed) {
			completed = configMap.Born
		}
		return configMap != nil
	}

	decision := decide(app.Value, pod.Value, exists, r.options.Rules)
	suspicion.Reason = decision.Reason
	if decision.Adopt {
		suspicion.Driver = pod.Key.Name
		suspicion.Due = completed.Add(r.options.Grace)
	}
	return suspicion
}

func progressOf(app Application) repair.Progress {
	switch spark.KubeflowDialect.Phases[app.State] {
	case spark.PhaseNew:
		return repair.Waiting
	case spark.PhaseRequested, spark.PhaseRunning, spark.PhaseSucceeded:
		return repair.Agreed
	default:
		return repair.MovedOn
	}
}

func (r *Reconciler) confirm(ctx context.Context, app *object, suspicion repair.Suspicion) (repair.Finding, error) {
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

	decision := Decide(app.application(), pod, func(name string) bool { return present[name] }, r.options.Rules)
	if !decision.Adopt {
		return repair.Finding{Reason: decision.Reason}, nil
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
