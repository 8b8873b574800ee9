package observer

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
)

func TestObserve(t *testing.T) {
	disrupted := []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue,
		Reason: "DeletionByPodGC"}}
	for _, role := range []gt.Change{func(*corev1.Pod) {}, gt.Executor("etl")} {
		pod := gt.Driver("etl", role)
		main := pod.Spec.Containers[0].Name
		exited := func(name string, code int32) []corev1.ContainerStatus {
			state := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
			return []corev1.ContainerStatus{{Name: name, State: state}}
		}
		waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}
		creating := []corev1.ContainerStatus{{Name: main, State: waiting}}

		for name, test := range map[string]struct {
			status corev1.PodStatus
			want   string
		}{
			"not yet reported":        {corev1.PodStatus{Phase: corev1.PodPending}, ""},
			"rejected by the kubelet": {corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted"}, "DriverEvicted"},
			"its node was deleted":    {corev1.PodStatus{Phase: corev1.PodFailed, Conditions: disrupted}, "Failed"},
			"only a target":           {corev1.PodStatus{Phase: corev1.PodPending, Conditions: disrupted}, ""},
			"failed while creating":   {corev1.PodStatus{Phase: corev1.PodFailed, ContainerStatuses: creating}, "Failed"},
			"evicted, and exited 0": {corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted",
				ContainerStatuses: exited(main, 0)}, "DriverEvicted"},
			"succeeded": {corev1.PodStatus{Phase: corev1.PodSucceeded}, "Succeeded"},
			"done, beside a sidecar": {corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: exited(main, 0)},
				"Succeeded"},
			"dead, beside a sidecar": {corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: exited(main, 1)},
				"Failed"},
			"only a sidecar is dead": {corev1.PodStatus{Phase: corev1.PodRunning,
				ContainerStatuses: exited("agent", 1)}, ""},
		} {
			pod.Status = test.status
			NewWithT(t).Expect(Observe(pod).Outcome.ApplicationState()).To(Equal(test.want), "%s: %s", main, name)
		}

		pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
		pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: exited(main, 1)}
		NewWithT(t).Expect(Observe(pod).Outcome).To(Equal(NotEnded), "the kubelet will restart it")
	}
}

// A pod template can rename Spark's container, and a service mesh puts its proxy first.
func TestASidecarsExitIsNotTheDrivers(t *testing.T) {
	g := NewWithT(t)
	pod := gt.Driver("etl")
	pod.Spec.Containers[0].Name = "from-a-template"
	pod.Spec.Containers = append([]corev1.Container{{Name: "proxy"}}, pod.Spec.Containers...)
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{
		{Name: "proxy", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}}},
	}}
	g.Expect(Observe(pod).Outcome).To(Equal(NotEnded))

	pod.Status.ContainerStatuses[0].Name = "from-a-template"
	g.Expect(Observe(pod).Outcome).To(Equal(Failed))
}
