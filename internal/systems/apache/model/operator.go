package model

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/systems/loop"
)

// deletionRecheck is how soon a driver that outlasts its deletion is looked at again, to see if force is due.
const deletionRecheck = time.Second

// Options configure the operator.
type Options struct {
	// Fixed reads a driver's phase before its container statuses, as upstream's pull request 867 does.
	Fixed bool
	// Interval is the time between reconciles of an application to which nothing happens. Timeouts are noticed only then.
	Interval time.Duration
}

type operator struct {
	*loop.Loop
	Options
	// remembered is each application's status as first read or last written. Like upstream, the operator trusts it over
	// the API server: a status that someone else writes is ignored until a restart, and lost on the next transition.
	remembered map[types.UID]spark.ApacheStatus
}

// Run operates the namespace's applications until ctx is cancelled.
func Run(ctx context.Context, env loop.Env, options Options) error {
	l, err := loop.New(env, spark.Apache, spark.LabelApacheApp)
	if err != nil {
		return err
	}
	o := &operator{Loop: l, Options: options, remembered: map[types.UID]spark.ApacheStatus{}}
	return l.Run(ctx, o.reconcile)
}

func (o *operator) reconcile(ctx context.Context, obj *unstructured.Unstructured) (time.Duration, error) {
	if obj.GetDeletionTimestamp() != nil {
		return 0, nil
	}
	app := newApplication()
	if err := convert(obj, app); err != nil {
		return 0, fmt.Errorf("the application is malformed: %w", err)
	}
	if _, known := o.remembered[app.UID]; !known {
		if app.Status.CurrentState.CurrentStateSummary == "" {
			app.Status = enter(spark.ApacheStatus{}, state(spark.ApacheSubmitted, "The application has been submitted."), time.Now())
		}
		o.remembered[app.UID] = app.Status
	}
	for status := o.remembered[app.UID]; !status.CurrentState.CurrentStateSummary.Final(); {
		d, err := o.step(ctx, app, status.CurrentState)
		switch {
		case err != nil:
			return 0, err
		case d.do == deleteDriver || d.do == awaitDeletion:
			return deletionRecheck, nil
		case d.next.CurrentStateSummary == "":
			return o.Interval, nil
		}
		status = enter(status, d.next, time.Now())
		if obj, err = o.write(ctx, obj, status); err != nil {
			return 0, err
		}
		o.remembered[app.UID] = status
		o.Log.Info("new state", "application", app.Name, "state", d.next.CurrentStateSummary, "message", d.next.Message)
	}
	return 0, nil
}

// step makes one decision and carries out its action.
func (o *operator) step(ctx context.Context, app *application, current spark.ApacheState) (decision, error) {
	since, err := time.Parse(time.RFC3339, current.LastTransitionTime)
	if err != nil {
		return decision{}, fmt.Errorf("the status has a bad lastTransitionTime: %w", err)
	}
	s := situation{current: current.CurrentStateSummary, since: since, now: time.Now(), tolerations: app.Spec.Tolerations, fixed: o.Fixed}
	if s.current != spark.ApacheSubmitted {
		if s.driver, err = o.driver(ctx, app); err != nil {
			return decision{}, err
		}
	}
	d, pods := decide(s), o.Core.Pods(o.Namespace)
	switch d.do {
	case requestDriver:
		if err := o.request(ctx, app); err != nil {
			d.next = state(spark.ApacheSchedulingFailure, "The driver could not be requested: "+err.Error())
		}
	case deleteDriver:
		err = pods.Delete(ctx, s.driver.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)})
	case forceDeleteDriver:
		err = pods.Delete(ctx, s.driver.Name, *metav1.NewDeleteOptions(0))
	case nothing, awaitDeletion:
	}
	if apierrors.IsNotFound(err) {
		err = nil
	}
	return d, err
}

// driver returns nil if there is none. It confirms a cache miss, which 0.8.0 does not: that race
// (https://github.com/apache/spark-kubernetes-operator/pull/749) is left out of the model.
func (o *operator) driver(ctx context.Context, app *application) (*corev1.Pod, error) {
	if pod := o.Pod(app.driverName()); pod != nil {
		return pod, nil
	}
	pod, err := o.Core.Pods(o.Namespace).Get(ctx, app.driverName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && pod.Labels[spark.LabelApacheApp] != app.Name {
		return nil, nil
	}
	return pod, err
}

// request can be repeated, so a restart completes a submission that was cut short.
func (o *operator) request(ctx context.Context, app *application) error {
	pod, err := driverPod(app)
	if err != nil {
		return err
	}
	if pod, err = getOrCreate(ctx, o.Core.Pods(o.Namespace), pod); err != nil {
		return err
	}
	if _, err = getOrCreate(ctx, o.Core.Services(o.Namespace), driverService(app, pod)); err != nil {
		return err
	}
	_, err = getOrCreate(ctx, o.Core.ConfigMaps(o.Namespace), driverConfigMap(app, pod))
	return err
}

type creator[T any] interface {
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Create(context.Context, T, metav1.CreateOptions) (T, error)
}

func getOrCreate[T metav1.Object](ctx context.Context, client creator[T], want T) (T, error) {
	if got, err := client.Get(ctx, want.GetName(), metav1.GetOptions{}); err == nil {
		return got, nil
	}
	got, err := client.Create(ctx, want, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return client.Get(ctx, want.GetName(), metav1.GetOptions{})
	}
	return got, err
}

// write replaces the whole status, on obj's resourceVersion.
func (o *operator) write(ctx context.Context, obj *unstructured.Unstructured, status spark.ApacheStatus) (*unstructured.Unstructured, error) {
	var fields map[string]any
	if err := convert(status, &fields); err != nil {
		return nil, err
	}
	if err := unstructured.SetNestedField(fields, int64(0), "currentAttemptSummary", "attemptInfo", "id"); err != nil {
		return nil, err
	}
	obj = obj.DeepCopy()
	obj.Object["status"] = fields
	return o.Apps.UpdateStatus(ctx, obj, metav1.UpdateOptions{})
}

// convert goes through JSON, because apimachinery's converter cannot handle the history's integer keys.
func convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(data, to)
}
