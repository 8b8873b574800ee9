package diagnose

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/reaper"
)

var (
	throttled = regexp.MustCompile(`(?i)toomanyrequests|too many requests|rate limit|rate exceeded|QPS exceeded`)
	// lacksSource is the kubelet's message for a container whose environment comes from an object that is not there.
	lacksSource = regexp.MustCompile(`^(configmap|secret) "([^"]*)" not found$`)
)

// containerFails reads the waiting reasons. The kubelet rewrites them on every attempt, so they are never stale.
func (c *cluster) containerFails(pod *corev1.Pod) (Finding, bool) {
	for _, status := range statuses(pod) {
		if waiting := status.State.Waiting; waiting != nil && !creatingReason(waiting.Reason) {
			return c.judgeWaiting(pod, status.Name, waiting), true
		}
	}
	return Finding{}, false
}

func (c *cluster) judgeWaiting(pod *corev1.Pod, container string, waiting *corev1.ContainerStateWaiting) Finding {
	reason, message := waiting.Reason, waiting.Message
	f := found(Blocked, containerError, boundTime(pod), "container %s is waiting: %s", container, clause(reason, message))

	isAboutImage := strings.Contains(reason, "Image") || reason == "RegistryUnavailable" || reason == "SignatureValidationFailed"
	switch lacked := lacksSource.FindStringSubmatch(message); {
	case isAboutImage:
		return c.explainPull(f, pod, waiting)
	case lacked != nil && lacked[1] == "configmap":
		return f.because(userConfigMap).lacking(lacked[2])
	case lacked != nil:
		return f.because(userSecret).lacking(lacked[2])
	case reason == "CrashLoopBackOff":
		return f.inContainer(container).advising("The container keeps exiting. Read the log of its last run.", readLog+" --previous")
	}
	return f
}

func (c *cluster) explainPull(f Finding, pod *corev1.Pod, waiting *corev1.ContainerStateWaiting) Finding {
	// An older kubelet's message for ImagePullBackOff does not say why.
	event, hasEvent := c.lastEvent(pod, func(e Event) bool { return strings.HasPrefix(e.Message, "Failed to pull image") })
	wasThrottled := waiting.Reason == "ImagePullBackOff" && throttled.MatchString(event.Message)

	if wasThrottled || throttled.MatchString(waiting.Message) {
		f = c.afterGrace(f.because(imageThrottled))
	} else {
		f = f.because(imagePull)
	}

	if hasEvent {
		return f.withEvent(event)
	}
	return f
}

func creatingReason(reason string) bool {
	return reason == "" || reason == "ContainerCreating" || reason == "PodInitializing"
}

// isUnderWay covers a pod whose volumes are mounted and whose kubelet has no complaint.
func (c *cluster) isUnderWay(pod *corev1.Pod) (Finding, bool) {
	if !c.pastMounts(pod) {
		return Finding{}, false
	}

	if pull, ok := c.unfinishedPull(pod); ok {
		return found(Waiting, pulling, pull.Last, "its volumes are mounted").withEvent(pull), true
	}

	if condition(pod, corev1.PodInitialized).Status != corev1.ConditionTrue {
		for _, status := range slices.Backward(pod.Status.InitContainerStatuses) {
			if run := status.State.Running; run != nil {
				f := found(Waiting, initializing, run.StartedAt.Time, "init container %s is running", status.Name)
				return f.inContainer(status.Name), true
			}
		}
	}
	return found(Waiting, starting, boundTime(pod), "its volumes are mounted, and Spark's container is being created"), true
}

// unfinishedPull returns the last Pulling event, unless a Pulled event is later or is about the same image.
func (c *cluster) unfinishedPull(pod *corev1.Pod) (Event, bool) {
	pull, started := c.lastEvent(pod, hasReason("Pulling"))
	pulled, finished := c.lastEvent(pod, hasReason("Pulled"))
	if !started || !finished {
		return pull, started
	}

	isSameImage := strings.Contains(pulled.Message, strings.TrimPrefix(pull.Message, "Pulling "))
	return pull, !isSameImage && !pulled.Last.After(pull.Last)
}

// setUpFailures are the reasons of the events with which a kubelet says that it cannot set a pod up.
var setUpFailures = map[string]Cause{
	"FailedMount":            mountFailed,
	"FailedAttachVolume":     mountFailed,
	"FailedMapVolume":        mountFailed,
	"FailedCreatePodSandBox": sandboxFailed,
	"NetworkNotReady":        sandboxFailed,
}

// judgeCreating covers what is left: a bound pod for which the kubelet has not shown a sandbox.
func (c *cluster) judgeCreating(pod *corev1.Pod) Finding {
	bound := boundTime(pod)
	if pod.Status.StartTime == nil && len(statuses(pod)) == 0 {
		f := found(Blocked, nodeNotReady, bound, "the kubelet of node %s has never reported on it", pod.Spec.NodeName)
		return c.afterGrace(f).see("node-deleted-before-start", apacheIssue+"863")
	}

	if event, complained := c.standingComplaint(pod); complained {
		f := found(Blocked, setUpFailures[event.Reason], bound, "no container has been created")
		return c.afterGrace(f.withEvent(event))
	}

	// A young pod is no news, unless the one object that tells a wedge from a healthy start is out of sight.
	for _, ref := range c.mountsThatAre(reaper.Unread, pod) {
		isSparkConf := ref.Kind == reaper.ConfigMap && madeBySpark(pod, ref)
		if c.overdue(bound) || isSparkConf {
			f := found(Unknown, mountsNotSeen, bound,
				"it has not started, and whether %s %q exists is not known: the namespace's %ss were not all seen",
				ref.Kind, ref.Name, ref.Kind)
			return c.withComplaint(f, pod, ref).lacking(strings.ToLower(string(ref.Kind)) + "/" + ref.Name)
		}
	}

	if c.overdue(c.mountDue(pod)) {
		f := found(Unknown, notStarting, bound,
			"what it mounts exists, yet no container has been created and no recent event says why")
		if old, ok := c.lastEvent(pod, func(e Event) bool { return setUpFailures[e.Reason] != "" }); ok {
			return f.withEvent(old)
		}
		return f
	}
	return found(Waiting, starting, bound, "nothing is known to be missing, and the kubelet is setting it up")
}

// standingComplaint returns the last event that says why the pod cannot be set up, if it still holds. A kubelet repeats
// its own for as long as they do. That a volume is attached elsewhere is said once, and holds until it is attached.
func (c *cluster) standingComplaint(pod *corev1.Pod) (Event, bool) {
	attached, _ := c.lastEvent(pod, hasReason("SuccessfulAttachVolume"))

	return c.lastEvent(pod, func(e Event) bool {
		isUnanswered := e.Reason == "FailedAttachVolume" && !attached.Last.After(e.Last)
		return (isUnanswered || c.fresh(e)) && setUpFailures[e.Reason] != "" && !aboutMountedObject(e)
	})
}

// mountDue returns by when the kubelet has tried to mount the pod's volumes with all their sources there.
func (c *cluster) mountDue(pod *corev1.Pod) time.Time {
	// The kubelet's back-off doubles, so it is no longer than the wait so far, and it grows to this.
	const longestBackOff = 122 * time.Second

	bound := boundTime(pod)
	due := bound
	for _, ref := range c.mountsThatAre(reaper.Present, pod) {
		created := c.Created[Key{string(ref.Kind), pod.Namespace, ref.Name}]
		if created.After(bound) {
			due = later(due, created.Add(min(created.Sub(bound), longestBackOff)))
		}
	}
	return due
}
