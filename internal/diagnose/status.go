package diagnose

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// sparkEnded reports whether the pod has ended, or at least Spark's container has for good.
func sparkEnded(pod *corev1.Pod) bool { return ended(pod) || exited(pod) != nil }

// runs reports whether Spark is at work in a pod that nobody has asked to stop.
func runs(pod *corev1.Pod) bool {
	return !ended(pod) && pod.DeletionTimestamp == nil && sparkState(pod).Running != nil
}

func sparkState(pod *corev1.Pod) corev1.ContainerState { return spark.ContainerStatus(pod).State }

// runningSince is for a pod that runs.
func runningSince(pod *corev1.Pod) time.Time { return sparkState(pod).Running.StartedAt.Time }

// everRan reports whether Spark's container was started. A kubelet that cannot find a container ends it as
// ContainerStatusUnknown whether it ran or not, and gives it a last state only if it did.
func everRan(pod *corev1.Pod) bool {
	status := spark.ContainerStatus(pod)
	if status.State.Running != nil || status.LastTerminationState.Terminated != nil {
		return true
	}

	end := status.State.Terminated
	return end != nil && (!end.StartedAt.IsZero() || end.Reason != "ContainerStatusUnknown")
}

// exited returns how Spark's container ended, if it did and will not be restarted.
func exited(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	end := sparkState(pod).Terminated
	if end == nil || ended(pod) {
		return end
	}

	policy := pod.Spec.RestartPolicy
	if policy == corev1.RestartPolicyAlways || (policy == corev1.RestartPolicyOnFailure && end.ExitCode != 0) {
		return nil
	}
	return end
}

// jobSucceeded is for a pod that has ended or whose Spark container has. A sidecar's failure is not the job's.
func jobSucceeded(pod *corev1.Pod) bool {
	end := exited(pod)
	return pod.Status.Phase == corev1.PodSucceeded || (end != nil && end.ExitCode == 0)
}

// endTime is the latest time in the status, for a pod that the kubelet never reported an end for.
func endTime(pod *corev1.Pod) time.Time {
	if end := exited(pod); end != nil && !end.FinishedAt.IsZero() {
		return end.FinishedAt.Time
	}

	last := pod.CreationTimestamp.Time
	if pod.Status.StartTime != nil {
		last = later(last, pod.Status.StartTime.Time)
	}
	for _, c := range pod.Status.Conditions {
		last = later(last, c.LastTransitionTime.Time)
	}
	return last
}

func condition(pod *corev1.Pod, which corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == which {
			return c
		}
	}
	return corev1.PodCondition{}
}

// boundTime is when the pod became its kubelet's business.
func boundTime(pod *corev1.Pod) time.Time {
	return later(pod.CreationTimestamp.Time, condition(pod, corev1.PodScheduled).LastTransitionTime.Time)
}

func statuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
