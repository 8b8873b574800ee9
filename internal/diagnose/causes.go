package diagnose

// Cause says why an object is in its state. The values are part of the public contract.
type Cause string

// Help is what is known about a cause.
type Help struct {
	Advice   string   `json:"advice,omitempty"`
	Scenario string   `json:"scenario,omitempty"`
	Upstream []string `json:"upstream,omitempty"`
}

const (
	kyuubiIssue   = "https://github.com/apache/kyuubi/issues/"
	kubeflowIssue = "https://github.com/kubeflow/spark-operator/issues/"
	apacheIssue   = "https://github.com/apache/spark-kubernetes-operator/issues/"
	sparkIssue    = "https://issues.apache.org/jira/browse/"
)

var helps = map[Cause]Help{}

// define adds a cause to helps. The scenario, which may be empty, is the one that reproduces it.
func define(cause Cause, advice, scenario string, upstream ...string) Cause {
	helps[cause] = Help{advice, scenario, upstream}
	return cause
}

// Pods that have not started.
var (
	missingConfigMap = define("missing-configmap",
		"What created the pod stopped before creating this ConfigMap, and a new submission uses a new name. "+
			"Delete the pod and submit again; `sparkgap guard` does the deleting for drivers.",
		"crash-after-pod", kyuubiIssue+"7424", sparkIssue+"SPARK-38079", sparkIssue+"SPARK-44050", kubeflowIssue+"1828")
	missingSecret = define("missing-secret",
		"The submitter stopped before creating this Secret. Delete the pod and submit again. The reaper's rule "+
			"for Secrets is off by default.",
		"crash-after-pod", sparkIssue+"SPARK-38079")
	submitting = define("submitting",
		"Look again once the grace has passed: Spark creates the pod first, and what it mounts afterwards.",
		"slow-configmap", kubeflowIssue+"784")
	userConfigMap = define("missing-user-configmap",
		"Create the ConfigMap and the pod will start. Spark does not make this one.", "")
	userSecret = define("missing-user-secret",
		"Create the Secret and the pod will start. Spark does not make this one.", "")
	mountsNotSeen = define("mounts-not-seen",
		"Add the namespace's ConfigMaps to the dump, without a label selector, or run as a user who may list "+
			"them. For a Secret, check with `kubectl get secret`.", "")
	mountFailed   = define("mount-failed", "Mend the volume that the message names; the kubelet keeps trying.", "")
	sandboxFailed = define("sandbox-failed",
		"Check the node's network plugin and container runtime; the kubelet keeps trying.", "")
	gated = define("scheduling-gated", "Leave it: the queue that set the gate removes it.",
		"slow-but-healthy", "https://github.com/kubernetes-sigs/kueue/issues/11170")
	unscheduled = define("unscheduled", "Leave it, unless no node will ever fit it.",
		"slow-but-healthy", "https://github.com/apache/spark/pull/30155")
	wedgedExecutor = define("wedged-executor",
		"The driver created the pod and not its claim, and counts the pod as on its way. Delete the executor, and "+
			"the driver makes another. The reaper's rule wedged-executor does that, and is off by default.",
		"executor-claim-lost")
	missingClaim = define("missing-claim", "Create the PersistentVolumeClaim, or delete the pod and submit again.", "")
	pulling      = define("image-pulling", "Leave it: the pull is under way.", "slow-but-healthy")
	imagePull    = define("image-pull", "Check the image's name, tag and pull secret; the kubelet keeps trying.",
		"", kubeflowIssue+"2667")
	imageThrottled = define("image-pull-throttled",
		"Do not delete it: the pull succeeds once the rate limit lifts. A mirror or a pull secret avoids the wait.",
		"slow-but-healthy", "https://github.com/apache/airflow/issues/61775")
	containerError = define("container-error", "Mend what the message names, or read the container's log; the kubelet keeps trying.", "")
	initializing   = define("initializing", "If this lasts, read the init container's log.", "")
	starting       = define("starting", "", "")
	notStarting    = define("not-starting", "Read the pod's events and the kubelet's log.", "")
	noStatus       = define("no-status", "Dump the pod from the cluster; a manifest has no status.", "")
)

