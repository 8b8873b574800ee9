package reaper

import (
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// protection is why a pod is left alone. Its value is the wording in the log and the audit.
type protection string

const (
	unprotected protection = ""

	notCovered        protection = "no rule covers it"
	undated           protection = "it has no creation time"
	finished          protection = "it has finished"
	started           protection = "it has started"
	mounted           protection = "its volumes are mounted"
	terminating       protection = "it is already being deleted"
	podOptedOut       protection = "it has the annotation or label " + spark.AnnotationIgnore
	appOptedOut       protection = "its application has the annotation or label " + spark.AnnotationIgnore
	namespaceOptedOut protection = "its namespace has the annotation or label " + spark.AnnotationIgnore
	noDriverPod       protection = "nothing proves that its driver was a pod in its namespace"
	beingSubmitted    protection = "its operator is still submitting it, and creates what it lacks when it next runs"
	leftToTheTimeout  protection = "its operator retries after a start timeout only, so reaping would cost the job its retry"
	complete          protection = "it lacks nothing that the rules look for"
)

// summary is all that the decision needs from a pod, and small enough to keep for every one.
type summary struct {
	protection protection
	// sources are what Spark should have made for the pod's volumes.
	sources []Ref
	// ownerPods are an executor's, and app ties it to its drivers. Only the rule on orphaned executors sets them.
	ownerPods []Ref
	app       string
	// since is where the grace starts. It is never before the pod's true creation.
	since    time.Time
	executor bool
	// driverElsewhere is set if a driver in the executor's own namespace is not the one that it talks to.
	driverElsewhere bool
}

func summarize(pod *corev1.Pod, rules Rules) summary {
	s := summary{
		protection: protectionOf(pod, rules),
		since:      pod.CreationTimestamp.Add(time.Second),
		executor:   pod.Labels[spark.LabelRole] == spark.RoleExecutor,
	}
	if rules.OrphanedExecutors {
		s.app = pod.Labels[spark.LabelAppSelector]
	}
	if s.protection != unprotected {
		return s
	}

	if !s.executor {
		s.sources = driverSources(pod, rules)
		return s
	}

	if rules.WedgedExecutors && !hasStarted(pod) && !hasMounted(pod) {
		s.sources = executorSources(pod)
	}
	if rules.OrphanedExecutors {
		s.ownerPods = ownerPods(pod)
		s.driverElsewhere = hasDriverElsewhere(pod)
	}
	return s
}

// driverSigns returns what would show that an executor still has a driver. It returns nothing without proof that the
// driver was a pod here. A label or a Service's name is none: a notebook's executors can have both.
func (s summary) driverSigns(facts Facts) []Ref {
	pods := s.ownerPods
	if len(pods) == 0 && s.executor && s.app != "" && !s.driverElsewhere {
		pods = facts.DriverPods
	}

	if len(pods) == 0 || s.app == "" {
		return pods
	}
	return append(slices.Clone(pods), Ref{Kind: Driver, Name: s.app})
}

func protectionOf(pod *corev1.Pod, rules Rules) protection {
	role := pod.Labels[spark.LabelRole]
	driver := role == spark.RoleDriver
	coveredExecutor := role == spark.RoleExecutor && rules.coverExecutors()

	switch {
	case !driver && !coveredExecutor:
		return notCovered
	case hasFinished(pod):
		return finished
	case driver && hasStarted(pod):
		return started
	case pod.DeletionTimestamp != nil:
		return terminating
	case driver && hasMounted(pod):
		return mounted
	case spark.OptsOut(pod):
		return podOptedOut
	case pod.CreationTimestamp.IsZero():
		return undated
	default:
		return unprotected
	}
}

func hasFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// hasStarted counts init containers and sidecars, and gives phase Unknown the benefit of the doubt.
func hasStarted(pod *corev1.Pod) bool {
	if phase := pod.Status.Phase; phase != corev1.PodPending && phase != "" {
		return true
	}

	return anyContainer(pod, func(c corev1.ContainerStatus) bool {
		created := c.State.Running != nil || c.State.Terminated != nil || c.ContainerID != ""
		ranBefore := c.LastTerminationState.Terminated != nil || c.RestartCount > 0
		return created || ranBefore
	})
}

// hasMounted reports whether the kubelet has got past the volumes: only then does it make a sandbox or pull an image.
// Such a pod can still start after its ConfigMap is deleted.
func hasMounted(pod *corev1.Pod) bool {
	hasSandbox := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReadyToStartContainers && c.Status == corev1.ConditionTrue
	})

	// A pod on the host's network is given the node's address before anything is mounted.
	hasAddress := pod.Status.PodIP != "" && !pod.Spec.HostNetwork

	return hasSandbox || hasAddress || anyContainer(pod, waitsAfterMounting)
}

func waitsAfterMounting(c corev1.ContainerStatus) bool {
	beforeMounting := []string{"", "ContainerCreating", "PodInitializing"}
	return c.State.Waiting != nil && !slices.Contains(beforeMounting, c.State.Waiting.Reason)
}

func followsMounting(event corev1.Event) bool {
	return slices.Contains([]string{"Pulling", "Pulled", "Created", "Started", "FailedCreatePodSandBox"}, event.Reason)
}

func anyContainer(pod *corev1.Pod, matches func(corev1.ContainerStatus) bool) bool {
	return slices.ContainsFunc(pod.Status.InitContainerStatuses, matches) ||
		slices.ContainsFunc(pod.Status.ContainerStatuses, matches)
}

func driverSources(pod *corev1.Pod, rules Rules) []Ref {
	var refs []Ref
	for _, name := range spark.SubmittedConfigMaps(pod) {
		refs = append(refs, Ref{Kind: ConfigMap, Name: name})
	}

	if rules.MissingSecrets {
		for _, name := range spark.SubmittedSecrets(pod) {
			refs = append(refs, Ref{Kind: Secret, Name: name})
		}
	}
	return refs
}

func executorSources(pod *corev1.Pod) []Ref {
	var refs []Ref
	for _, name := range spark.ExecutorConfigMaps(pod) {
		refs = append(refs, Ref{Kind: ConfigMap, Name: name})
	}
	for _, name := range spark.OnDemandClaims(pod) {
		refs = append(refs, Ref{Kind: Claim, Name: name})
	}
	return refs
}

// ownerPods returns the pods that own an executor. Spark sets such a reference whenever it knows its driver's pod.
func ownerPods(pod *corev1.Pod) []Ref {
	var refs []Ref
	for _, owner := range pod.OwnerReferences {
		if owner.APIVersion == "v1" && owner.Kind == "Pod" {
			refs = append(refs, Ref{Kind: Owner, Name: owner.Name, UID: owner.UID})
		}
	}
	return refs
}

// hasDriverElsewhere reports whether an executor's driver is behind a Service of another namespace, by a URL such as
// spark://CoarseGrainedScheduler@name.namespace.svc:7078.
func hasDriverElsewhere(pod *corev1.Pod) bool {
	for _, env := range spark.Container(pod).Env {
		if env.Name != "SPARK_DRIVER_URL" {
			continue
		}

		address, err := url.Parse(env.Value)
		if err != nil {
			return false
		}

		host := strings.Split(address.Hostname(), ".")
		return len(host) >= 3 && host[2] == "svc" && host[1] != pod.Namespace
	}
	return false
}
