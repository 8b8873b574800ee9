package runner

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/verify/history"
)

// loading follows an arm until its programs are at work: until Kubernetes has dealt with its first pod or, if it makes
// none, until its first write. Since the next arm waits for that, a busy machine or a slow kubelet slows the pace of
// new arms, and not the arms whose SLO is running.
type loading struct{ hasPod bool }

func (l *loading) over(e history.Entry) bool {
	if r := e.Request; r != nil && r.IsWrite() && !r.Noise() {
		l.hasPod = l.hasPod || r.Resource == "pods" && r.Applied()
		return !l.hasPod
	}
	var pod corev1.Pod
	if e.Object == nil || e.Object.Kind != "Pod" || json.Unmarshal(e.Object.Body, &pod) != nil {
		return false
	}
	l.hasPod = true
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return true
		}
	}
	return pod.Status.StartTime != nil || e.Object.Deleted
}
