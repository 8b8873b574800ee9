package verify

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// driver is the life of a driver pod.
type driver struct {
	*object
	pod corev1.Pod

	// started is when one of its containers first ran.
	started time.Duration
	// exited is when Spark's container ended for good. The phase can lag behind that, and waits for any sidecar.
	exited time.Duration
	// terminal is when its phase became final.
	terminal time.Duration
	// deleted is when its deletion first showed, and deadline when the grace period of that ended.
	deleted, deadline time.Duration

	// exitedWell is set if Spark's container ended with the code 0.
	exitedWell bool
	// stoppedByItself is set if it was seen to have stopped before it was seen to be deleted. That is the API server's
	// own order, whereas the times of requests and of changes are taken on different paths.
	stoppedByItself bool
	recovers        bool

	// owner is its application, or else its job outside Kubernetes, or nil.
	owner *owner
	// spec is the one of its application from which it was made.
	spec   *spec
	writes []history.Entry
}

func newDriver(o *object) *driver {
	return &driver{object: o, spec: noSpec, started: never, exited: never, terminal: never, deleted: never, deadline: never}
}

func (d *driver) change(at time.Duration, change *history.Object) error {
	d.pod = corev1.Pod{}
	if err := json.Unmarshal(change.Body, &d.pod); err != nil {
		return err
	}

	if slices.ContainsFunc(d.pod.Status.ContainerStatuses, hasRun) {
		d.started = min(d.started, at)
	}
	if exit := finalExit(&d.pod); exit != nil && d.exited == never {
		d.exited, d.exitedWell = at, exit.ExitCode == 0
	}
	if phase := d.pod.Status.Phase; phase == corev1.PodSucceeded || phase == corev1.PodFailed {
		d.terminal = min(d.terminal, at)
	}

	if change.Deleted || d.DeletionTimestamp != nil {
		d.deleted = min(d.deleted, at)
	}
	if grace := d.DeletionGracePeriodSeconds; grace != nil {
		d.deadline = min(d.deadline, at+time.Duration(*grace)*time.Second)
	}

	if d.deleted == never && d.stopped() != never {
		d.stoppedByItself = true
	}
	return nil
}

// hasRun goes by the start time, since the kubelet reports a container that never ran as terminated too.
func hasRun(c corev1.ContainerStatus) bool {
	exit := c.State.Terminated
	return c.State.Running != nil || exit != nil && !exit.StartedAt.IsZero()
}

// finalExit returns how Spark's container ended, or nil if it has not, or if the kubelet will restart it.
func finalExit(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	status := spark.ContainerStatus(pod)
	if all := pod.Status.ContainerStatuses; len(all) == 1 {
		status = all[0]
	}

	exit := status.State.Terminated
	switch policy := pod.Spec.RestartPolicy; {
	case exit == nil, policy == corev1.RestartPolicyAlways:
		return nil
	case policy == corev1.RestartPolicyOnFailure && exit.ExitCode != 0:
		return nil
	}
	return exit
}

// ended is when the driver became terminal or was gone.
func (d *driver) ended() time.Duration { return min(d.terminal, d.gone) }

// stopped is when Spark was no longer at work in it, which is no later than its end.
func (d *driver) stopped() time.Duration { return min(d.exited, d.ended()) }

// podSucceeded reports whether every container succeeded.
func (d *driver) podSucceeded() bool { return d.pod.Status.Phase == corev1.PodSucceeded }

// jobSucceeded reports whether Spark succeeded, whatever became of a sidecar.
func (d *driver) jobSucceeded() bool { return d.exitedWell || d.podSucceeded() }

// source is a ConfigMap, Secret or claim that a pod mounts.
type source struct {
	objectName
	optional bool
}

func (d *driver) sources() []source {
	isSet := func(flag *bool) bool { return flag != nil && *flag }

	var sources []source
	for _, v := range d.pod.Spec.Volumes {
		switch {
		case v.ConfigMap != nil:
			sources = append(sources, source{objectName{"ConfigMap", v.ConfigMap.Name}, isSet(v.ConfigMap.Optional)})
		case v.Secret != nil:
			sources = append(sources, source{objectName{"Secret", v.Secret.SecretName}, isSet(v.Secret.Optional)})
		case v.PersistentVolumeClaim != nil:
			sources = append(sources, source{objectName{"PersistentVolumeClaim", v.PersistentVolumeClaim.ClaimName}, false})
		}
	}
	return sources
}
