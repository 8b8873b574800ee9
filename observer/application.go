package observer

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/remedy/repair"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// object is the part of a SparkApplication that is read.
type object struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Tolerations spark.ApacheTolerations `json:"applicationTolerations"`
	} `json:"spec"`

	Status struct {
		spark.ApacheStatus

		CurrentAttemptSummary struct {
			AttemptInfo struct {
				ID int64 `json:"id"`
			} `json:"attemptInfo"`
		} `json:"currentAttemptSummary"`
	} `json:"status"`
}

// application is what is kept of an object.
type application struct {
	name     string
	uid      types.UID
	state    spark.ApacheSummary
	progress repair.Progress

	attempt   int64
	restarted time.Time

	// held is set if it is being deleted or has opted out.
	held bool
	// awaitsTimeout is set if the start timeout will give it another attempt, where a failure would not.
	awaitsTimeout bool
}

func (o *object) application() application {
	state := o.Status.CurrentState.CurrentStateSummary

	return application{
		name:          o.Name,
		uid:           o.UID,
		state:         state,
		progress:      progressOf(o.Status.ApacheStatus),
		attempt:       o.Status.CurrentAttemptSummary.AttemptInfo.ID,
		restarted:     lastRestart(o.Status.ApacheStatus),
		held:          o.DeletionTimestamp != nil || spark.OptsOut(o),
		awaitsTimeout: o.Spec.Tolerations.AwaitTimeout(state),
	}
}

// progressOf is Waiting while the operator has asked for a driver and believes that it has not ended, and Agreed once
// it has recorded how the driver ended. A timeout is not that.
func progressOf(status spark.ApacheStatus) repair.Progress {
	phases := spark.ApacheDialect.Phases
	current := phases[string(status.CurrentState.CurrentStateSummary)]
	outcome := phases[string(status.Outcome().CurrentStateSummary)]

	switch {
	case current == spark.PhaseRequested, current == spark.PhaseRunning:
		return repair.Waiting
	case outcome == spark.PhaseFailed, outcome == spark.PhaseSucceeded:
		return repair.Agreed
	default:
		return repair.MovedOn
	}
}

func lastRestart(status spark.ApacheStatus) time.Time {
	var last time.Time
	for _, state := range status.StateTransitionHistory {
		if state.CurrentStateSummary != spark.ApacheScheduledToRestart {
			continue
		}

		at, err := time.Parse(time.RFC3339, state.LastTransitionTime)
		if err == nil && at.After(last) {
			last = at
		}
	}
	return last
}

// ofCurrentAttempt tells a driver from one that an earlier attempt left behind. The operator's own names carry the
// attempt; under any other name the pod must be newer than the last restart.
func (app application) ofCurrentAttempt(pod driver) bool {
	number := strings.TrimSuffix(strings.TrimPrefix(pod.name, app.name+"-"), "-driver")
	if attempt, err := strconv.ParseInt(number, 10, 64); err == nil {
		return attempt == app.attempt
	}

	if app.attempt == 0 {
		return true
	}
	return !app.restarted.IsZero() && pod.created.After(app.restarted)
}

// noDriver is the index that missedDriver returns if there is no such driver.
const noDriver = -1

// missedDriver returns the index of the driver whose end the operator cannot see, or could not until it was repaired.
// In either case the reason is a clause for people.
func (app application) missedDriver(pods []driver) (index int, reason string) {
	if app.progress != repair.Waiting {
		return noDriver, fmt.Sprintf("the application is %q", app.state)
	}
	if app.held {
		return noDriver, "the application is being deleted or has opted out"
	}

	index = noDriver
	for i, pod := range pods {
		if pod.owner != app.uid {
			continue
		}
		if pod.Outcome == NotEnded {
			return noDriver, "its driver has not ended"
		}

		if !app.ofCurrentAttempt(pod) {
			continue
		}
		if index != noDriver {
			return noDriver, "it has more than one driver"
		}
		index = i
	}
	if index == noDriver {
		return noDriver, "it has no driver, which the operator sees for itself"
	}

	switch pod := pods[index]; {
	case pod.optedOut:
		return noDriver, "its driver has opted out"
	case pod.hasStatuses && !pod.repaired:
		return noDriver, "its driver has container statuses, so the operator sees the end for itself"
	default:
		return index, fmt.Sprintf("driver %q has ended while the application is %s: %s", pod.name, app.state, pod.Reason)
	}
}
