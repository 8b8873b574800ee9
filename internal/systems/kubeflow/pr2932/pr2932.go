// Package pr2932 is a model of the adoption rule in https://github.com/kubeflow/spark-operator/pull/2932. The pull
// request applies the rule inside the operator, before spark-submit. The model applies it from outside, so it stands
// for the pull request only while the operator is down.
package pr2932

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// Run adopts drivers until ctx is cancelled.
func Run(ctx context.Context, env system.ModelEnv) error {
	return env.RunController(ctx, spark.KubeflowDialect, func(mgr manager.Manager) reconcile.Reconciler {
		return &reconciler{client: mgr.GetClient(), log: env.Log}
	})
}

type reconciler struct {
	client client.Client
	log    *slog.Logger
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	return reconcile.Result{}, client.IgnoreNotFound(r.adopt(ctx, request.NamespacedName))
}

// adopt gives NotFound if the application or its driver does not exist.
func (r *reconciler) adopt(ctx context.Context, key client.ObjectKey) error {
	object := system.NewApplication(spark.KubeflowDialect)
	if err := r.client.Get(ctx, key, object); err != nil {
		return err
	}
	var app spark.KubeflowApplication
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &app); err != nil {
		return err
	}

	configured, _, _ := unstructured.NestedString(object.Object, "spec", "sparkConf", "spark.kubernetes.driver.pod.name")
	driverName := cmp.Or(app.Spec.Driver.PodName, configured, app.Name+"-driver")
	var driver corev1.Pod
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: driverName}, &driver); err != nil {
		return err
	}
	if !adoptable(&app, &driver) {
		return nil
	}

	patch, err := json.Marshal(spark.KubeflowApplication{
		ObjectMeta: metav1.ObjectMeta{ResourceVersion: app.ResourceVersion},
		Status:     submitted(app.Status, &driver, time.Now()),
	})
	if err != nil {
		return err
	}
	if err := r.client.Status().Patch(ctx, object, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return err
	}

	r.log.Info("adopted", "application", app.Name, "pod", driverName)
	return nil
}

// adoptable is the pull request's rule. Labels and the owner's UID are all that it asks of the pod.
func adoptable(app *spark.KubeflowApplication, pod *corev1.Pod) bool {
	unsubmitted := app.Status.ApplicationState.State == spark.KubeflowNew && app.DeletionTimestamp == nil
	labelled := pod.Labels[spark.LabelKubeflowApp] == app.Name &&
		pod.Labels[spark.LabelKubeflowLaunched] == "true" &&
		pod.Labels[spark.LabelRole] == spark.RoleDriver
	owned := slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return owner.UID == app.UID
	})

	return unsubmitted && labelled && owned
}

// submitted returns the status that records the application's driver.
func submitted(status spark.KubeflowStatus, driver *corev1.Pod, now time.Time) spark.KubeflowStatus {
	status.ApplicationState = spark.KubeflowApplicationState{State: spark.KubeflowSubmitted}
	status.DriverInfo.PodName = driver.Name
	status.SubmissionID = cmp.Or(driver.Labels[spark.LabelKubeflowSubmissionID], status.SubmissionID)
	status.SubmissionAttempts = max(status.SubmissionAttempts, 1)
	status.ExecutionAttempts = max(status.ExecutionAttempts, 1)
	status.LastSubmissionAttemptTime = metav1.NewTime(now)
	return status
}
