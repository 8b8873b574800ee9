package observer

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/remedy/repair"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// fieldManager owns the container status that the observer adds. That is how a restarted observer knows its own work.
const fieldManager = "sparkgap-observer"

// A kubelet gives this reason and exit code, and no start time, to a container of an ended pod that it cannot find.
const (
	reasonUnknown   = "ContainerStatusUnknown"
	exitCodeUnknown = 137
)

// driver is what is kept of a pod.
type driver struct {
	Observation

	name    string
	created time.Time
	app     string
	owner   types.UID

	optedOut bool
	// hasStatuses is set if it has container statuses, without which the operator does not read its phase.
	hasStatuses bool
	// repaired is set if those are the observer's.
	repaired bool
}

func summarize(pod *corev1.Pod) driver {
	app, owner := repair.Owner(pod, spark.ApacheDialect)

	hasStatuses := len(pod.Status.ContainerStatuses) > 0
	byObserver := func(fields metav1.ManagedFieldsEntry) bool { return fields.Manager == fieldManager }

	return driver{
		Observation: Observe(pod),
		name:        pod.Name,
		created:     pod.CreationTimestamp.Time,
		app:         app,
		owner:       owner,
		optedOut:    spark.OptsOut(pod),
		hasStatuses: hasStatuses,
		repaired:    hasStatuses && slices.ContainsFunc(pod.ManagedFields, byObserver),
	}
}

// podPatch is a JSON merge patch. The server takes its UID and resource version as preconditions.
type podPatch struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   corev1.PodStatus  `json:"status"`
}

// repairPatch gives this version of an ended pod a status for Spark's container, and changes nothing else. The status
// has no start time and no container ID, so it does not say that the container ran.
func repairPatch(pod *corev1.Pod) ([]byte, error) {
	terminated := &corev1.ContainerStateTerminated{
		Reason:  reasonUnknown,
		Message: "The pod ended with no status for this container. sparkgap's observer added this one.",
	}
	if pod.Status.Phase == corev1.PodFailed {
		terminated.ExitCode = exitCodeUnknown
	}

	container := spark.Container(pod)
	status := corev1.ContainerStatus{
		Name:    container.Name,
		Image:   container.Image,
		Started: new(false),
		State:   corev1.ContainerState{Terminated: terminated},
	}

	return json.Marshal(podPatch{
		Metadata: metav1.ObjectMeta{UID: pod.UID, ResourceVersion: pod.ResourceVersion},
		Status:   corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{status}},
	})
}
