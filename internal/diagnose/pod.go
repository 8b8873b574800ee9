package diagnose

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/reaper"
)

// check recognises one kind of case. The first that does decides, so each may assume that those before it did not.
type check func(*cluster, *corev1.Pod) (Finding, bool)

var podChecks = []check{
	(*cluster).hasEnded,
	(*cluster).isTerminating,
	(*cluster).lacksSubmitted,
	(*cluster).lostNode,
	(*cluster).outlivedBySidecar,
	(*cluster).lostDriver,
	(*cluster).hasDuplicate,
	(*cluster).containerFails,
	(*cluster).isRunning,
	(*cluster).hasNoStatus,
	(*cluster).lacksUserObject,
	(*cluster).isUnscheduled,
	(*cluster).isUnderWay,
}

// judgePod judges a pod by itself, apart from how its job is doing.
func (c *cluster) judgePod(pod *corev1.Pod) Finding {
	if f, judged := c.judged[pod]; judged {
		return f
	}

	f := c.limitWait(c.runChecks(pod)).at(pod)
	decision := c.decide(pod)
	f.Reapable = decision.Verdict == reaper.Reap
	if f.State == Wedged && f.Cause == missingConfigMap && !f.Reapable {
		f = f.with("the reaper leaves it: %s", decision.Reason)
	}

	c.judged[pod] = f
	return f
}

func (c *cluster) runChecks(pod *corev1.Pod) Finding {
	for _, check := range podChecks {
		if f, recognised := check(c, pod); recognised {
			return f
		}
	}
	return c.judgeCreating(pod)
}

// hasEnded goes by the phase alone: a failed pod may have no container statuses, or ones that still say waiting.
func (c *cluster) hasEnded(pod *corev1.Pod) (Finding, bool) {
	if !ended(pod) {
		return Finding{}, false
	}

	status, disruption := pod.Status, disruptionOf(pod)
	f := found(Finished, causeOfEnd(pod), endTime(pod),
		"its phase is %s", clause(string(status.Phase), status.Reason, status.Message))

	switch disruption.Reason {
	case "DeletionByTaintManager":
		f = f.see("taint-eviction-before-start")
	case "EvictionByEvictionAPI":
		f = f.see("drain-during-submit")
	}
	if disruption.Reason != "" {
		f = f.with("it was disrupted: %s", clause(disruption.Reason, disruption.Message))
	}

	for _, s := range statuses(pod) {
		if end := s.State.Terminated; end != nil && end.ExitCode != 0 {
			f = f.with("container %s exited with code %d (%s)", s.Name, end.ExitCode, cmp.Or(end.Reason, "no reason given"))
		}
	}
	if pod.DeletionTimestamp != nil && len(pod.Finalizers) > 0 {
		f = f.with("%s", keptByFinalizers(pod.Finalizers))
	}
	return f, true
}

// disruptionOf returns the pod's DisruptionTarget condition if it holds, and else the zero value.
func disruptionOf(pod *corev1.Pod) corev1.PodCondition {
	if disruption := condition(pod, corev1.DisruptionTarget); disruption.Status == corev1.ConditionTrue {
		return disruption
	}
	return corev1.PodCondition{}
}

func causeOfEnd(pod *corev1.Pod) Cause {
	status, disruption, ran := pod.Status, disruptionOf(pod), everRan(pod)
	saysRejected := !ran && strings.HasPrefix(status.Message, "Pod was rejected")
	isEvicted := status.Reason == "Evicted"

	switch {
	case status.Phase == corev1.PodSucceeded:
		return succeeded
	case disruption.Reason == "DeletionByPodGC":
		return nodeDeleted
	case saysRejected, isEvicted && len(statuses(pod)) == 0:
		return rejected
	case isEvicted, disruption.Reason != "":
		return evicted
	case !ran:
		return failedBeforeStart
	}
	return failed
}

// isTerminating counts from the deletion timestamp, which is the deadline and not the time of the request.
func (c *cluster) isTerminating(pod *corev1.Pod) (Finding, bool) {
	if pod.DeletionTimestamp == nil {
		return Finding{}, false
	}

	deadline := pod.DeletionTimestamp.Time
	if !c.overdue(deadline) {
		return found(Waiting, terminating, DeletionRequested(pod), "it is being deleted, by %s", stamp(deadline)), true
	}

	// The API server waits for a kubelet only while a grace period is left.
	grace := pod.DeletionGracePeriodSeconds
	awaitsKubelet := pod.Spec.NodeName != "" && (grace == nil || *grace != 0)
	if !awaitsKubelet && len(pod.Finalizers) > 0 {
		return found(Blocked, heldByFinalizer, deadline, "%s", keptByFinalizers(pod.Finalizers)), true
	}

	f := found(Wedged, stuckTerminating, deadline,
		"it was to be gone by %s, and the kubelet of node %s has not confirmed that it stopped",
		stamp(deadline), pod.Spec.NodeName)
	if node, lost := c.lostNode(pod); lost {
		f.Evidence = append(f.Evidence, node.Evidence[0])
	}
	return f, true
}

