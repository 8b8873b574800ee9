package diagnose

// Cause says why an object is in its state. The values are part of the public contract.
type Cause string

// Help is what is known about a cause.
type Help struct {
	// Advice ends with Command, which can be pasted into a shell.
	Advice   string   `json:"advice,omitempty"`
	Command  string   `json:"command,omitempty"`
	Scenario string   `json:"scenario,omitempty"`
	Upstream []string `json:"upstream,omitempty"`
}

const (
	kyuubiIssue   = "https://github.com/apache/kyuubi/issues/"
	kubeflowIssue = "https://github.com/kubeflow/spark-operator/issues/"
	apacheIssue   = "https://github.com/apache/spark-kubernetes-operator/issues/"
	sparkIssue    = "https://issues.apache.org/jira/browse/"
	sparkPull     = "https://github.com/apache/spark/pull/"
)

const checkOperator = "Check that the operator is running and watches this namespace."

// helps holds each command with its variables, and the advice without it.
var helps = map[Cause]Help{}

// define adds a cause to helps. The advice of one that can be waiting must also suit a wait that has gone on too long.
func define(cause Cause, advice, command string) Cause {
	helps[cause] = Help{Advice: advice, Command: command}
	return cause
}

// shownBy adds the scenario that reproduces a cause, which may be empty, and the upstream issues about it.
func (c Cause) shownBy(scenario string, upstream ...string) Cause {
	help := helps[c]
	help.Scenario, help.Upstream = scenario, upstream
	helps[c] = help
	return c
}

// Pods that have not started.
var (
	missingConfigMap = define("missing-configmap",
		"What created the pod stopped before creating this ConfigMap, and a new submission uses a new name. "+
			"Delete the pod, and submit again if its owner does not retry.",
		deletePod,
	).shownBy("crash-after-pod", kyuubiIssue+"7424", sparkIssue+"SPARK-38079", sparkIssue+"SPARK-44050", kubeflowIssue+"1828")
	missingSecret = define("missing-secret",
		"The submitter stopped before creating this Secret. Delete the pod, and submit again if its owner does not retry.",
		deletePod,
	).shownBy("crash-after-pod", sparkIssue+"SPARK-38079")
	submitting = define("submitting",
		"Look again once the grace has passed: Spark creates the pod first, and what it mounts afterwards.",
		watchPod,
	).shownBy("slow-configmap", kubeflowIssue+"784")
	userConfigMap = define("missing-user-configmap",
		"Spark does not make this ConfigMap. Create it and the pod will start. It may be in another namespace.",
		"$kubectl get configmaps -A --field-selector metadata.name=$object")
	userSecret = define("missing-user-secret",
		"Spark does not make this Secret. Create it and the pod will start. It may be in another namespace.",
		"$kubectl get secrets -A --field-selector metadata.name=$object")
	mountsNotSeen = define("mounts-not-seen",
		"Add the namespace's ConfigMaps to the dump, without a label selector, or run as a user who may list them. "+
			"Or see whether this one exists.",
		"$kubectl $in get $object")
	mountFailed = define("mount-failed",
		"Mend the volume that the message names, or free it from the pod that holds it; the kubelet keeps trying.",
		describePod)
	sandboxFailed = define("sandbox-failed",
		"Check the node's network plugin and container runtime; the kubelet keeps trying.",
		describeNode)
	gated = define("scheduling-gated",
		"The queue that set the gate removes it. If this lasts, check that queue's quota and its controller.",
		describePod,
	).shownBy("slow-but-healthy", "https://github.com/kubernetes-sigs/kueue/issues/11170")
	gateLeft = define("gate-left-behind",
		"Only spark-submit removes this gate, and it stopped first. The driver may lack more than is seen here, so "+
			"delete it and submit again.",
		deletePod,
	).shownBy("gated-crash", sparkPull+"58187")
	unscheduled = define("unscheduled",
		"It starts when a node has room. If this lasts, check that some node can satisfy its requests, selectors and tolerations.",
		describePod,
	).shownBy("slow-but-healthy", sparkPull+"30155")
	wedgedExecutor = define("wedged-executor",
		"The driver created the pod and not its claim, and counts the pod as on its way. Delete the executor, and "+
			"the driver makes another.",
		deletePod,
	).shownBy("executor-claim-lost")
	missingClaim = define("missing-claim",
		"Create the PersistentVolumeClaim, or delete the pod and submit again with one that exists.",
		"$kubectl $in get persistentvolumeclaims")
	pulling = define("image-pulling",
		"The pull is under way. If this lasts, check the registry and the node's disk.",
		describePod,
	).shownBy("slow-but-healthy")
	imagePull = define("image-pull",
		"Check the image's name, tag and pull secret; the kubelet keeps trying.",
		describePod,
	).shownBy("", kubeflowIssue+"2667")
	imageThrottled = define("image-pull-throttled",
		"Do not delete it: the pull succeeds once the rate limit lifts. A mirror or a pull secret avoids the wait.",
		watchPod,
	).shownBy("slow-but-healthy", "https://github.com/apache/airflow/issues/61775")
	containerError = define("container-error", "Mend what the message names; the kubelet keeps trying.", describePod)
	initializing   = define("initializing", "If this lasts, read the init container's log.", readLog)
	starting       = define("starting", "If this lasts, read the pod's events.", describePod)
	notStarting    = define("not-starting", "Read the pod's events, and then the kubelet's log.", describePod)
	noStatus       = define("no-status", "Dump the pod from the cluster; a manifest has no status.", dumpAgain)
)

