package diagnose

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/reaper"
)

// The objects by which a batch scheduler or a queue holds a job, and on which it says why.
const (
	KindPodGroup = "PodGroup" // Volcano and the coscheduling plugin
	KindWorkload = "Workload" // Kueue
)

// sparkGate is in the name of the gate behind which a spark-submit with apache/spark PR 58187 creates its driver.
const sparkGate = "spark.apache.org"

var claimNotFound = regexp.MustCompile(`persistentvolumeclaim "[^"]*" (?:not found|is being deleted)`)

// isUnscheduled is Waiting for as long as anything may be, since a queue or an autoscaler takes its time.
func (c *cluster) isUnscheduled(pod *corev1.Pod) (Finding, bool) {
	if pod.Spec.NodeName != "" {
		return Finding{}, false
	}

	f := c.withSchedulersWord(c.judgeUnscheduled(pod), pod)
	if unread := c.mountsThatAre(reaper.Unread, pod); len(unread) > 0 {
		f = f.with("whether %s %q exists is not known", unread[0].Kind, unread[0].Name)
	}
	return f, true
}

func (c *cluster) judgeUnscheduled(pod *corev1.Pod) Finding {
	created, scheduled := pod.CreationTimestamp.Time, condition(pod, corev1.PodScheduled)
	scheduler := cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName)
	why := cmp.Or(clause(scheduled.Reason, scheduled.Message), scheduler+" has not placed it")

	gates := pod.Spec.SchedulingGates
	own := slices.IndexFunc(gates, func(gate corev1.PodSchedulingGate) bool { return strings.Contains(gate.Name, sparkGate) })

	switch {
	case own >= 0:
		return c.afterGrace(found(Wedged, gateLeft, created, "it still has its submitter's scheduling gate %s", gates[own].Name))
	case len(gates) > 0:
		return found(Waiting, gated, created, "it has the scheduling gate %s", gates[0].Name)
	case lacksOnDemandClaim(pod, why):
		return c.afterGrace(found(Wedged, wedgedExecutor, created, "it lacks a claim that its driver creates: %s", why))
	case claimNotFound.MatchString(why):
		return c.afterGrace(found(Blocked, missingClaim, created, "it has no node: %s", why))
	}
	return found(Waiting, unscheduled, created, "it has no node: %s", why)
}

// lacksOnDemandClaim goes by the scheduler's word, so that no right to read claims is needed.
func lacksOnDemandClaim(pod *corev1.Pod, why string) bool {
	return slices.ContainsFunc(spark.OnDemandClaims(pod), func(claim string) bool {
		return strings.Contains(why, `persistentvolumeclaim "`+claim+`" not found`)
	})
}

// withSchedulersWord adds what schedulers, queues and autoscalers last said. No one else speaks of a pod with no node.
func (c *cluster) withSchedulersWord(f Finding, pod *corev1.Pod) Finding {
	if pod.Annotations["yunikorn.apache.org/task-group-name"] != "" {
		f = f.with("it is in a YuniKorn gang, and is placed once the gang's placeholders all run or time out")
	}

	known := condition(pod, corev1.PodScheduled).Message
	for _, event := range lastOfEachReason(c.eventsOf(pod)) {
		if event.Message != known {
			f = f.withEvent(event)
		}
	}

	group := cmp.Or(pod.Annotations["scheduling.k8s.io/group-name"], pod.Labels["scheduling.x-k8s.io/pod-group"])
	f = c.withWordOn(f, Key{KindPodGroup, pod.Namespace, group})
	return c.withWordOn(f, workloadOf(KindPod, pod.Namespace, pod.Name))
}

func (c *cluster) withWordOn(f Finding, holder Key) Finding {
	for _, event := range lastOfEachReason(c.Events[holder]) {
		f = f.with("its %s at %s: %s", holder.Kind, stamp(event.Last), clause(event.Reason, event.Message))
	}
	return f
}

// workloadOf returns the key of an object's Workload, whose name is kept without the hash that Kueue ends it with.
func workloadOf(kind, namespace, name string) Key {
	return Key{KindWorkload, namespace, strings.ToLower(kind) + "-" + name}
}

// lastOfEachReason returns the newest few events that differ in their reasons, the oldest first.
func lastOfEachReason(events []Event) []Event {
	const most = 3

	last := map[string]Event{}
	for _, event := range events {
		if !event.Last.Before(last[event.Reason].Last) {
			last[event.Reason] = event
		}
	}

	sorted := slices.SortedFunc(maps.Values(last), func(a, b Event) int {
		return cmp.Or(a.Last.Compare(b.Last), cmp.Compare(a.Reason, b.Reason))
	})
	return sorted[max(0, len(sorted)-most):]
}
