package diagnose

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// judgeKubeflow knows that the operator records a submission only after it is done, and that a webhook adds what
// spark-submit cannot.
func (c *cluster) judgeKubeflow(a application) Finding {
	state, phase := spark.KubeflowState(a.Status.State), a.Status.Phase

	// The operator deletes the last driver before a rerun, so one that runs is of a submission that it did not record.
	isDue := state == spark.KubeflowPendingRerun || state == spark.KubeflowResuming
	if isDue && a.driver != nil && runs(a.driver) {
		phase = spark.PhaseRequested
	}

	f := c.compare(a, phase)
	if a.DeletionTimestamp == nil {
		f = refineKubeflow(f, a, phase)
	}

	switch {
	case isDue && f.Cause == staleStatus:
		f.Help = helps[lostStatus]
	case f.State != Finished:
	case state == spark.KubeflowSubmissionFailed:
		// The operator leaves this state at once unless it means to retry, and each retry renews the time.
		f.State = Blocked
	case state == spark.KubeflowSucceeding && c.overdue(c.lastChange(a)):
		return a.found(Blocked, staleStatus).since(c.lastChange(a)).with("the operator has not completed it")
	}
	return f
}

func refineKubeflow(f Finding, a application, phase spark.Phase) Finding {
	collided := strings.Contains(a.Status.Message, "driver pod already exist")
	isNew := phase == spark.PhaseNew

	switch {
	case a.foreign != nil && (collided || f.Cause == notSubmitted):
		return f.because(foreignDriver).with("pod %s does not belong to this application", a.foreign.Name)
	case a.driver == nil:
		return f
	case f.State == Inconsistent && collided:
		return adviseOnCollision(f.because(lostStatus), a.driver)
	case f.Cause == staleStatus && isNew:
		return f.because(lostStatus)
	case f.State == Wedged && f.Cause == missingConfigMap && isNew:
		return f.see("adopt-half-submitted", helps[missingConfigMap].Upstream...)
	case f.Cause == betweenAttempts:
		f = f.with("its driver %s is still there, and is %s", a.driver.Name, a.driver.Status.Phase)
		return f.advising("The operator does not go on until that driver is gone. If this lasts, see whether the driver "+
			"has done the work, as in a run that was not recorded. Once you delete it, the job runs again.", deletePod)
	case phase == spark.PhaseBetween, f.State.AtLeast(Inconsistent):
		return f
	}

	if lacks := undelivered(a.Declared, a.driver); len(lacks) > 0 {
		created := a.driver.CreationTimestamp.Time
		return found(Inconsistent, specIgnored, created, "its driver %s lacks %s", a.driver.Name, strings.Join(lacks, ", "))
	}
	return f
}

// adviseOnCollision is for an application that has failed on finding its own driver.
func adviseOnCollision(f Finding, driver *corev1.Pod) Finding {
	const what = "The operator submitted twice, after a crash or a conflict on its status write, and failed on finding " +
		"its own driver. "

	if ended(driver) {
		return f.advising(what+"That driver did the job, so do not submit again. Go by its log.", readLog)
	}
	return f.advising(what+"Keep the pod, and do not submit again while it lives. The application stays failed "+
		"whatever the job does, so follow the driver.", watchPod)
}

// undelivered lists what the webhook should have added. It skips a volume that nothing mounts, and a mount that has
// no volume.
func undelivered(declared spark.Declaration, pod *corev1.Pod) []string {
	hasVolume, isMounted := map[string]bool{}, map[string]bool{}
	for _, volume := range declared.Volumes {
		hasVolume[volume.Name] = true
	}
	for _, mount := range spark.Container(pod).VolumeMounts {
		isMounted[mount.MountPath] = true
	}

	var lacks []string
	for _, mount := range declared.Mounts {
		if hasVolume[mount.Name] && !isMounted[mount.MountPath] {
			lacks = append(lacks, fmt.Sprintf("volume %s at %s", mount.Name, mount.MountPath))
		}
	}

	for _, wanted := range declared.Tolerations {
		// Admission merges tolerations, so a wider one counts.
		covers := func(got corev1.Toleration) bool { return got.Key == wanted.Key || got.Key == "" }
		if !slices.ContainsFunc(pod.Spec.Tolerations, covers) {
			lacks = append(lacks, fmt.Sprintf("the toleration of %q", wanted.Key))
		}
	}
	return lacks
}