// Pods that have started or ended.
var (
	running      = define("running", "", "")
	nodeNotReady = define("node-not-ready",
		"Check the node. Its pods are evicted when their toleration ends, by default after five minutes, and then "+
			"stay Terminating while it is away.",
		describeNode,
	).shownBy("node-lost-while-running", kubeflowIssue+"970")
	terminating      = define("terminating", "If this lasts, see what it waits for.", describeSelf)
	stuckTerminating = define("stuck-terminating",
		"Check the node. Force the deletion, or taint the node node.kubernetes.io/out-of-service, only once it is "+
			"known to be off: the job may still be running there.",
		describeNode,
	).shownBy("node-lost-while-running", kubeflowIssue+"970")
	heldByFinalizer = define("held-by-finalizer", "Check the controller that owns the finalizer.", describeSelf)
	sidecarOutlives = define("sidecar-outlives-spark",
		"A native sidecar (an init container with restartPolicy Always) would end with the job. Note the exit code, "+
			"save the log, and delete the pod.",
		deletePod)
	duplicateDriver = define("duplicate-driver",
		"Nothing here shows which one should live. Find out what each has written before you stop either.",
		readLog,
	).shownBy("resubmit-duplicate", "https://github.com/stackabletech/spark-k8s-operator/issues/646")
	orphanedExecutor = define("orphaned-executor",
		"It has no driver to work for. Delete it.",
		deletePod,
	).shownBy("orphaned-executors", kubeflowIssue+"2961")
	driverNotSeen = define("driver-not-seen",
		"Dump the namespace's pods and ConfigMaps together, without a label selector, or diagnose the cluster itself.",
		dumpAgain)
	succeeded         = define("succeeded", "", "")
	failed            = define("failed", "Read the message and the log.", readLog)
	failedBeforeStart = define("failed-before-start",
		"The job never ran, whatever its owner or its containers' states suggest. Mend what the events name, and "+
			"submit it again.",
		listEvents,
	).shownBy("", kyuubiIssue+"6686")
	rejected = define("rejected-by-node",
		"The job never ran. Check the node, and submit it again.",
		describeNode,
	).shownBy("disk-pressure-before-start", apacheIssue+"863")
	nodeDeleted = define("node-deleted",
		"The job did not finish, because its node went. Submit it again.",
		listEvents,
	).shownBy("node-deleted-before-start", apacheIssue+"863")
	evicted = define("evicted",
		"The job did not finish; the evidence says what evicted it. Against an autoscaler, mark drivers as not safe "+
			"to evict (cluster-autoscaler.kubernetes.io/safe-to-evict: \"false\"). Submit the job again.",
		listEvents,
	).shownBy("evicted-while-creating")
	deleted = define("driver-deleted",
		"The driver was stopped while it ran, so the job did not finish. Unless that was meant, submit it again.",
		listEvents)
)

