package diagnose

import (
	"cmp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// application is an application with the pods that it is compared with. Either may be nil.
type application struct {
	*spark.App
	driver *corev1.Pod
	// foreign has the name of the application's driver, and is not its own.
	foreign *corev1.Pod
}

func (c *cluster) findApplications() []Finding {
	var findings []Finding
	for _, app := range c.Apps {
		a := application{App: app}
		a.driver, a.foreign = c.driverOfApplication(app)

		f := c.limitWait(c.judgeApplication(a))
		if pod := cmp.Or(a.driver, a.foreign); pod != nil {
			f = f.at(pod)
		}

		kind := metav1.TypeMeta{APIVersion: cmp.Or(app.APIVersion, app.Dialect.APIVersion()), Kind: app.Dialect.Kind}
		findings = append(findings, f.about(kind, &app.ObjectMeta, roleApplication, app.Name))
	}
	return findings
}

func (c *cluster) judgeApplication(a application) Finding {
	// Any dialect can be compared with its driver. Of some, the bugs that lie behind a difference are known too.
	switch a.Dialect {
	case spark.KubeflowDialect:
		return c.judgeKubeflow(a)
	case spark.ApacheDialect:
		return c.judgeApache(a)
	}
	return c.compare(a, a.Status.Phase)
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
	case a.isHeld(phase):
		return c.withQueuesWord(a.found(Waiting, suspended).with("spec.suspend is true"), a)
	case phase == spark.PhaseBetween:
		return a.found(Waiting, betweenAttempts).since(c.lastChange(a))
	case hasOutcome:
		return c.compareOutcome(a, phase)
	case a.driver != nil:
		return c.compareProgress(a, phase)
	case phase == spark.PhaseNew:
		return c.afterGrace(found(Blocked, notSubmitted, c.lastChange(a), "no operator has recorded a submission"))
	case c.Coverage[Scope{KindPod, a.Namespace}] == All:
		return c.afterGrace(c.withDriversEnd(a.found(Inconsistent, driverGone).with("it has no driver pod"), a))
	}
	return c.withDriversEnd(a.found(Unknown, driverNotSeen).with("its driver is not among the pods that were seen"), a)
}

// isHeld reports whether the application is suspended, and its operator has nothing left to stop.
func (a application) isHeld(phase spark.Phase) bool {
	isIdle := a.driver == nil || ended(a.driver)
	return a.Suspended && isIdle && (phase == spark.PhaseNew || phase == spark.PhaseBetween)
}

// withQueuesWord adds what a queue such as Kueue, which suspends what it has not admitted, last said.
func (c *cluster) withQueuesWord(f Finding, a application) Finding {
	return c.withWordOn(f, workloadOf(a.Dialect.Kind, a.Namespace, a.Name))
}

func (c *cluster) withDriversEnd(f Finding, a application) Finding {
	if _, event, explained := c.traces[a.App].explain(); explained {
		return f.withEvent(event)
	}
	return f
}

// lastChange is the last sign of life in a job. A status may record nothing later than the last submission.
func (c *cluster) lastChange(a application) time.Time {
	last := later(a.Status.Since, c.traces[a.App].end())
	for _, event := range c.Events[Key{a.Dialect.Kind, a.Namespace, a.Name}] {
		last = later(last, event.Last)
	}

	if a.driver != nil {
		last = later(last, later(endTime(a.driver), DeletionRequested(a.driver)))
	}
	return last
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

func (c *cluster) compareProgress(a application, phase spark.Phase) Finding {
	driver, ofDriver := a.driver, c.judgeDriver(a.driver)

	if sparkEnded(driver) {
		f := a.found(Inconsistent, staleStatus).with("its driver %s has ended: %s", driver.Name, ofDriver.Evidence[0])
		return c.afterGrace(f.since(endTime(driver)))
	}
	if runs(driver) && phase != spark.PhaseRunning {
		f := a.found(Inconsistent, staleStatus).with("its driver %s is running", driver.Name)
		return c.afterGrace(f.since(runningSince(driver)))
	}

	// The application is in whatever state its driver is, but only a pod is ever reaped.
	f := a.found(ofDriver.State, ofDriver.Cause).since(ofDriver.Since).following(ofDriver)
	return f.with("its driver %s is %s: %s", driver.Name, ofDriver.State, ofDriver.Evidence[0])
}
