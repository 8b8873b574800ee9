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
	if state == spark.KubeflowPendingRerun && a.driver != nil && runs(a.driver) {
		phase = spark.PhaseRequested
	}

	f := c.compare(a, phase)
	if a.DeletionTimestamp == nil {
		f = refineKubeflow(f, a, phase)
	}

	// The operator retries a failed submission or gives up on it, as the restart policy says.
	if state == spark.KubeflowSubmissionFailed && f.State == Finished {
		f.State = Waiting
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
	case f.State == Inconsistent && collided, f.Cause == staleStatus && isNew:
		return f.because(lostStatus)
	case f.State == Wedged && f.Cause == missingConfigMap && isNew:
		return f.see("adopt-half-submitted", helps[missingConfigMap].Upstream...)
	case phase == spark.PhaseBetween, f.State.Broken():
		return f
	}

	if lacks := undelivered(a.Declared, a.driver); len(lacks) > 0 {
		created := a.driver.CreationTimestamp.Time
		return found(Inconsistent, specIgnored, created, "its driver %s lacks %s", a.driver.Name, strings.Join(lacks, ", "))
	}
	return f
}

// undelivered lists what the webhook should have added. It skips a volume that nothing mounts, and a mount that has
// no volume.
func undelivered(declared spark.Declaration, driver *corev1.Pod) []string {
	hasVolume, isMounted := map[string]bool{}, map[string]bool{}
	for _, volume := range declared.Volumes {
		hasVolume[volume.Name] = true
	}
	for _, mount := range spark.Container(driver).VolumeMounts {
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
		if !slices.ContainsFunc(driver.Spec.Tolerations, covers) {
			lacks = append(lacks, fmt.Sprintf("the toleration of %q", wanted.Key))
		}
	}
	return lacks
}
