package diagnose

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/reaper"
)

// RootCA is the ConfigMap that Kubernetes keeps in every namespace.
const RootCA = "kube-root-ca.crt"

var (
	executorConf = regexp.MustCompile(`^spark-exec-.*-conf-map$`)
	notFound     = regexp.MustCompile(`(?:configmap|secret) "[^"]*" not found`)
)

// Mounts lists the ConfigMaps and Secrets that the kubelet waits for before it starts a pod. It does not wait for one
// that is optional, or in a volume that no container mounts.
func Mounts(pod *corev1.Pod) []reaper.Ref {
	mounted := map[string]bool{}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, mount := range container.VolumeMounts {
			mounted[mount.Name] = true
		}
	}

	var refs []reaper.Ref
	for _, volume := range pod.Spec.Volumes {
		if mounted[volume.Name] {
			refs = append(refs, requiredBy(volume)...)
		}
	}
	return refs
}

func requiredBy(volume corev1.Volume) []reaper.Ref {
	var refs []reaper.Ref
	add := func(kind reaper.Kind, name string, optional *bool) {
		isOptional := optional != nil && *optional
		// Kubernetes puts its own ConfigMaps back, and people leave them out of dumps.
		isRestored := name == RootCA || name == "openshift-service-ca.crt"
		if !isOptional && !isRestored {
			refs = append(refs, reaper.Ref{Kind: kind, Name: name})
		}
	}

	switch {
	case volume.ConfigMap != nil:
		add(reaper.ConfigMap, volume.ConfigMap.Name, volume.ConfigMap.Optional)
	case volume.Secret != nil:
		add(reaper.Secret, volume.Secret.SecretName, volume.Secret.Optional)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.ConfigMap != nil {
				add(reaper.ConfigMap, source.ConfigMap.Name, source.ConfigMap.Optional)
			} else if source.Secret != nil {
				add(reaper.Secret, source.Secret.Name, source.Secret.Optional)
			}
		}
	}
	return refs
}

func (c *cluster) mountsThatAre(presence reaper.Presence, pod *corev1.Pod) []reaper.Ref {
	return slices.DeleteFunc(Mounts(pod), func(ref reaper.Ref) bool { return c.presence(pod, ref) != presence })
}

func madeBySpark(pod *corev1.Pod, ref reaper.Ref) bool {
	if ref.Kind == reaper.Secret {
		return slices.Contains(spark.SubmittedSecrets(pod), ref.Name)
	}
	return executorConf.MatchString(ref.Name) || slices.Contains(spark.SubmittedConfigMaps(pod), ref.Name)
}

// pastMounts reports whether the kubelet has mounted the volumes, after which their sources no longer matter. During
// the first image pull only an event shows it: the kubelet does not update the status while it pulls.
func (c *cluster) pastMounts(pod *corev1.Pod) bool {
	_, hasPulled := c.lastEvent(pod, hasReason("Pulling", "Pulled"))
	hasSandbox := condition(pod, corev1.PodReadyToStartContainers).Status == corev1.ConditionTrue
	hasOwnIP := pod.Status.PodIP != "" && !pod.Spec.HostNetwork

	return hasPulled || hasSandbox || hasOwnIP || slices.ContainsFunc(statuses(pod), isPastCreating)
}

func isPastCreating(status corev1.ContainerStatus) bool {
	if waiting := status.State.Waiting; waiting != nil && !creatingReason(waiting.Reason) {
		return true
	}
	return status.State.Running != nil || status.State.Terminated != nil
}

// lacksSubmitted finds a pod without something that only its creator could have made.
func (c *cluster) lacksSubmitted(pod *corev1.Pod) (Finding, bool) {
	missing, overdue := c.missingSubmitted(pod)
	if len(missing) == 0 {
		return Finding{}, false
	}

	ref := missing[0]
	state, cause := Wedged, missingConfigMap
	switch {
	case !overdue:
		state, cause = Waiting, submitting
	case ref.Kind == reaper.Secret:
		cause = missingSecret
	}

	f := found(state, cause, pod.CreationTimestamp.Time,
		"it never started, and %s %q, which Spark creates, does not exist", ref.Kind, ref.Name)
	if overdue && isDriver(pod) {
		f = c.adviseByOwner(f, pod)
	}
	return c.withComplaint(f, pod, ref), true
}

// adviseByOwner says how to end a wedged driver so that its owner learns the truth.
func (c *cluster) adviseByOwner(f Finding, driver *corev1.Pod) Finding {
	if driver.Labels[spark.LabelKyuubiTag] != "" {
		f.Scenario = "kyuubi-crash"
	}

	dialect, _ := spark.JobOf(driver.Labels)
	hasOperator := owningApplication(driver) != "" || dialect != nil && dialect.Kind != ""
	switch {
	case c.isBeingSubmitted(driver):
		return f.advising("Its operator creates what it lacks when it next runs. "+checkOperator, findOperator)
	case hasOperator, driver.Spec.NodeName == "": // Only a kubelet can fail a pod.
		return f
	}
	return f.advising("What created the pod stopped before it was done, and a new submission uses new names. Fail the "+
		"pod, which takes up to two minutes, and submit again. Airflow, and Kyuubi before 1.11, can take a deleted "+
		"driver for a success.", failPod)
}

// missingSubmitted is the reaper's question for a driver, so the two cannot disagree.
func (c *cluster) missingSubmitted(pod *corev1.Pod) (missing []reaper.Ref, overdue bool) {
	if pod.Labels[spark.LabelRole] == spark.RoleDriver {
		decision := c.decideFully(pod)
		return decision.Missing, decision.Verdict == reaper.Reap
	}
	if pod.Status.Phase != corev1.PodPending || c.pastMounts(pod) {
		return nil, false
	}

	for _, ref := range c.mountsThatAre(reaper.Absent, pod) {
		if madeBySpark(pod, ref) {
			missing = append(missing, ref)
		}
	}
	return missing, c.overdue(pod.CreationTimestamp.Time)
}

// lacksUserObject finds a pod without something that somebody can still create.
func (c *cluster) lacksUserObject(pod *corev1.Pod) (Finding, bool) {
	missing := c.mountsThatAre(reaper.Absent, pod)
	_, wasMounted := c.lastEvent(pod, hasReason("FailedCreatePodSandBox", "Created", "Started"))
	isGated := len(pod.Spec.SchedulingGates) > 0
	if len(missing) == 0 || wasMounted || isGated || c.pastMounts(pod) {
		return Finding{}, false
	}

	ref, cause := missing[0], userConfigMap
	if ref.Kind == reaper.Secret {
		cause = userSecret
	}

	f := found(Blocked, cause, pod.CreationTimestamp.Time, "it mounts %s %q, which does not exist", ref.Kind, ref.Name)
	return c.afterGrace(c.withComplaint(f, pod, ref)).lacking(ref.Name), true
}

func (c *cluster) withComplaint(f Finding, pod *corev1.Pod, ref reaper.Ref) Finding {
	if event, ok := c.complaint(pod, ref); ok {
		return f.withEvent(event)
	}
	return f
}

// aboutMountedObject reports whether an event only says that a ConfigMap or Secret was not found, which the object
// itself tells better, or is an old kubelet's summary that names no cause.
func aboutMountedObject(event Event) bool {
	isSummary := strings.Contains(event.Message, "Unable to attach or mount volumes") &&
		strings.HasSuffix(event.Message, "timed out waiting for the condition")
	return isSummary || notFound.MatchString(event.Message)
}
