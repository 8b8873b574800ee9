package model

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// appState is what Kyuubi makes of a driver pod.
type appState string

const (
	appPending  appState = "PENDING"
	appRunning  appState = "RUNNING"
	appFinished appState = "FINISHED"
	appFailed   appState = "FAILED"
	appUnknown  appState = "UNKNOWN"
	appNotFound appState = "NOT_FOUND"
)

func (s appState) terminated() bool { return s == appFinished || s == appFailed || s == appNotFound }

// app is an entry of the application store. Without a pod only the state is set.
type app struct {
	pod   string
	state appState
}

// batchState is what Kyuubi tells its users.
type batchState string

const (
	batchPending  batchState = "PENDING"
	batchRunning  batchState = "RUNNING" // as soon as a driver pod exists, started or not
	batchFinished batchState = "FINISHED"
	batchError    batchState = "ERROR"
)

var claims = map[batchState]history.Phase{
	batchPending: history.Waiting, batchRunning: history.Running, batchFinished: history.Succeeded, batchError: history.Failed,
}

// podState maps a driver pod to a state. With the container as the source, a container that has ended decides, then
// a phase that has ended (https://github.com/apache/kyuubi/issues/6686), then the container. A pod that is deleted
// before it ends has failed.
func podState(pod *corev1.Pod, source StateSource, gone bool) appState {
	state := phaseState(pod.Status.Phase)
	for _, c := range pod.Status.ContainerStatuses {
		if source == FromContainer && c.Name == spark.DriverContainer {
			if own := containerState(c.State); own.terminated() || !state.terminated() {
				state = own
			}
		}
	}
	if gone && !state.terminated() {
		return appFailed
	}
	return state
}

func phaseState(phase corev1.PodPhase) appState {
	switch phase {
	case corev1.PodPending:
		return appPending
	case corev1.PodRunning:
		return appRunning
	case corev1.PodSucceeded:
		return appFinished
	case corev1.PodFailed:
		return appFailed
	default:
		return appUnknown
	}
}

func containerState(s corev1.ContainerState) appState {
	switch {
	case s.Waiting != nil:
		return appPending
	case s.Running != nil:
		return appRunning
	case s.Terminated == nil:
		return appUnknown
	case s.Terminated.ExitCode == 0:
		return appFinished
	default:
		return appFailed
	}
}

// absentState is the state of an application that the store lacks.
func absentState(sinceSubmit, submitTimeout time.Duration) appState {
	if sinceSubmit > submitTimeout {
		return appNotFound
	}
	return appUnknown
}

// needsSubmit tells whether a batch that is new or recovered runs spark-submit.
func needsSubmit(stored batchState, found app) bool { return stored == batchPending && found.pod == "" }

// monitored is the state of a submitted batch. NOT_FOUND has ended and is no failure, so 1.10.3 calls it FINISHED.
func monitored(s appState) batchState {
	switch {
	case s == appFailed:
		return batchError
	case s.terminated():
		return batchFinished
	default:
		return batchRunning
	}
}

// deletes tells whether the pod of an application that ended in s goes when its retain period is over.
func (k CleanupKind) deletes(s appState) bool {
	return k == CleanupAll || k == CleanupCompleted && s != appFailed
}

// sweepable returns the pods that the sweeper visits: those of the pending applications in memory.
func sweepable(apps map[string]app) []string {
	var pods []string
	for _, a := range apps {
		if a.state == appPending {
			pods = append(pods, a.pod)
		}
	}
	slices.Sort(pods)
	return pods
}

// stuck is the sweeper's test. It goes by the pod's name, not its UID, and does not ask how old the event is.
func stuck(pod string, events []corev1.Event, threshold int32) bool {
	return slices.ContainsFunc(events, func(e corev1.Event) bool {
		return e.InvolvedObject.Name == pod && e.Reason == "FailedMount" && e.Count >= threshold
	})
}

// submitArgs puts Kyuubi's settings before the user's arguments, where a later --conf overrides them.
func submitArgs(namespace, tag string, user []string) []string {
	return append([]string{
		"--conf", "spark.kubernetes.namespace=" + namespace,
		"--conf", "spark.kubernetes.driver.label." + spark.LabelKyuubiTag + "=" + tag,
		"--conf", "spark.kubernetes.driver.pod.name=" + driverName(appName(user), tag),
	}, user...)
}

// appName finds the name among spark-submit's options, which end at the application's resource.
func appName(args []string) string {
	name := "spark"
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		option, value, joined := strings.Cut(args[0], "=")
		args = args[1:]
		if !joined && len(args) > 0 && !slices.Contains([]string{"--verbose", "-v", "--supervise"}, option) {
			value, args = args[0], args[1:]
		}
		if option == "--name" {
			return value
		}
		if configured, ok := strings.CutPrefix(value, "spark.app.name="); ok && (option == "--conf" || option == "-c") {
			name = configured
		}
	}
	return name
}

var separators = regexp.MustCompile(`[^a-z0-9]+`)

func driverName(appName, tag string) string {
	const longest = 253
	if !strings.Contains(appName, tag) {
		appName += "-" + tag
	}
	stem := strings.TrimPrefix(separators.ReplaceAllString(strings.ToLower(appName), "-"), "-")
	if stem != "" && stem[0] <= '9' {
		stem = "x" + stem[1:]
	}
	if name := "kyuubi-" + strings.TrimPrefix(stem, "kyuubi-") + "-driver"; len(name) <= longest {
		return name
	}
	return "kyuubi-" + tag + "-driver"
}
