package diagnose

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// application is an application with the pods that it is compared with. Either may be nil.
type application struct {
	*spark.App
	driver *corev1.Pod
	// foreign has the name of the application's driver, and is not its own.
	foreign *corev1.Pod
}

func (c *cluster) judgeApplication(app *spark.App) Finding {
	a := application{App: app}
	a.driver, a.foreign = c.driverOfApplication(app)

	// Any dialect can be compared with its driver. Of some, the bugs that lie behind a difference are known too.
	switch app.Dialect {
	case spark.KubeflowDialect:
		return c.judgeKubeflow(a)
	case spark.ApacheDialect:
		return c.judgeApache(a)
	}
	return c.compare(a, app.Status.Phase)
}

// found returns a finding whose first evidence is the application's state.
func (a application) found(state State, cause Cause) Finding {
	return found(state, cause, a.Status.Since, "its state is %s", clause(cmp.Or(a.Status.State, "new"), a.Status.Message))
}

// driverOfApplication returns the named pod, or else the most current driver that is owned or labelled. A pod that
// another application owns is never the driver, whatever its name: it is returned as foreign.
func (c *cluster) driverOfApplication(app *spark.App) (driver, foreign *corev1.Pod) {
	named := c.Pods[Key{KindPod, app.Namespace, app.DriverName}]
	owned := c.currentDriver(Key{ownerGroup, app.Namespace, string(app.UID)})
	labelled := c.currentDriver(Key{app.Dialect.JobLabel, app.Namespace, app.Name})

	for _, pod := range []*corev1.Pod{named, owned, labelled} {
		if pod != nil && belongsTo(pod, app) {
			return pod, nil
		}
	}
	return nil, named
}

// belongsTo goes by the UID of the pod's owner. Where either UID is lacking, it goes by the label and the order of
// creation.
func belongsTo(pod *corev1.Pod, app *spark.App) bool {
	if owner := owningApplication(pod); owner != "" && app.UID != "" {
		return owner == app.UID
	}

	isLabelled := pod.Labels[app.Dialect.JobLabel] == app.Name
	return isLabelled && !pod.CreationTimestamp.Before(&app.CreationTimestamp)
}

// compare holds the phase that an application is taken to be in against its driver.
func (c *cluster) compare(a application, phase spark.Phase) Finding {
	isReleased := a.Current.Phase == spark.PhaseReleased
	hasOutcome := phase.Ended() && phase != spark.PhaseReleased

	switch {
	case isReleased && !hasOutcome:
		return found(Finished, released, a.Status.Since,
			"its state is %s, and its history does not say how it ended", a.Current.State)
	case a.DeletionTimestamp != nil:
		return c.judgeDeleted(a)
	case phase == spark.PhaseUnrecognized:
		return a.found(Unknown, unknownState)
	case phase == spark.PhaseBetween:
		return a.found(Waiting, betweenAttempts)
	case hasOutcome:
		return c.compareOutcome(a, phase)
	case a.driver != nil:
		return c.compareProgress(a, phase)
	case phase == spark.PhaseNew:
		return c.afterGrace(found(Blocked, notSubmitted, a.Status.Since, "no operator has recorded a submission"))
	case c.Coverage[Scope{KindPod, a.Namespace}] == All:
		return c.afterGrace(a.found(Inconsistent, driverGone).with("it has no driver pod"))
	}
	return a.found(Unknown, driverNotSeen).with("its driver is not among the pods that were seen")
}

func (c *cluster) judgeDeleted(a application) Finding {
	deleted := a.DeletionTimestamp.Time
	if c.overdue(deleted) && len(a.Finalizers) > 0 {
		return found(Blocked, heldByFinalizer, deleted, "%s", keptByFinalizers(a.Finalizers))
	}
	return found(Waiting, terminating, deleted, "it is being deleted")
}

func keptByFinalizers(finalizers []string) string {
	return "it is deleted, and kept by the finalizer " + strings.Join(finalizers, ", ")
}

// compareOutcome gives no grace: an operator does not take an outcome back.
func (c *cluster) compareOutcome(a application, phase spark.Phase) Finding {
	driver, saysSuccess := a.driver, phase == spark.PhaseSucceeded

	switch {
	case driver == nil && phase == spark.PhaseFailed && saysDriverVanished(a.Status.Message):
		return a.found(Finished, driverRemoved)
	case driver == nil, phase == spark.PhaseTimedOut:
		// An operator that gives up waiting may have been told to leave the driver.
	case sparkEnded(driver):
		// An operator may go by the phase or by Spark's exit code; a sidecar can make the two differ.
		if saysSuccess && !jobSucceeded(driver) {
			return a.found(Inconsistent, wrongOutcome).with("its driver %s failed", driver.Name)
		}
		if phase == spark.PhaseFailed && driver.Status.Phase == corev1.PodSucceeded {
			return a.found(Inconsistent, wrongOutcome).with("its driver %s succeeded", driver.Name)
		}
	case driver.DeletionTimestamp != nil:
		// The operator is stopping it.
	case saysSuccess || c.judgePod(driver).State != Wedged:
		return a.found(Inconsistent, endedWhileRunning).with("its driver %s is %s", driver.Name, driver.Status.Phase)
	}

	if saysSuccess {
		return a.found(Finished, succeeded)
	}
	return a.found(Finished, failed)
}

// saysDriverVanished knows the operators' own words for it.
func saysDriverVanished(message string) bool {
	message = strings.ToLower(message)
	return strings.Contains(message, "driver pod not found") || strings.Contains(message, "unexpectedly removed")
}

func (c *cluster) compareProgress(a application, phase spark.Phase) Finding {
	driver, ofDriver := a.driver, c.judgePod(a.driver)

	if sparkEnded(driver) {
		f := a.found(Inconsistent, staleStatus).with("its driver %s has ended: %s", driver.Name, ofDriver.Evidence[0])
		return c.afterGrace(f.since(endTime(driver)))
	}
	if runs(driver) && phase != spark.PhaseRunning {
		f := a.found(Inconsistent, staleStatus).with("its driver %s is running", driver.Name)
		return c.afterGrace(f.since(runningSince(driver)))
	}

	// The application is in whatever state its driver is, but only a pod is ever reaped.
	f := a.found(ofDriver.State, ofDriver.Cause).since(ofDriver.Since)
	f.Help = ofDriver.Help
	return f.with("its driver %s is %s: %s", driver.Name, ofDriver.State, ofDriver.Evidence[0])
}
