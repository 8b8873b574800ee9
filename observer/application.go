package observer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/internal/remedy/repair"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// object is the part of a SparkApplication that is read.
type object struct {
	metav1.ObjectMeta `json:"metadata"`

	Status struct {
		spark.ApacheStatus

		CurrentAttemptSummary struct {
			AttemptInfo struct {
				ID int64 `json:"id"`
			} `json:"attemptInfo"`
		} `json:"currentAttemptSummary"`
	} `json:"status"`
}

// waiting are the states in which the operator has asked for a driver and believes that it has not ended.
var waiting = []spark.ApacheSummary{
	spark.ApacheDriverRequested, spark.ApacheDriverStarted, spark.ApacheDriverReady, spark.ApacheInitializedBelowThresholdExecutors,
	spark.ApacheRunningHealthy, spark.ApacheRunningWithPartialCapacity, spark.ApacheRunningWithBelowThresholdExecutors,
}

// application is what is kept of an object.
type application struct {
	name      string
	uid       types.UID
	state     spark.ApacheSummary
	attempt   int64
	restarted time.Time
	held      bool
	// told is set once the operator has recorded how the driver ended. A time-out is not that.
	told bool
}

func (o *object) application() application {
	app := application{
		name: o.Name, uid: o.UID, state: o.Status.CurrentState.CurrentStateSummary, attempt: o.Status.CurrentAttemptSummary.AttemptInfo.ID,
		held: o.DeletionTimestamp != nil || spark.OptedOut(o.Annotations),
		told: slices.Contains([]spark.ApacheSummary{spark.ApacheSucceeded, spark.ApacheFailed, spark.ApacheDriverEvicted},
			o.Status.Outcome().CurrentStateSummary),
	}
	for _, state := range o.Status.StateTransitionHistory {
		at, err := time.Parse(time.RFC3339, state.LastTransitionTime)
		if err == nil && state.CurrentStateSummary == spark.ApacheScheduledToRestart && at.After(app.restarted) {
			app.restarted = at
		}
	}
	return app
}

// driver is what is kept of a pod.
type driver struct {
	Observation

	name, app string
	owner     types.UID
	created   time.Time
	// exited is when its last container exited. It is zero if none did.
	exited time.Time
	// invisible is set if the operator cannot see the outcome.
	invisible bool
	optedOut  bool
}

func summarize(pod *corev1.Pod) driver {
	d := driver{
		Observation: Observe(pod), name: pod.Name, created: pod.CreationTimestamp.Time,
		invisible: len(pod.Status.ContainerStatuses) == 0, optedOut: spark.OptedOut(pod.Annotations),
	}
	d.app, d.owner = repair.Owner(pod, spark.Apache)
	for _, status := range pod.Status.ContainerStatuses {
		if exit := status.State.Terminated; exit != nil && exit.FinishedAt.After(d.exited) {
			d.exited = exit.FinishedAt.Time
		}
	}
	return d
}

// ofCurrentAttempt tells a driver from one that an earlier attempt left behind. The operator's own names carry the
// attempt; under any other name the pod must be newer than the last restart.
func (app application) ofCurrentAttempt(pod driver) bool {
	number := strings.TrimSuffix(strings.TrimPrefix(pod.name, app.name+"-"), "-driver")
	if attempt, err := strconv.ParseInt(number, 10, 64); err == nil {
		return attempt == app.attempt
	}
	return app.attempt == 0 || !app.restarted.IsZero() && pod.created.After(app.restarted)
}

// endedDriver returns the index of the driver whose end the application has missed, or -1 and the reason why not.
func (app application) endedDriver(pods []driver) (int, string) {
	if !slices.Contains(waiting, app.state) {
		return -1, fmt.Sprintf("the application is %q", app.state)
	}
	if app.held {
		return -1, "the application is being deleted or has opted out"
	}
	found := -1
	for i, pod := range pods {
		switch {
		case pod.owner != app.uid:
		case pod.Outcome == NotEnded:
			return -1, "its driver has not ended"
		case !app.ofCurrentAttempt(pod):
		case pod.optedOut:
			return -1, "its driver has opted out"
		case found >= 0:
			return -1, "it has more than one driver"
		default:
			found = i
		}
	}
	if found < 0 {
		return -1, "it has no driver, which the operator sees for itself"
	}
	return found, fmt.Sprintf("driver %q has ended while the application is %s: %s", pods[found].name, app.state, pods[found].Reason)
}

// statePatch is a JSON merge patch, in which the nil pointer removes what the state before had observed.
type statePatch struct {
	spark.ApacheState

	LastObservedDriverStatus *struct{} `json:"lastObservedDriverStatus"`
}

type statusPatch struct {
	CurrentState           statePatch                  `json:"currentState"`
	StateTransitionHistory map[int64]spark.ApacheState `json:"stateTransitionHistory"`
}

// transition moves the application to the driver's outcome and appends that to its history, as the operator would.
func (o *object) transition(pod driver, now time.Time) statusPatch {
	state := spark.ApacheState{
		CurrentStateSummary: spark.ApacheSummary(pod.Outcome.ApplicationState()),
		LastTransitionTime:  now.UTC().Format(time.RFC3339Nano),
		Message:             redact.Text(fmt.Sprintf("Driver %s has ended: %s (recorded by sparkgap's observer)", pod.name, pod.Reason)),
	}
	var next int64
	for id := range o.Status.StateTransitionHistory {
		next = max(next, id+1)
	}
	return statusPatch{statePatch{ApacheState: state}, map[int64]spark.ApacheState{next: state}}
}
