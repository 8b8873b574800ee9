// Package pr2932 is a model of the adoption rule in https://github.com/kubeflow/spark-operator/pull/2932. The pull
// request applies the rule inside the operator, before spark-submit. The model applies it from outside, so it stands
// for the pull request only while the operator is down.
package pr2932

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/systems/loop"
)

// Run adopts drivers until ctx is cancelled.
func Run(ctx context.Context, env loop.Env) error {
	l, err := loop.New(env, spark.Kubeflow, spark.LabelKubeflowApp)
	if err != nil {
		return err
	}
	return l.Run(ctx, func(ctx context.Context, obj *unstructured.Unstructured) (time.Duration, error) {
		return 0, reconcile(ctx, l, obj)
	})
}

func reconcile(ctx context.Context, l *loop.Loop, obj *unstructured.Unstructured) error {
	var app spark.KubeflowApplication
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &app); err != nil {
		return err
	}
	configured, _, _ := unstructured.NestedString(obj.Object, "spec", "sparkConf", "spark.kubernetes.driver.pod.name")
	name := cmp.Or(app.Spec.Driver.PodName, configured, app.Name+"-driver")
	status, adopted := adopt(&app, l.Pod(name), time.Now())
	if !adopted {
		return nil
	}
	patch, err := json.Marshal(spark.KubeflowApplication{
		ObjectMeta: metav1.ObjectMeta{ResourceVersion: app.ResourceVersion},
		Status:     status,
	})
	if err != nil {
		return err
	}
	if _, err := l.Apps.Patch(ctx, app.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status"); err != nil {
		return err
	}
	l.Log.Info("adopted", "application", app.Name, "pod", name)
	return nil
}

// adopt returns the status that records pod, which may be nil, as the application's driver. Labels and the owner's
// UID are all that it asks of the pod.
func adopt(app *spark.KubeflowApplication, pod *corev1.Pod, now time.Time) (spark.KubeflowStatus, bool) {
	status := app.Status
	if status.ApplicationState.State != spark.KubeflowNew || app.DeletionTimestamp != nil || pod == nil ||
		pod.Labels[spark.LabelKubeflowApp] != app.Name ||
		pod.Labels[spark.LabelKubeflowLaunched] != "true" ||
		pod.Labels[spark.LabelRole] != spark.RoleDriver ||
		!slices.ContainsFunc(pod.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == app.UID }) {
		return status, false
	}
	status.ApplicationState = spark.KubeflowApplicationState{State: spark.KubeflowSubmitted}
	status.DriverInfo.PodName = pod.Name
	status.SubmissionID = cmp.Or(pod.Labels[spark.LabelKubeflowSubmissionID], status.SubmissionID)
	status.SubmissionAttempts = max(status.SubmissionAttempts, 1)
	status.ExecutionAttempts = max(status.ExecutionAttempts, 1)
	status.LastSubmissionAttemptTime = metav1.NewTime(now)
	return status, true
}
