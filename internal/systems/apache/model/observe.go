package model

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// observe returns the states that a requested driver puts its application in, or none if nothing has changed.
func observe(s situation) []spark.ApacheState {
	starting := s.current == spark.ApacheDriverRequested || s.current == spark.ApacheDriverStarted

	switch {
	case !starting && s.current != spark.ApacheRunningHealthy:
		return []spark.ApacheState{state(spark.ApacheRunningHealthy, "The application needs no executors.")}
	case s.driver == nil:
		return []spark.ApacheState{state(spark.ApacheFailed, "The driver pod was removed unexpectedly.")}
	case !starting:
		return termination(s)
	}

	// Upstream has an observer for the start and one for readiness. Each may add a state, even the same one.
	if states := append(observeStart(s), observeReadiness(s)...); len(states) > 0 {
		return states
	}
	return observeTimeouts(s)
}

func observeStart(s situation) []spark.ApacheState {
	if s.current != spark.ApacheDriverRequested {
		return nil
	}
	if slices.ContainsFunc(mainContainers(s), func(c corev1.ContainerStatus) bool { return c.Ready }) {
		return []spark.ApacheState{state(spark.ApacheDriverStarted, "The driver has started.")}
	}

	end := termination(s)
	if len(end) > 0 && s.driver.Status.Phase == corev1.PodSucceeded {
		return []spark.ApacheState{state(spark.ApacheFailed, "The driver ended before it was seen to start.")}
	}
	return end
}

func observeReadiness(s situation) []spark.ApacheState {
	ready := slices.ContainsFunc(s.driver.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	if ready && s.driver.Status.Phase == corev1.PodRunning {
		return []spark.ApacheState{state(spark.ApacheDriverReady, "The driver is ready.")}
	}
	return termination(s)
}

func observeTimeouts(s situation) []spark.ApacheState {
	limit := s.spec.Tolerations.Timeouts.DriverStart
	timedOut := state(spark.ApacheDriverStartTimedOut, "The driver did not start in time.")
	if s.current == spark.ApacheDriverStarted {
		limit = s.spec.Tolerations.Timeouts.DriverReady
		timedOut = state(spark.ApacheDriverReadyTimedOut, "The driver did not become ready in time.")
	}

	if limit > 0 && limit.shorterThan(s.age) {
		return []spark.ApacheState{timedOut}
	}
	return nil
}

// termination returns the one state that tells how the driver ended, or none. Unless fixed, it has the defect of
// https://github.com/apache/spark-kubernetes-operator/issues/863: without container statuses the phase is not read.
func termination(s situation) []spark.ApacheState {
	pod, main := s.driver.Status, mainContainers(s)
	if !s.fixed && len(pod.ContainerStatuses) == 0 {
		return nil
	}

	var end spark.ApacheState
	switch {
	case pod.Phase == corev1.PodFailed && strings.EqualFold(pod.Reason, "Evicted"):
		end = state(spark.ApacheDriverEvicted, "The driver pod was evicted.")
	case pod.Phase == corev1.PodFailed:
		end = state(spark.ApacheFailed, "The driver pod failed.")
	case pod.Phase == corev1.PodSucceeded:
		end = state(spark.ApacheSucceeded, "The driver pod succeeded.")
	case slices.ContainsFunc(pod.InitContainerStatuses, failed):
		end = state(spark.ApacheFailed, "An init container of the driver failed.")
	case slices.ContainsFunc(main, failed):
		end = state(spark.ApacheFailed, "The driver container failed.")
	case slices.ContainsFunc(main, exited):
		end = state(spark.ApacheSucceeded, "The driver container exited with code 0.")
	case slices.ContainsFunc(main, restarted):
		end = state(spark.ApacheFailed, "The driver container restarted.")
	default:
		return nil
	}
	return []spark.ApacheState{end}
}

func exited(c corev1.ContainerStatus) bool    { return c.State.Terminated != nil }
func failed(c corev1.ContainerStatus) bool    { return exited(c) && c.State.Terminated.ExitCode > 0 }
func restarted(c corev1.ContainerStatus) bool { return c.RestartCount > 0 }

// mainContainers leaves out the sidecars only if the application names Spark's container. Otherwise, as upstream
// does, it takes the exit of a sidecar for the driver's.
func mainContainers(s situation) []corev1.ContainerStatus {
	all, name := s.driver.Status.ContainerStatuses, s.spec.mainContainer()
	if name == "" {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), func(c corev1.ContainerStatus) bool {
		return !strings.EqualFold(c.Name, name)
	})
}