// Jobs whose driver runs.
var (
	executorsStuck   = define("executors-stuck", "", "") // The advice is that of the executor.
	executorsStarved = define("executors-starved",
		"The drivers hold the room that their executors need, so none can finish. Stop some of these jobs or add "+
			"nodes. A gang scheduler, or a queue that admits whole jobs, prevents it. See what each node has given out.",
		"$kubectl describe nodes")
	executorsFailing = define("executors-failing",
		"Its executors keep failing. The driver's log gives the reason for each.",
		readLog)
	noExecutors = define("no-executors",
		"The driver may not be allowed to create pods, by a quota, an admission policy or its service account. Only "+
			"its log says so.",
		readLog)
	executorsGone = define("executors-gone",
		"The job may be over while a thread keeps its JVM alive, or be unable to replace its executors. The API "+
			"cannot tell: read the log before you stop it.",
		readLog)
	applicationGone = define("application-gone",
		"No operator watches this driver, or will clean up after it. Let it finish if its work is wanted. Otherwise "+
			"delete it, and its executors go with it.",
		deletePod)
	applicationNotSeen = define("application-not-seen",
		"If the application is gone, no operator watches this driver. See whether it exists.",
		"$kubectl $in get $object")
	leakedConfigMap = define("leaked-configmap",
		"Nothing will ever remove it. Delete it, unless a driver outside the cluster still runs with no executors.",
		"$kubectl $in delete $self")
)

// Applications.
var (
	lostStatus = define("lost-status-write",
		"The operator submitted this driver but did not record it. Do not submit again while the driver lives. The "+
			"adopter restores the status of each such application in the namespace.",
		"$guard $in --enable adopter --once --apply",
	).shownBy("lost-status-write", kubeflowIssue+"2788")
	endedWhileRunning = define("ended-while-running",
		"The operator has stopped following a driver that may still do the job, as happens when its cache is stale. "+
			"Do not submit again while that driver lives.",
		watchPod,
	).shownBy("stale-driver-cache", kubeflowIssue+"2302", apacheIssue+"749")
	wrongOutcome   = define("wrong-outcome", "Go by the driver's exit code and log, not by the application's state.", readLog)
	successInDoubt = define("success-in-doubt",
		"A driver that is told to stop can exit with 0 before its work is done. Check the job's output before you rely on it.",
		describeSelf)
	failureUnobserved = define("driver-failure-unobserved",
		"The operator, up to 1.0.0 at least, takes a failed driver with no container statuses for pending. The "+
			"observer lets it see the end of each such driver in the namespace.",
		"$guard $in --enable observer --once --apply",
	).shownBy("disk-pressure-before-start", apacheIssue+"863")
	staleStatus   = define("stale-status", checkOperator, findOperator)
	driverGone    = define("driver-gone", checkOperator, findOperator)
	driverRemoved = define("driver-removed",
		"The job may have succeeded: its driver was gone before the operator read it. Check its output, and what "+
			"removes finished pods.",
		describeSelf,
	).shownBy("", kubeflowIssue+"2755")
	foreignDriver = define("foreign-driver",
		"A pod of an earlier application has this driver's name. Let it finish or delete it, then submit again.",
		describePod,
	).shownBy("adopt-foreign-pod")
	specIgnored = define("spec-not-honoured",
		"The operator's webhook did not change this pod. Check that it is up, covers this namespace and has "+
			"failurePolicy Fail; then submit again.",
		"$kubectl describe mutatingwebhookconfigurations",
	).shownBy("webhook-skipped", kubeflowIssue+"912")
	submissionFailed = define("submission-failed",
		"No driver ran, so there is no log but the operator's message. Mend what that names, and submit again.",
		describeSelf)
	quotaExceeded = define("quota-exceeded",
		"No driver ran. Make room in the quota, or set the requests and limits that it counts, and submit again.",
		"$kubectl $in describe resourcequotas")
	notSubmitted    = define("not-submitted", checkOperator, findOperator)
	betweenAttempts = define("between-attempts",
		"If this lasts, the operator has missed a change, and does not look again by itself. Restart it, or touch the application.",
		`$kubectl $in annotate --overwrite $self sparkgap.dev/touched="$now"`)
	suspended    = define("suspended", "", "")
	released     = define("released", "", "")
	unknownState = define("unknown-state", "The operator is newer than this sparkgap: judge by the driver.", describeSelf)
)

// Schedules and Spark Connect servers.
var (
	scheduled       = define("scheduled", "", "")
	scheduleInvalid = define("schedule-invalid",
		"Correct the schedule. Operator 2.6.1 then goes on by itself. Older releases stay in this state even once the "+
			"schedule is right: then re-create the object.",
		"$kubectl $in get $self -o json | $kubectl replace --force --cascade=orphan -f -")
	runOverdue = define("run-overdue",
		"The last run holds up the next. If this lasts, see why that run has not ended.",
		"$kubectl $in get sparkapplications.sparkoperator.k8s.io")
	serverDown = define("server-down", "The server takes no clients. Read its log; the operator replaces a pod that is deleted.", readLog)
)
