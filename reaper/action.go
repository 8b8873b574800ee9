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
	// Auto is Delete for an executor, and for a driver that an operator's application owns. It is Fail for any other
	// driver: some launchers take a driver that is gone for one that has succeeded, and no label tells which.
	Auto Action = "auto"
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
	case r.options.Action == Auto && (pod.executor || pod.ownedByApplication && !pod.kyuubi):
		return Delete
	case r.options.Action == Auto:
		return Fail
	case r.options.Action != "":
		return r.options.Action
	case pod.executor && len(pod.sources) > 0:
		return Delete // An executor without its claim has no kubelet that could fail it.
	case pod.kyuubi:
		return Fail
	default:
		return Delete
	}
}

// markOf returns the action that the pod shows to have been taken, if any.
func markOf(pod *corev1.Pod) Action {
	mark := Action(pod.Annotations[annotationAction])
	deadline := pod.Spec.ActiveDeadlineSeconds

	switch {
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

// markPatch carries out Annotate or Fail on this version of the pod.
func markPatch(action Action, pod *corev1.Pod, reason string) ([]byte, error) {
	patch := podPatch{Metadata: metav1.ObjectMeta{
		UID:             pod.UID,
		ResourceVersion: pod.ResourceVersion,
		Annotations:     map[string]string{annotationAction: string(action), annotationWedged: reason},
	}}
	if action == Fail {
		patch.Spec.ActiveDeadlineSeconds = shortestDeadline
	}

	return json.Marshal(patch)
}

func (r *Reconciler) plan(action Action, live evidence, reason string) (journal.Plan, error) {
	pod := live.pod

	// A typed client leaves these out.
	recorded := *pod
	recorded.APIVersion, recorded.Kind = "v1", "Pod"

	plan := journal.Plan{
		Action:          string(action),
		Message:         reason,
		EventReason:     "Wedged",
		Owner:           live.application,
		ResourceVersion: pod.ResourceVersion,
		Delayed:         action != Annotate,
		Evidence:        journal.Evidence{Pod: &recorded, Events: live.facts.Events},
	}

	if action == Delete {
		plan.Write = func(ctx context.Context) error { return r.client.DeletePod(ctx, pod) }
		return plan, nil
	}

	patch, err := markPatch(action, pod, reason)
	if err != nil {
		return journal.Plan{}, err
	}

	key := control.Key{Namespace: pod.Namespace, Name: pod.Name}
	plan.Patch = patch
	plan.Write = func(ctx context.Context) error { return r.client.PatchPod(ctx, key, patch) }
	return plan, nil
}
