package model

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// recheck is how soon the end of a back-off, or of the grace period before a forced deletion, is noticed.
const recheck = 250 * time.Millisecond

// Options configure the operator.
type Options struct {
	// Fixed reads a driver's phase before its container statuses, as upstream's pull request 867 does.
	Fixed bool
	// Interval is the time between reconciles of an idle application. Timeouts are noticed only then.
	Interval time.Duration
}

type operator struct {
	Options
	// client reads from the cache, and live from the API server.
	client client.Client
	live   client.Reader
	log    *slog.Logger

	// remembered is each application's status as first read or last written. Like upstream, the operator trusts it
	// over the API server: a status that someone else writes is ignored until a restart, and lost on the next
	// transition.
	remembered map[types.UID]status
}

// Run operates the namespace's applications until ctx is cancelled.
func Run(ctx context.Context, env system.ModelEnv, options Options) error {
	return env.RunController(ctx, spark.ApacheDialect, func(mgr manager.Manager) reconcile.Reconciler {
		return &operator{
			Options:    options,
			client:     mgr.GetClient(),
			live:       mgr.GetAPIReader(),
			log:        env.Log,
			remembered: map[types.UID]status{},
		}
	})
}

func (o *operator) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	object := system.NewApplication(spark.ApacheDialect)
	if err := o.client.Get(ctx, request.NamespacedName, object); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}

	deleted := object.GetDeletionTimestamp() != nil
	if !deleted {
		if err := o.editFinalizers(ctx, object, controllerutil.AddFinalizer); err != nil {
			return reconcile.Result{}, err
		}
	}

	wait, err := o.advance(ctx, object)
	if err != nil {
		return reconcile.Result{}, err
	}

	if deleted && o.remembered[object.GetUID()].summary() == spark.ApacheResourceReleased {
		return reconcile.Result{}, client.IgnoreNotFound(o.editFinalizers(ctx, object, controllerutil.RemoveFinalizer))
	}
	return reconcile.Result{RequeueAfter: wait}, nil
}

func (o *operator) editFinalizers(ctx context.Context, object *unstructured.Unstructured, edit finalizerEdit) error {
	patch := client.MergeFromWithOptions(object.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if !edit(object, Finalizer) {
		return nil
	}
	return o.client.Patch(ctx, object, patch)
}

type finalizerEdit func(object client.Object, finalizer string) (changed bool)

// advance takes the application from state to state, as far as it can go now. It returns the time until the next look.
func (o *operator) advance(ctx context.Context, object *unstructured.Unstructured) (time.Duration, error) {
	app, err := decodeApplication(object)
	if err != nil {
		return 0, err
	}
	o.recallStatus(app)

	for {
		s, err := o.situation(ctx, app)
		if err != nil {
			return 0, err
		}
		d := decide(s)

		next, err := o.act(ctx, app, s.driver, d)
		switch {
		case err != nil:
			return 0, err
		case len(next) == 0 && d.do == nothing:
			return o.Interval, nil
		case len(next) == 0:
			return recheck, nil
		}

		if err := o.writeStatus(ctx, object, app, next); err != nil {
			return 0, err
		}
	}
}

// recallStatus puts the status that the operator remembers in the place of the one that it has just read.
func (o *operator) recallStatus(app *application) {
	if known, ok := o.remembered[app.UID]; ok {
		app.Status = known
		return
	}

	// Submitted is not written until the next state is.
	if app.Status.summary() == "" {
		app.Status = status{}.enter(state(spark.ApacheSubmitted, "The application has been submitted."), time.Now())
	}
	o.remembered[app.UID] = app.Status
}

func (o *operator) situation(ctx context.Context, app *application) (situation, error) {
	since, err := time.Parse(time.RFC3339, app.Status.Current.LastTransitionTime)
	if err != nil {
		return situation{}, fmt.Errorf("the status has a bad lastTransitionTime: %w", err)
	}

	s := situation{
		current:  app.Status.summary(),
		age:      time.Since(since),
		restarts: app.Status.CurrentAttempt.Info.Restarts,
		deleted:  app.DeletionTimestamp != nil,
		spec:     app.Spec,
		fixed:    o.Fixed,
	}

	unsubmitted := s.current == spark.ApacheSubmitted || s.current == spark.ApacheScheduledToRestart
	if s.deleted || !unsubmitted && !s.current.Final() {
		s.driver, err = o.findDriver(ctx, app)
	}
	return s, err
}

// findDriver returns nil if the application has no driver. Upstream takes any one of them, of whichever attempt; the
// model takes the oldest. It confirms a cache miss, which 0.8.0 does not: that race
// (https://github.com/apache/spark-kubernetes-operator/pull/749) is left out.
func (o *operator) findDriver(ctx context.Context, app *application) (*corev1.Pod, error) {
	drivers := client.MatchingLabels{spark.LabelApacheApp: app.Name, spark.LabelRole: spark.RoleDriver}

	for _, reader := range []client.Reader{o.client, o.live} {
		var pods corev1.PodList
		if err := reader.List(ctx, &pods, client.InNamespace(app.Namespace), drivers); err != nil {
			return nil, err
		}
		if len(pods.Items) > 0 {
			return new(slices.MinFunc(pods.Items, byCreation)), nil
		}
	}
	return nil, nil
}

func byCreation(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }

// act carries out a decision's action, and returns the states that follow from how it went.
func (o *operator) act(
	ctx context.Context, app *application, driver *corev1.Pod, d decision,
) ([]spark.ApacheState, error) {
	var err error
	switch d.do {
	case requestDriver:
		if err := o.submit(ctx, app); err != nil {
			failure := state(spark.ApacheSchedulingFailure, "The driver could not be requested: "+err.Error())
			return []spark.ApacheState{failure}, nil
		}
	case deleteDriver:
		err = o.client.Delete(ctx, driver, client.PropagationPolicy(metav1.DeletePropagationForeground))
	case forceDeleteDriver:
		err = o.client.Delete(ctx, driver, client.GracePeriodSeconds(0))
	case nothing, awaitBackoff, awaitDeletion:
	}
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}

	// The driver of a failed submission may never have come to own the policy.
	if app.Status.summary() == spark.ApacheSchedulingFailure && d.released {
		err = o.client.Delete(ctx, networkPolicy(app))
	}
	return d.next, client.IgnoreNotFound(err)
}

// writeStatus enters the states in one update, which replaces the whole status on object's resourceVersion.
func (o *operator) writeStatus(
	ctx context.Context, object *unstructured.Unstructured, app *application, states []spark.ApacheState,
) error {
	next := app.Status
	for _, s := range states {
		next = next.enter(s, time.Now())
	}

	var fields map[string]any
	if err := convert(next, &fields); err != nil {
		return err
	}
	object.Object["status"] = fields
	if err := o.client.Status().Update(ctx, object); err != nil {
		return err
	}

	app.Status, o.remembered[app.UID] = next, next
	o.log.Info("new state", "application", app.Name, "state", next.summary(), "message", next.Current.Message)
	return nil
}
