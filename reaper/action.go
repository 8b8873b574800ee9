package reaper

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
)

// Action is what is done to a wedged pod.
type Action string

const (
	// Delete deletes the pod with its own grace period, and leaves its finalizers alone.
	Delete Action = "delete"
	// Annotate only marks the pod.
	Annotate Action = "annotate"
	// Fail marks the pod and sets its activeDeadlineSeconds, so that its kubelet fails it and the object stays. That
	// takes a live kubelet and up to two minutes. It never falls back to Delete.
	Fail Action = "fail"
)

// The marks that Annotate and Fail leave. They are how a restarted reaper knows what has been done.
const (
	annotationAction = "sparkgap.dev/action"
	annotationWedged = "sparkgap.dev/wedged"
)

// shortestDeadline is the least activeDeadlineSeconds that the API accepts.
const shortestDeadline = 1

// actionFor defaults to Fail under Kyuubi, whose 1.10 records a batch as finished if its pod vanishes while the server
// is down.
func (r *Reconciler) actionFor(pod cachedPod) Action {
	switch {
	case r.options.Action != "":
		return r.options.Action
	case pod.kyuubi:
		return Fail
	default:
		return Delete
	}
}

func markOf(pod *corev1.Pod) Action {
	switch mark, deadline := Action(pod.Annotations[annotationAction]), pod.Spec.ActiveDeadlineSeconds; {
	case mark == Annotate:
		return Annotate
	case mark == Fail && deadline != nil && *deadline == shortestDeadline:
		return Fail
	default:
		return ""
	}
}

// podPatch is a JSON merge patch. The server takes its resource version as a precondition.
type podPatch struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		ActiveDeadlineSeconds int64 `json:"activeDeadlineSeconds"`
	} `json:"spec,omitzero"`
}

func (r *Reconciler) plan(action Action, read *snapshot, d Decision) (journal.Plan, error) {
	pod := read.pod
	plan := journal.Plan{
		Action: string(action), Message: d.Reason, EventReason: "Wedged", ResourceVersion: pod.ResourceVersion,
		Delayed: action != Annotate, Pod: read.redactedPod, Events: read.redactedEvents,
	}
	if action == Delete {
		plan.Write = func(ctx context.Context) error { return r.client.DeletePod(ctx, pod) }
		return plan, nil
	}
	patch := podPatch{Metadata: metav1.ObjectMeta{
		UID: pod.UID, ResourceVersion: pod.ResourceVersion,
		Annotations: map[string]string{annotationAction: string(action), annotationWedged: d.Reason},
	}}
	if action == Fail {
		patch.Spec.ActiveDeadlineSeconds = shortestDeadline
	}
	data, err := json.Marshal(patch)
	plan.Patch = data
	plan.Write = func(ctx context.Context) error {
		return r.client.PatchPod(ctx, control.Key{Namespace: pod.Namespace, Name: pod.Name}, data)
	}
	return plan, err
}
