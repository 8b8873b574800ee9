package reaper

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// ownerOf returns the pod's reference to the application that owns it, and that application's operator, or nil.
func ownerOf(pod *corev1.Pod) (*spark.Dialect, metav1.OwnerReference) {
	for _, owner := range pod.OwnerReferences {
		if operator := spark.DialectOf(owner.APIVersion, owner.Kind); operator != nil {
			return operator, owner
		}
	}
	return nil, metav1.OwnerReference{}
}

// applicationOf is ownerOf, but also goes by an operator's label, which is all that an executor may have. The reference
// then has no UID.
func applicationOf(pod *corev1.Pod) (*spark.Dialect, metav1.OwnerReference) {
	if operator, owner := ownerOf(pod); operator != nil {
		return operator, owner
	}

	for _, operator := range spark.Operators() {
		if name := pod.Labels[operator.JobLabel]; name != "" {
			return operator, metav1.OwnerReference{Name: name}
		}
	}
	return nil, metav1.OwnerReference{}
}

// readApplication is a live read. It returns nil if the pod has no application, or that is gone.
func (r *Reconciler) readApplication(ctx context.Context, pod *corev1.Pod) (*spark.App, error) {
	operator, ref := applicationOf(pod)
	if operator == nil {
		return nil, nil
	}

	body, err := r.client.Application(ctx, operator, control.Key{Namespace: pod.Namespace, Name: ref.Name}, ref.UID)
	if err != nil || body == nil {
		return nil, err
	}

	app, err := operator.Decode(body)
	if err != nil {
		return nil, fmt.Errorf("read %s %q: %w", operator.Kind, ref.Name, err)
	}
	return &app, nil
}

// isSubmitting reports whether app owns pod, and its operator will yet create whatever the pod lacks.
func isSubmitting(app *spark.App, pod *corev1.Pod) bool {
	_, owner := ownerOf(pod)
	beforeRequest := app.Current.Phase == spark.PhaseNew || app.Current.Phase == spark.PhaseBetween

	return app.Dialect.ResumesSubmission && owner.UID == app.UID && beforeRequest && app.DeletionTimestamp == nil
}

func subjectOf(app *spark.App) *journal.Subject {
	return &journal.Subject{
		APIVersion: app.APIVersion, Kind: app.Kind, Namespace: app.Namespace, Name: app.Name, UID: app.UID,
	}
}
