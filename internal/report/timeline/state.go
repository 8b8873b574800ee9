package timeline

import (
	"cmp"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// The names of states that are not an object's own words.
const (
	gone        = "gone"
	terminating = "Terminating"
	nodeReady   = "Ready"
)

// state sums an object up. Its name is empty if there is nothing to say.
type state struct {
	name, message string

	// podPhase and podReason are a pod's, unless it is terminating or gone.
	podPhase  corev1.PodPhase
	podReason string
	// appPhase is an application's.
	appPhase spark.Phase
}

func (s state) podEnded() bool {
	return s.podPhase == corev1.PodFailed || s.podPhase == corev1.PodSucceeded
}

// State sums up a pod, an application, a node or anything deleted in a word or two, with the reason that the object
// gives. It is empty for other objects, and for a body that cannot be read.
func State(o history.Object) (name, why string) {
	s := stateOf(o)
	return s.name, s.message
}

func stateOf(o history.Object) state {
	dialect := spark.DialectOf(o.APIVersion, o.Kind)

	switch {
	case o.Deleted:
		return state{name: gone}
	case dialect != nil:
		return applicationState(dialect, o)
	case o.Kind == "Pod":
		return podState(decode[corev1.Pod](o))
	case o.Kind == "Node":
		return nodeState(decode[corev1.Node](o))
	}
	return state{}
}

func decode[T any](o history.Object) *T {
	object := new(T)
	_ = json.Unmarshal(o.Body, object) // The judge reports an unreadable body; here it has nothing to say.
	return object
}

func applicationState(dialect *spark.Dialect, o history.Object) state {
	app, err := dialect.Decode(o.Body)
	if err != nil {
		return state{}
	}

	// While all goes well, an operator's message only repeats its state.
	s := state{name: app.Current.State, appPhase: app.Current.Phase}
	if s.appPhase.Failure() || s.appPhase == spark.PhaseUnrecognized {
		s.message = app.Current.Message
	}
	return s
}

func podState(pod *corev1.Pod) state {
	s := state{name: string(pod.Status.Phase), podPhase: pod.Status.Phase, podReason: podReason(pod.Status)}
	if pod.DeletionTimestamp != nil && !s.podEnded() {
		return state{name: terminating}
	}

	if s.podReason != "" {
		s.name += " (" + s.podReason + ")"
		s.message = pod.Status.Message
	}
	return s
}

func podReason(status corev1.PodStatus) string {
	reason := status.Reason

	switch status.Phase {
	case corev1.PodFailed:
		for _, c := range status.Conditions {
			if c.Type == corev1.DisruptionTarget {
				reason = cmp.Or(reason, c.Reason)
			}
		}
	case corev1.PodPending:
		for _, c := range status.ContainerStatuses {
			if c.State.Waiting != nil {
				reason = cmp.Or(reason, c.State.Waiting.Reason)
			}
		}
	}
	return reason
}

func nodeState(node *corev1.Node) state {
	name := ""
	for _, c := range node.Status.Conditions {
		holds := c.Status == corev1.ConditionTrue

		switch {
		case c.Type == corev1.NodeReady && !holds:
			return state{name: "NotReady"}
		case c.Type == corev1.NodeReady:
			name = cmp.Or(name, nodeReady)
		case holds:
			name = "under " + string(c.Type)
		}
	}
	return state{name: name}
}
