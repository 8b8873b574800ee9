package model

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

type action int

const (
	nothing action = iota
	awaitBackoff
	requestDriver
	deleteDriver // in the foreground; the state stays until the pod is gone
	awaitDeletion
	forceDeleteDriver
)

// decision is an action, and the states to enter once it is done, in one write.
type decision struct {
	do   action
	next []spark.ApacheState
	// released is set when the action ends the attempt's clean-up.
	released bool
}

func enter(states ...spark.ApacheState) decision { return decision{next: states} }

// situation is all that a decision depends on.
type situation struct {
	current spark.ApacheSummary
	// age is the time since the current state was entered.
	age      time.Duration
	restarts int64
	deleted  bool
	spec     spec
	// driver is nil if there is none.
	driver *corev1.Pod
	fixed  bool
}

func decide(s situation) decision {
	switch {
	case s.deleted && s.current != spark.ApacheResourceReleased:
		return release(s, state(spark.ApacheResourceReleased, "The application has been deleted."))
	case s.current.Final():
		return decision{}
	case s.current.Failure() || s.current == spark.ApacheSucceeded:
		return cleanUp(s)
	case s.current == spark.ApacheScheduledToRestart && !s.spec.Tolerations.Restart.Backoff.shorterThan(s.age):
		return decision{do: awaitBackoff}
	case s.current == spark.ApacheSubmitted || s.current == spark.ApacheScheduledToRestart:
		requested := state(spark.ApacheDriverRequested, "The driver has been requested.")
		return decision{do: requestDriver, next: []spark.ApacheState{requested}}
	default:
		return enter(observe(s)...)
	}
}

// cleanUp decides what follows the end of an attempt. An application that may restart never retains its resources.
func cleanUp(s situation) decision {
	retain, restart := s.spec.Tolerations.RetainPolicy, s.spec.Tolerations.Restart
	retained := state(spark.ApacheTerminatedWithoutReleaseResources, "The resources are retained, as configured.")

	switch {
	case restart.Policy == never && retain.covers(s.current):
		return enter(retained)
	case restart.Policy.covers(s.current) && s.restarts < restart.MaxAttempts:
		return release(s, state(spark.ApacheScheduledToRestart, ""))
	case retain.covers(s.current):
		return release(s, retained) // Upstream says so too, although it has deleted them.
	default:
		return release(s, state(spark.ApacheResourceReleased, ""))
	}
}

// release deletes the driver, and enters the next state when that is gone or has been deleted by force.
func release(s situation, next spark.ApacheState) decision {
	switch {
	case s.driver == nil:
		return decision{next: []spark.ApacheState{next}, released: true}
	case s.spec.Tolerations.Timeouts.ForceTermination.shorterThan(s.age):
		return decision{do: forceDeleteDriver, next: []spark.ApacheState{next}, released: true}
	case s.driver.DeletionTimestamp != nil:
		return decision{do: awaitDeletion}
	default:
		return decision{do: deleteDriver}
	}
}

// covers reports whether the policy applies to an attempt that ended in that state.
func (p policy) covers(end spark.ApacheSummary) bool {
	switch p {
	case always:
		return true
	case onFailure:
		return end.Failure()
	case onInfrastructureFailure:
		return end == spark.ApacheDriverStartTimedOut || end == spark.ApacheSchedulingFailure
	default:
		return false
	}
}
