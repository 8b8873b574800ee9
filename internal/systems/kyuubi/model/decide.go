package model

import (
	"errors"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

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

func (s appState) terminated() bool {
	return s == appFinished || s == appFailed || s == appNotFound
}

// app is an entry of the application store. Without a pod only the state is set.
type app struct {
	pod   string
	state appState
}

func (a app) found() bool { return a.pod != "" }

func (a app) describe() string { return "the application is " + string(a.state) }

// batchState is what Kyuubi tells its users.
type batchState string

const (
	batchPending  batchState = "PENDING"
	batchRunning  batchState = "RUNNING" // as soon as a driver pod exists, started or not
	batchFinished batchState = "FINISHED"
	batchError    batchState = "ERROR"
)

func (s batchState) ended() bool { return s == batchFinished || s == batchError }

// claims says what each state claims about the batch's driver.
var claims = map[batchState]history.Phase{
	batchPending:  history.Waiting,
	batchRunning:  history.Running,
	batchFinished: history.Succeeded,
	batchError:    history.Failed,
}

// podState maps a driver pod to a state. With the container as the source, a container that has ended decides, then
// a phase that has ended (https://github.com/apache/kyuubi/issues/6686), then the container. A pod that is deleted
// before it ends has failed.
func podState(pod *corev1.Pod, source StateSource, gone bool) appState {
	state := phaseState(pod.Status.Phase)

	for _, container := range pod.Status.ContainerStatuses {
		if source != FromContainer || container.Name != spark.DriverContainer {
			continue
		}

		byContainer := containerState(container.State)
		if byContainer.terminated() || !state.terminated() {
			state = byContainer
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

// startingReasons are the only reasons for which a container may wait. Even ErrImagePull, which can pass, is a failure.
var startingReasons = []string{"", "ContainerCreating", "PodInitializing"}

func containerState(state corev1.ContainerState) appState {
	switch {
	case state.Waiting != nil && slices.Contains(startingReasons, state.Waiting.Reason):
		return appPending
	case state.Waiting != nil:
		return appFailed
	case state.Running != nil:
		return appRunning
	case state.Terminated == nil:
		return appUnknown
	case state.Terminated.ExitCode == 0:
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

// isRetried tells whether Kyuubi's client, fabric8, sends a request again after this error.
func isRetried(err error) bool {
	refusal, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return true
	}

	code := refusal.Status().Code
	return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError
}

// monitored is the state of a submitted batch. NOT_FOUND has ended and is no failure, so 1.10.3 calls it FINISHED.
func monitored(state appState) batchState {
	switch {
	case state == appFailed:
		return batchError
	case state.terminated():
		return batchFinished
	default:
		return batchRunning
	}
}

// deletes tells whether the pod of an application that ended in this state goes when its retain period is over.
func (k CleanupKind) deletes(state appState) bool {
	switch k {
	case CleanupAll:
		return true
	case CleanupCompleted:
		return state != appFailed
	default:
		return false
	}
}

// firstSweep is the time from the server's start to its first sweep. Upstream fixes it at a minute. The model sweeps
// sooner if the interval is shorter, so that a scenario need not wait that long.
func firstSweep(interval time.Duration) time.Duration {
	return min(interval, time.Minute)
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
	return slices.ContainsFunc(events, func(event corev1.Event) bool {
		failedMount := event.InvolvedObject.Name == pod && event.Reason == "FailedMount"
		return failedMount && event.Count >= threshold
	})
}
