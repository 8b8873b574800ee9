package runner

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify/history"
)

// finishedPod is a pod whose container was told to exit.
type finishedPod struct {
	// before is the pod while it still ran.
	before corev1.Pod
	// nextEntry is the first entry of the history that can show its end.
	nextEntry int
}

// finish has the running pods of a name complete their work. It does not wait for the kubelet to tell, so that the
// next step misses no state that follows, however brief.
func (t *trial) finish(ctx context.Context, name string) error {
	if err := t.watcher.Sync(ctx); err != nil {
		return err
	}

	const isRunning = "self.status.phase == 'Running' && !has(self.metadata.deletionTimestamp)"
	h, _ := t.recorder.Snapshot()
	for _, object := range t.matching(scenario.Condition{Kind: "Pod", Name: name, CEL: isRunning}) {
		finished := finishedPod{nextEntry: len(h.Entries)}
		if err := json.Unmarshal(object.Body, &finished.before); err != nil {
			return err
		}
		if err := t.Cluster.Finish(ctx, t.namespace, object.Name); err != nil {
			return err
		}
		t.finished = append(t.finished, finished)
	}
	return nil
}

// awaitFinished waits until the history shows the end of each finished pod whose kubelet is able to tell of it.
func (t *trial) awaitFinished(ctx context.Context) error {
	for i := range t.finished {
		pod := &t.finished[i]
		if t.machineIsDown() && t.node.Name() == pod.before.Spec.NodeName {
			continue
		}

		for {
			h, changed := t.recorder.Snapshot()
			if pod.reported(h) {
				break
			}
			select {
			case <-changed:
			case <-ctx.Done():
				return fmt.Errorf("the kubelet never reported the end of pod %s: %w", pod.before.Name, context.Cause(ctx))
			}
		}
	}
	return nil
}

// machineIsDown reports whether a fault on the machine of the arm's node is in force.
func (t *trial) machineIsDown() bool {
	for name := range t.inForce {
		if t.scenario.Faults[name].Needs().Machine {
			return true
		}
	}
	return false
}

// reported reads the entries that are new, and reports whether one of them shows the pod's end.
func (f *finishedPod) reported(h *history.History) bool {
	for ; f.nextEntry < len(h.Entries); f.nextEntry++ {
		e := h.Entries[f.nextEntry]
		pod, isPod := podIn(e)
		if isPod && pod.UID == f.before.UID && (e.Object.Deleted || showsEnd(f.before, pod)) {
			return true
		}
	}
	return false
}

// showsEnd reports whether a pod's status has caught up with the exit of a container. A pod whose containers have all
// ended has yet to get its phase, unless it is going to restart them.
func showsEnd(before, now corev1.Pod) bool {
	if now.Status.Phase == corev1.PodSucceeded || now.Status.Phase == corev1.PodFailed {
		return true
	}

	wasRunning, restartsBefore := countContainers(before)
	running, restarts := countContainers(now)
	staysRunning := running > 0 || now.Spec.RestartPolicy == corev1.RestartPolicyAlways
	return restarts > restartsBefore || running < wasRunning && staysRunning
}

func countContainers(pod corev1.Pod) (running int, restarts int32) {
	for _, status := range pod.Status.ContainerStatuses {
		if status.State.Running != nil {
			running++
		}
		restarts += status.RestartCount
	}
	return running, restarts
}
