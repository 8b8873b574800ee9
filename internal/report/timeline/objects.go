package timeline

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

const (
	apiServer   = "API server"
	terminating = "Terminating"
)

func (b *builder) object(at time.Duration, o history.Object) {
	if o.Kind == "Event" {
		b.event(at, o)
		return
	}
	before := b.states[o.UID]
	state, why := State(o)
	if state == "" || !b.changed(o.UID, state) {
		return
	}
	line := Line{At: at, Lane: API, Who: apiServer, Text: because(o.Kind+" "+o.Name+" is "+state, why), about: o.UID}
	switch {
	case spark.ApacheSummary(state).Final(), o.Deleted && o.Kind == "Pod" && podEnded(before):
		line.weight = routine // The state before this one says how it ended.
	case o.Kind == spark.ApplicationKind:
		line.weight = key
	case o.Kind == "Node" && state != "Ready":
		line.weight = notable
	case o.Kind != "Pod", state == string(corev1.PodPending):
	case state == string(corev1.PodRunning), state == string(corev1.PodSucceeded):
		b.ran[o.UID] = true
		line.Lane, line.Who, line.weight = Kubelet, "kubelet", notable
	case state == "Pending (ContainerCreating)":
		line.Lane, line.Who, line.weight = Kubelet, "kubelet", routine
	case strings.HasPrefix(state, string(corev1.PodPending)):
		line.Lane, line.Who, line.weight = Kubelet, "kubelet", notable
	case state == terminating:
		line.weight = notable
	default: // Many parties fail and delete pods, and an object does not say which did.
		line.weight = key
	}
	b.add(line)
}

func podEnded(state string) bool {
	return strings.HasPrefix(state, string(corev1.PodFailed)) || strings.HasPrefix(state, string(corev1.PodSucceeded))
}

// State sums up a pod, an application, a node or anything deleted in a word or two, with the reason that the object
// gives. It is empty for other objects, and for a body that cannot be read.
func State(o history.Object) (state, why string) {
	switch {
	case o.Deleted:
		return "gone", ""
	case o.Kind == "Pod":
		return podState(decode[corev1.Pod](o))
	case o.Kind == "Node":
		return nodeState(decode[corev1.Node](o)), ""
	case o.Kind == spark.ApplicationKind && o.APIVersion == spark.Kubeflow.String():
		status := decode[spark.KubeflowApplication](o).Status.ApplicationState
		return string(status.State), status.ErrorMessage
	case o.Kind == spark.ApplicationKind:
		status := decode[spark.ApacheApplication](o).Status.CurrentState
		if status.CurrentStateSummary.Failure() {
			why = status.Message
		}
		return string(status.CurrentStateSummary), why
	}
	return "", ""
}

func decode[T any](o history.Object) (object T) {
	_ = json.Unmarshal(o.Body, &object) // The judge reports an unreadable body; here it has nothing to say.
	return object
}

func podState(pod corev1.Pod) (state, why string) {
	phase, reason := pod.Status.Phase, pod.Status.Reason
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.DisruptionTarget && phase == corev1.PodFailed {
			reason = cmp.Or(reason, c.Reason)
		}
	}
	for _, c := range pod.Status.ContainerStatuses {
		if c.State.Waiting != nil && phase == corev1.PodPending {
			reason = cmp.Or(reason, c.State.Waiting.Reason)
		}
	}
	switch {
	case pod.DeletionTimestamp != nil && phase != corev1.PodFailed && phase != corev1.PodSucceeded:
		return terminating, ""
	case reason == "":
		return string(phase), ""
	}
	return string(phase) + " (" + reason + ")", pod.Status.Message
}

func nodeState(node corev1.Node) string {
	state := ""
	for _, c := range node.Status.Conditions {
		switch holds := c.Status == corev1.ConditionTrue; {
		case c.Type == corev1.NodeReady && !holds:
			return "NotReady"
		case c.Type == corev1.NodeReady:
			state = cmp.Or(state, "Ready")
		case holds:
			state = "under " + string(c.Type)
		}
	}
	return state
}

// event gives one line to each warning about an object, however often it recurs.
func (b *builder) event(at time.Duration, o history.Object) {
	e := decode[corev1.Event](o)
	if o.Deleted || e.Type != corev1.EventTypeWarning {
		return
	}
	id := e.InvolvedObject.Name + " " + e.Reason + " " + e.Message
	if i, seen := b.warnings[id]; seen {
		b.lines[i].Times = max(b.lines[i].Times, int(e.Count))
		return
	}
	who := cmp.Or(e.Source.Component, e.ReportingController, apiServer)
	line := Line{At: at, Lane: API, Mark: Warning, Who: who, Text: because(e.Reason, e.Message), Times: max(1, int(e.Count))}
	line.weight, line.about = routine, string(e.InvolvedObject.UID)
	switch {
	case who == "kubelet":
		line.Lane, line.weight = Kubelet, key
	case strings.Contains(who, "sparkgap"):
		line.Lane, line.weight = Remedy, detail
	case strings.Contains(who, "spark"):
		line.Lane = Subject
	}
	b.warnings[id] = len(b.lines)
	b.lines = append(b.lines, line)
}
