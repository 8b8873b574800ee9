// Package observer reads the end of a Spark pod correctly, and shows the Apache operator the ends that it misses
// (https://github.com/apache/spark-kubernetes-operator/issues/863): releases 0.8.0 to 1.0.0 take a pod without
// container statuses to be starting, even when its phase is Failed.
//
// Observe is the rule, as a pure function. Reconciler applies it beside an unpatched operator.
package observer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// Outcome is how a driver or executor ended.
type Outcome string

// The outcomes. The zero value is NotEnded.
const (
	NotEnded  Outcome = ""
	Succeeded Outcome = "Succeeded"
	Failed    Outcome = "Failed"
	Evicted   Outcome = "Evicted"
)

// ApplicationState returns the Apache operator's state for an application whose driver ended this way, or ""
// for NotEnded.
func (o Outcome) ApplicationState() string {
	if o == Evicted {
		return string(spark.ApacheDriverEvicted)
	}
	return string(o)
}

// Observation is Observe's answer.
type Observation struct {
	Outcome Outcome
	// Reason is a clause for people. It quotes the pod's own message.
	Reason string
}

// Observe says whether and how a driver or executor has ended. The phase decides first; only a pod that is not
// terminal is judged by Spark's container, which a sidecar can outlive. The condition DisruptionTarget proves nothing,
// since the disruption may never happen, and is only quoted.
func Observe(pod *corev1.Pod) Observation {
	switch phase := pod.Status.Phase; {
	case phase == corev1.PodSucceeded:
		return Observation{Succeeded, "its phase is Succeeded"}
	case phase == corev1.PodFailed && pod.Status.Reason == "Evicted":
		return Observation{Evicted, describeFailure(pod)}
	case phase == corev1.PodFailed:
		return Observation{Failed, describeFailure(pod)}
	default:
		return observeContainer(pod)
	}
}

func observeContainer(pod *corev1.Pod) Observation {
	notEnded := Observation{NotEnded, "it has not ended"}

	status := spark.ContainerStatus(pod)
	exit := status.State.Terminated
	if exit == nil {
		return notEnded
	}

	// The API defaults the policy to Always; a pod built in memory without one is taken as Spark builds it.
	policy := cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyNever)
	reason := fmt.Sprintf("container %q exited with code %d", status.Name, exit.ExitCode)

	switch {
	case exit.ExitCode == 0 && policy != corev1.RestartPolicyAlways:
		return Observation{Succeeded, reason}
	case policy == corev1.RestartPolicyNever:
		return Observation{Failed, reason}
	default:
		return notEnded
	}
}

func describeFailure(pod *corev1.Pod) string {
	reason, message := pod.Status.Reason, pod.Status.Message
	for _, condition := range pod.Status.Conditions {
		disrupted := condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue
		if disrupted && reason == "" {
			reason, message = condition.Reason, condition.Message
		}
	}

	parts := []string{"its phase is Failed", reason, strings.TrimSpace(message)}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.Join(parts, ": ")
}
