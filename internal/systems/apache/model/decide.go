package model

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

type action int

const (
	nothing action = iota
	requestDriver
	deleteDriver // in the foreground; the state stays until the pod is gone
	awaitDeletion
	forceDeleteDriver
)

// decision is an action, and the state to enter once it is done. A zero state means to stay.
type decision struct {
	do   action
	next spark.ApacheState
}

// situation is all that a decision depends on.
type situation struct {
	current spark.ApacheSummary
	since   time.Time
	now     time.Time
	// driver is nil if there is none.
	driver      *corev1.Pod
	tolerations tolerations
	fixed       bool
}

func decide(s situation) decision {
	switch {
	case s.current.Final():
		return decision{}
	case s.current.Failure() || s.current == spark.ApacheSucceeded:
		return cleanUp(s)
	case s.current == spark.ApacheSubmitted || s.current == spark.ApacheScheduledToRestart:
		return decision{requestDriver, state(spark.ApacheDriverRequested, "The driver has been requested.")}
	default:
		return decision{next: observe(s)}
	}
}

func observe(s situation) spark.ApacheState {
	requested, started := s.current == spark.ApacheDriverRequested, s.current == spark.ApacheDriverStarted
	switch {
	case !requested && !started && s.current != spark.ApacheRunningHealthy:
		return state(spark.ApacheRunningHealthy, "The application needs no executors.")
	case s.driver == nil:
		return state(spark.ApacheFailed, "The driver pod was removed unexpectedly.")
	case requested && slices.ContainsFunc(mainContainers(s.driver), func(c corev1.ContainerStatus) bool { return c.Ready }):
		return state(spark.ApacheDriverStarted, "The driver has started.")
	case (requested || started) && ready(s.driver):
		return state(spark.ApacheDriverReady, "The driver is ready.")
	}
	if end, ended := termination(s.driver, s.fixed); ended {
		return end
	}
	expired := func(limit millis) bool { return limit > 0 && limit.passed(s.since, s.now) }
	switch {
	case requested && expired(s.tolerations.Timeouts.DriverStart):
		return state(spark.ApacheDriverStartTimedOut, "The driver did not start in time.")
	case started && expired(s.tolerations.Timeouts.DriverReady):
		return state(spark.ApacheDriverReadyTimedOut, "The driver did not become ready in time.")
	}
	return spark.ApacheState{}
}

// termination tells how a driver ended. Unless fixed, it has the defect of
// https://github.com/apache/spark-kubernetes-operator/issues/863: without container statuses the phase is not read.
func termination(driver *corev1.Pod, fixed bool) (spark.ApacheState, bool) {
	status := driver.Status
	if !fixed && len(status.ContainerStatuses) == 0 {
		return spark.ApacheState{}, false
	}
	exited := func(c corev1.ContainerStatus) bool { return c.State.Terminated != nil }
	failed := func(c corev1.ContainerStatus) bool { return exited(c) && c.State.Terminated.ExitCode > 0 }
	restarted := func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 }
	main := mainContainers(driver)
	switch {
	case status.Phase == corev1.PodFailed && strings.EqualFold(status.Reason, "Evicted"):
		return state(spark.ApacheDriverEvicted, "The driver pod was evicted."), true
	case status.Phase == corev1.PodFailed:
		return state(spark.ApacheFailed, "The driver pod failed."), true
	case status.Phase == corev1.PodSucceeded:
		return state(spark.ApacheSucceeded, "The driver pod succeeded."), true
	case slices.ContainsFunc(status.InitContainerStatuses, failed):
		return state(spark.ApacheFailed, "An init container of the driver failed."), true
	case slices.ContainsFunc(main, failed):
		return state(spark.ApacheFailed, "The driver container failed."), true
	case slices.ContainsFunc(main, exited):
		return state(spark.ApacheSucceeded, "The driver container exited with code 0."), true
	case slices.ContainsFunc(main, restarted):
		return state(spark.ApacheFailed, "The driver container restarted."), true
	}
	return spark.ApacheState{}, false
}

// mainContainers leaves out the sidecars, unless no container has the name of Spark's.
func mainContainers(driver *corev1.Pod) []corev1.ContainerStatus {
	all := driver.Status.ContainerStatuses
	if i := slices.IndexFunc(all, func(c corev1.ContainerStatus) bool { return c.Name == spark.DriverContainer }); i >= 0 {
		return all[i : i+1]
	}
	return all
}

func ready(driver *corev1.Pod) bool {
	return driver.Status.Phase == corev1.PodRunning && slices.ContainsFunc(driver.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func cleanUp(s situation) decision {
	released := state(spark.ApacheResourceReleased, "")
	switch policy := s.tolerations.RetainPolicy; {
	case policy == "Always" || policy == "OnFailure" && s.current.Failure():
		return decision{next: state(spark.ApacheTerminatedWithoutReleaseResources, "The resources are retained, as configured.")}
	case s.driver == nil:
		return decision{next: released}
	case s.tolerations.Timeouts.ForceTermination.passed(s.since, s.now):
		return decision{forceDeleteDriver, released}
	case s.driver.DeletionTimestamp != nil:
		return decision{do: awaitDeletion}
	default:
		return decision{do: deleteDriver}
	}
}
