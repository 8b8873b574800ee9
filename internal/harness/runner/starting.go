package runner

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/verify/history"
)

// startTracker follows an arm until its programs are at work: until Kubernetes has dealt with its first pod or, if it
// makes none, until its first write. Since the next arm waits for that, a busy machine or a slow kubelet slows the
// pace of new arms, and not the arms whose SLO is running.
type startTracker struct{ hasPod bool }

// atWork reads one more entry, and reports whether it shows that the start is over.
func (s *startTracker) atWork(e history.Entry) bool {
	if r := e.Request; r != nil && r.IsWrite() && !r.Noise() {
		s.hasPod = s.hasPod || r.Resource == "pods" && r.Applied()
		return !s.hasPod
	}

	pod, isPod := podIn(e)
	if !isPod {
		return false
	}
	s.hasPod = true

	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return true
		}
	}
	return pod.Status.StartTime != nil || e.Object.Deleted
}

// podIn returns the pod that an entry records, if it records one.
func podIn(e history.Entry) (pod corev1.Pod, ok bool) {
	if e.Object == nil || e.Object.Kind != "Pod" {
		return pod, false
	}
	err := json.Unmarshal(e.Object.Body, &pod)
	return pod, err == nil
}