// DeletionRequested returns when a pod was deleted, or the zero time.
func DeletionRequested(pod *corev1.Pod) time.Time {
	if pod.DeletionTimestamp == nil {
		return time.Time{}
	}
	if grace := pod.DeletionGracePeriodSeconds; grace != nil {
		return pod.DeletionTimestamp.Add(-time.Duration(*grace) * time.Second)
	}
	return pod.DeletionTimestamp.Time
}

// lostNode can do without the Node. When a kubelet goes silent the node controller sets its pods' Ready condition to
// False and leaves ContainersReady True, which a kubelet does only for a readiness gate.
func (c *cluster) lostNode(pod *corev1.Pod) (Finding, bool) {
	name := pod.Spec.NodeName
	if node, seen := c.NodeReady[name]; seen {
		if node.Status == corev1.ConditionTrue {
			return Finding{}, false
		}
		f := found(Blocked, nodeNotReady, node.LastTransitionTime.Time,
			"node %s is not Ready (%s), so the pod's status may be out of date", name, clause(node.Reason, node.Message))
		return c.afterGrace(f), true
	}

	ready := condition(pod, corev1.PodReady)
	containersReady := condition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue
	if containersReady && ready.Status == corev1.ConditionFalse && ready.Reason != "ReadinessGatesNotReady" {
		f := found(Blocked, nodeNotReady, ready.LastTransitionTime.Time,
			"it was marked not ready over its kubelet's head, as happens when node %s stops reporting", name)
		return c.afterGrace(f), true
	}

	if pod.Status.Phase == corev1.PodUnknown {
		return found(Unknown, nodeNotReady, endTime(pod), "its phase is Unknown: node %s does not report on it", name), true
	}
	return Finding{}, false
}

func (c *cluster) outlivedBySidecar(pod *corev1.Pod) (Finding, bool) {
	end := exited(pod)
	if end == nil {
		return Finding{}, false
	}

	since := endTime(pod)
	exit := fmt.Sprintf("container %s exited with code %d", spark.Container(pod).Name, end.ExitCode)
	for _, s := range pod.Status.ContainerStatuses {
		if s.State.Terminated == nil {
			f := found(Wedged, sidecarOutlives, since, "%s", exit)
			return c.afterGrace(f.with("container %s has not ended, so the pod cannot", s.Name)), true
		}
	}

	// Only native sidecars can be left, and the kubelet stops those.
	allowed := pod.Spec.TerminationGracePeriodSeconds
	if allowed != nil && c.overdue(since.Add(time.Duration(*allowed)*time.Second)) {
		return found(Blocked, nodeNotReady, since,
			"Spark has exited, and the kubelet of node %s has not ended the pod", pod.Spec.NodeName), true
	}
	return found(Waiting, terminating, since, "%s, and the kubelet is stopping the pod", exit), true
}

func (c *cluster) hasDuplicate(pod *corev1.Pod) (Finding, bool) {
	for _, group := range groupsOf(pod) {
		other := c.otherRunner(pod, group)
		if other == nil || group.Kind == spark.LabelAppName {
			continue
		}

		since := later(runningSince(pod), runningSince(other))
		return found(Inconsistent, duplicateDriver, since, "driver %s runs too, with the same %s", other.Name, group.Kind), true
	}
	return Finding{}, false
}

// otherRunner returns another running driver of a running driver's group, or nil.
func (c *cluster) otherRunner(pod *corev1.Pod, group Key) *corev1.Pod {
	if pod.Labels[spark.LabelRole] != spark.RoleDriver || !runs(pod) {
		return nil
	}

	for _, other := range c.runners[group] {
		if other != pod {
			return other
		}
	}
	return nil
}

func (c *cluster) isRunning(pod *corev1.Pod) (Finding, bool) {
	if sparkState(pod).Running == nil {
		return found(Healthy, running, boundTime(pod), "its phase is Running"), pod.Status.Phase == corev1.PodRunning
	}

	f := found(Healthy, running, runningSince(pod), "container %s is running", spark.Container(pod).Name)
	if _, ok := c.lastEvent(pod, hasReason("FailedMount")); ok {
		f = f.with("it started in spite of its FailedMount event, as many do").see("slow-configmap", kubeflowIssue+"784")
	}

	// Unrelated jobs often share a name, so this is only a remark.
	sameName := Key{spark.LabelAppName, pod.Namespace, pod.Labels[spark.LabelAppName]}
	if other := c.otherRunner(pod, sameName); other != nil {
		f = f.with("driver %s runs under the same application name; check that it is not the same job", other.Name)
		f = f.see(helps[duplicateDriver].Scenario, helps[duplicateDriver].Upstream...)
	}
	return f, true
}

func (c *cluster) hasNoStatus(pod *corev1.Pod) (Finding, bool) {
	if pod.Status.Phase == corev1.PodPending {
		return Finding{}, false
	}
	return found(Unknown, noStatus, pod.CreationTimestamp.Time, "its phase is %q", pod.Status.Phase), true
}
