package model

import (
	"maps"
	"time"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// status is an application's whole status, as far as the model keeps it.
type status struct {
	Current         spark.ApacheState `json:"currentState"`
	History         stateHistory      `json:"stateTransitionHistory,omitempty"`
	CurrentAttempt  attempt           `json:"currentAttemptSummary"`
	PreviousAttempt *attempt          `json:"previousAttemptSummary,omitempty"`
}

// stateHistory is keyed by a number that rises through all of an application's attempts.
type stateHistory map[int64]spark.ApacheState

type attempt struct {
	Info struct {
		ID       int64 `json:"id"`
		Restarts int64 `json:"restartCounter"`
	} `json:"attemptInfo"`
	History stateHistory `json:"stateTransitionHistory,omitempty"`
}

func state(summary spark.ApacheSummary, message string) spark.ApacheState {
	return spark.ApacheState{CurrentStateSummary: summary, Message: message}
}

func (s status) summary() spark.ApacheSummary { return s.Current.CurrentStateSummary }

// enter returns a copy of the status that has moved on to the next state. ScheduledToRestart begins a new attempt,
// and moves the history so far into the summary of the old one.
func (s status) enter(next spark.ApacheState, now time.Time) status {
	next.LastTransitionTime = now.UTC().Format(time.RFC3339Nano)

	var nextID int64
	for id := range s.History {
		nextID = max(nextID, id+1)
	}
	history := stateHistory{nextID: next}

	if next.CurrentStateSummary == spark.ApacheScheduledToRestart {
		s.PreviousAttempt = &attempt{Info: s.CurrentAttempt.Info, History: s.History}
		s.CurrentAttempt.Info.ID++
		s.CurrentAttempt.Info.Restarts++
	} else {
		maps.Copy(history, s.History)
	}

	s.Current, s.History = next, history
	return s
}