// Pods that have started or ended.
var (
	running      = define("running", "", "")
	nodeNotReady = define("node-not-ready",
		"Check the node. Its pods are evicted when their toleration ends, by default after five minutes, and then "+
			"stay Terminating while it is away.",
		"node-lost-while-running", kubeflowIssue+"970")
	terminating      = define("terminating", "", "")
	stuckTerminating = define("stuck-terminating",
		"Check the node. Force the deletion, or taint the node node.kubernetes.io/out-of-service, only once it is "+
			"known to be off: the job may still be running there.",
		"node-lost-while-running", kubeflowIssue+"970")
	heldByFinalizer = define("held-by-finalizer", "Check the controller that owns the finalizer.", "")
	sidecarOutlives = define("sidecar-outlives-spark",
		"Note the exit code, then stop the sidecar or delete the pod. A native sidecar (an init container with "+
			"restartPolicy Always) ends with the job.", "")
	duplicateDriver = define("duplicate-driver",
		"Find out what each has written before you stop either. Nothing here shows which one should live.",
		"resubmit-duplicate", "https://github.com/stackabletech/spark-k8s-operator/issues/646")
	orphanedExecutor = define("orphaned-executor",
		"Delete the executor. The reaper's rule for orphaned executors is off by default.",
		"orphaned-executors", kubeflowIssue+"2961")
	driverNotSeen = define("driver-not-seen",
		"Dump the namespace's pods and ConfigMaps together, without a label selector.", "")
	succeeded         = define("succeeded", "", "")
	failed            = define("failed", "Read the driver's log and the message.", "")
	failedBeforeStart = define("failed-before-start", "The job never ran, whatever its containers' states suggest: submit it again.",
		"", kyuubiIssue+"6686")
	rejected = define("rejected-by-node", "The job never ran: submit it again, and check the node.",
		"disk-pressure-before-start", apacheIssue+"863")
	nodeDeleted = define("node-deleted", "Submit the job again.", "node-deleted-before-start", apacheIssue+"863")
	evicted     = define("evicted", "Submit the job again; the message says what evicted it.", "evicted-while-creating")
)

// Applications.
var (
	lostStatus = define("lost-status-write",
		"The operator submitted this driver but did not record it. Do not submit again while the driver lives; "+
			"the adopter of `sparkgap guard` restores the status.",
		"lost-status-write", kubeflowIssue+"2788")
	endedWhileRunning = define("ended-while-running",
		"Trust the driver, and do not submit again while it lives. An operator with a stale cache takes a live "+
			"driver for gone.",
		"stale-driver-cache", kubeflowIssue+"2302", apacheIssue+"749")
	wrongOutcome      = define("wrong-outcome", "Trust the driver's exit code over the application's state.", "")
	failureUnobserved = define("driver-failure-unobserved",
		"The operator takes a failed driver with no container statuses for pending. Upgrade it, or run the "+
			"observer of `sparkgap guard`.",
		"disk-pressure-before-start", apacheIssue+"863")
	staleStatus   = define("stale-status", "Check that the operator is running and watches this namespace.", "")
	driverGone    = define("driver-gone", "Check that the operator is running and watches this namespace.", "")
	driverRemoved = define("driver-removed",
		"The job may have succeeded: its driver was gone before the operator read it. Check its output, and what "+
			"removes finished pods.",
		"", kubeflowIssue+"2755")
	foreignDriver = define("foreign-driver",
		"A pod of an earlier application has this driver's name. Let it finish or delete it, then submit again.", "adopt-foreign-pod")
	specIgnored = define("spec-not-honoured",
		"The operator's webhook did not change this pod. Check that it is up, covers this namespace and has "+
			"failurePolicy Fail; then submit again.",
		"webhook-skipped", kubeflowIssue+"912")
	notSubmitted    = define("not-submitted", "If this lasts, check that the operator is running and watches this namespace.", "")
	betweenAttempts = define("between-attempts", "", "")
	released        = define("released", "", "")
	unknownState    = define("unknown-state", "The operator is newer than this sparkgap: judge by the driver.", "")
)
