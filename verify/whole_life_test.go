package verify

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/verify/history"
)

const (
	v1        = "arguments: [v1]"
	v2        = "arguments: [v2]"
	suspended = "suspend: true"
)

// driverOf is a driver of the application, with the argument that tells which spec it was made from.
func driverOf(at float64, id, argument, status string) history.Entry {
	return changed(at, "v1", "Pod", id, ofApp+", labels: {spark-role: driver}",
		fmt.Sprintf("spec: {containers: [{args: [driver, %s]}]}\nstatus: %s", argument, status))
}

func apacheWith(at float64, state, spec string) history.Entry {
	return changed(at, "spark.apache.org/v1", "SparkApplication", "app", "",
		fmt.Sprintf("spec: {%s}\nstatus: {currentState: {currentStateSummary: %s}}", spec, state))
}

// afterFirstRun starts with an application whose first spec runs as the driver d#1.
func afterFirstRun(rest ...history.Entry) entries {
	return append(entries{kubeflow(0, "", v1), driverOf(1, "d#1", "v1", running), kubeflow(1, "RUNNING", v1)}, rest...)
}

// afterEdit goes on until the operator has removed that driver for a second spec, at 12.
func afterEdit(rest ...history.Entry) entries {
	return append(afterFirstRun(
		kubeflow(10, "RUNNING", v2), kubeflow(10.1, "INVALIDATING", v2), request(11, "op", "delete", "d", 200),
		kubeflow(11, "PENDING_RERUN", v2), gone(driverOf(12, "d#1", "v1", running)),
	), rest...)
}

// afterSuspension goes on until the application, whose driver was removed, is resuming at 40.
func afterSuspension(rest ...history.Entry) entries {
	return append(afterFirstRun(
		kubeflow(10, "RUNNING", v1, suspended), kubeflow(10.1, "SUSPENDING", v1, suspended), request(11, "op", "delete", "d", 200),
		kubeflow(11, "SUSPENDED", v1, suspended), gone(driverOf(12, "d#1", "v1", running)),
		kubeflow(39, "SUSPENDED", v1), kubeflow(40, "RESUMING", v1),
	), rest...)
}

func TestARunThatTheUserAskedForBreaksNothing(t *testing.T) {
	for name, list := range map[string]entries{
		"an edit":      afterEdit(driverOf(13, "d#2", "v2", running), kubeflow(13, "RUNNING", v2)),
		"a suspension": afterSuspension(driverOf(41, "d#2", "v1", running), kubeflow(41, "RUNNING", v1)),
		"an edit after a success, whose submission fails": afterFirstRun(
			driverOf(5, "d#1", "v1", succeeded), kubeflow(5, "COMPLETED", v1), kubeflow(10, "INVALIDATING", v2),
			gone(driverOf(11, "d#1", "v1", succeeded)), kubeflow(11, "PENDING_RERUN", v2), kubeflow(12, "FAILED", v2),
		),
	} {
		NewWithT(t).Expect(Judge(until(60, list), wholeLifeInFiveSeconds)).To(HaveField("Verdict", Pass), name)
	}
}

func TestEachRequestForARunIsGoodForOneDriver(t *testing.T) {
	replaced := func(at float64, old, next string) entries {
		return entries{
			request(at, "op", "delete", "d", 200), gone(driverOf(at+1, old, "v1", running)), driverOf(at+2, next, "v1", running),
		}
	}

	expectMessages(t, "one-driver-per-job", []invariantCase{
		{"two for one edit", "ran twice", slices.Concat(afterEdit(driverOf(13, "d#2", "v2", running)), replaced(20, "d#2", "d#3"))},
		{"a change of the time to live is none", "ran twice", slices.Concat(
			afterFirstRun(kubeflow(10, "RUNNING", v1, "timeToLiveSeconds: 9")), replaced(20, "d#1", "d#2"))},
		{"the old one still runs", "two live drivers", afterFirstRun(kubeflow(10, "RUNNING", v2), driverOf(11, "d#2", "v2", running))},
	})
}

func TestAStateBetweenAttemptsCanBeUntrue(t *testing.T) {
	rerun := driverOf(13, "d#2", "v2", running)

	expectMessages(t, "status-is-true", []invariantCase{
		{"the next driver runs", "said PENDING_RERUN while its driver d ran", afterEdit(rerun)},
		{"the next driver has ended", "ran and ended", afterEdit(rerun, driverOf(14, "d#2", "v2", succeeded))},
		{"the status follows in time", "", afterEdit(rerun, kubeflow(18, "RUNNING", v2))},
		{"the old driver is kept", "said INVALIDATING while its driver d ran", afterFirstRun(kubeflow(10, "INVALIDATING", v2))},
		{"the old driver is slow to go", "", entries{
			pod(1, "d", running, ofApp), kubeflow(2, "PENDING_RERUN"), pod(3, "d", running, ofApp, deleting),
		}},
	})
}

func TestNoJobStuck(t *testing.T) {
	submitted := func(at float64) entries { return entries{pod(at, "d", running, ofApp), kubeflow(at, "RUNNING")} }
	after := func(start entries, at float64) entries { return slices.Concat(start, submitted(at)) }
	isNew := kubeflow(0, "")

	loaded := request(19, "op/spark-submit", "create", "d", 201)
	loaded.Request.Loading = seconds(18)

	held := fault(1, history.Fired, "op")
	held.Fault.Request = request(1, "op", "create", "d", 0).Request

	failing := changed(1, "sparkoperator.k8s.io/v1beta2", "SparkApplication", "app", "",
		"spec: {restartPolicy: {type: OnFailure, onFailureRetryInterval: 10}}\n"+
			"status: {applicationState: {state: FAILING}, submissionAttempts: 2}")
	const restarts = "applicationTolerations: {restartConfig: {restartBackoffMillis: 58000}}"

	expectMessages(t, "no-job-stuck", []invariantCase{
		{"is never submitted", "stayed new, with neither a driver nor a failure", entries{isNew}},
		{"is submitted just in time", "", after(entries{isNew}, 5)},
		{"is submitted just too late", "stayed new", after(entries{isNew}, 5.1)},
		{"fails visibly", "", entries{isNew, kubeflow(4, "SUBMISSION_FAILED"), kubeflow(8, "FAILED")}},
		{"is deleted first", "", entries{isNew, gone(kubeflow(4, ""))}},
		{"waits for a driver that is pending", "", entries{kubeflow(0, "SUBMITTED"), pod(1, "d", pending, ofApp)}},
		{"misses that its driver runs", "stayed SUBMITTED while its driver d ran", entries{
			kubeflow(0, "SUBMITTED"), pod(1, "d", running, ofApp),
		}},

		{"its spark-submit is slow to load", "", after(entries{isNew, loaded}, 20)},
		{"is slow beyond that", "stayed new", after(entries{isNew, loaded}, 23.1)},
		{"a step holds its request", "", after(entries{isNew, held, fault(20, history.Released, "op")}, 21)},
		{"its operator starts late", "", after(entries{isNew, toApplication(20, "op", "watch")}, 25)},

		{"is never run again", "stayed PENDING_RERUN, which should be a passing state", afterEdit()},
		{"each passing state has its own SLO", "", after(entries{
			kubeflow(0, "INVALIDATING"), kubeflow(4, "PENDING_RERUN"),
		}, 8)},
		{"waits for the old driver to go", "", entries{
			kubeflow(0, "PENDING_RERUN"), pod(1, "d", running, ofApp, deleting),
		}},
		{"backs off", "", after(entries{failing}, 26)},
		{"outstays its back-off", "stayed FAILING", after(entries{failing}, 26.1)},
		{"is suspended", "", entries{kubeflow(0, "", suspended), kubeflow(1, "SUSPENDED", suspended)}},
		{"is not resumed", "stayed SUSPENDED though its spec does not suspend it", entries{
			kubeflow(0, "SUSPENDED", suspended), kubeflow(10, "SUSPENDED"),
		}},

		{"Apache's is never cleaned up", "stayed Failed", entries{apacheWith(0, "Failed", "")}},
		{"Apache's is cleaned up", "", entries{apacheWith(0, "Failed", ""), apacheWith(5, "ResourceReleased", "")}},
		{"Apache's outstays the default back-off", "stayed ScheduledToRestart", entries{apacheWith(0, "ScheduledToRestart", "")}},
		{"Apache's is suspended before its restart", "", entries{apacheWith(0, "ScheduledToRestart", suspended)}},
		{"Apache's backs off", "", entries{apacheWith(0, "ScheduledToRestart", restarts), gone(apacheWith(59, "Failed", restarts))}},

		{"a batch gets no driver", "kyuubi's job batch stayed RUNNING", entries{kyuubi(0, "RUNNING", history.Running)}},
		{"a batch fails without one", "", entries{kyuubi(0, "PENDING", history.Waiting), kyuubi(5, "ERROR", history.Failed)}},
	})
}

func TestNewestSpecRuns(t *testing.T) {
	const apacheV1, apacheV2 = "driverArgs: [v1]", "driverArgs: [v2]"
	apacheEdit := func(rest ...history.Entry) entries {
		return append(entries{
			apacheWith(0, "RunningHealthy", apacheV1), driverOf(1, "a", "v1", running), apacheWith(10, "RunningHealthy", apacheV2),
		}, rest...)
	}

	expectMessages(t, "newest-spec-runs", []invariantCase{
		{"an edit is missed", "kept its driver d, which is of an older spec", afterFirstRun(kubeflow(10, "RUNNING", v2))},
		{"an edit is seen just in time", "", afterFirstRun(kubeflow(10, "RUNNING", v2), kubeflow(15, "INVALIDATING", v2))},
		{"the old driver completes the job", "did not run its newest spec", afterFirstRun(
			kubeflow(10, "RUNNING", v2), driverOf(11, "d#1", "v1", succeeded), kubeflow(11, "COMPLETED", v2))},
		{"an edit overtakes the submission", "of an older spec", entries{
			kubeflow(0, "", v1), kubeflow(1, "", v2), driverOf(2, "d", "v1", running), kubeflow(2, "RUNNING", v2),
		}},
		{"an edit comes before the submission", "", entries{
			kubeflow(0, "", v1), kubeflow(1, "", v2), driverOf(2, "d", "v2", running), kubeflow(2, "RUNNING", v2),
		}},
		{"the watch shows the edit after its driver", "", entries{
			kubeflow(0, "", v1), driverOf(1, "d", "v2", running), kubeflow(2, "RUNNING", v2),
		}},
		{"an edit is taken back", "", afterFirstRun(kubeflow(10, "RUNNING", v2), kubeflow(11, "RUNNING", v1))},
		{"the time to live changes", "", afterFirstRun(kubeflow(10, "RUNNING", v1, "timeToLiveSeconds: 9"))},
		{"a suspension is missed", "was suspended and kept its driver d", afterFirstRun(kubeflow(10, "RUNNING", v1, suspended))},

		{"Apache's keeps its driver", "", apacheEdit()},
		{"Apache's retries with the new spec", "", apacheEdit(driverOf(30, "b", "v2", running))},
		{"Apache's retries with the old one", "got the driver b of an older spec", apacheEdit(driverOf(30, "b", "v1", running))},
	})
}

func TestNoDriverOutlivesApp(t *testing.T) {
	deleted := gone(kubeflow(10, "RUNNING", v1))
	orphaning := changed(9, "sparkoperator.k8s.io/v1beta2", "SparkApplication", "app", deleting+", finalizers: [orphan]", "")
	byLabel := func(at float64) history.Entry {
		return changed(at, "v1", "Pod", "late", "labels: {spark-role: driver, sparkoperator.k8s.io/app-name: app}", "status: "+running)
	}
	batch := func(rest ...history.Entry) entries {
		return append(entries{pod(1, "d", pending, ofBatch), kyuubi(10, "CANCELED", history.Cancelled)}, rest...)
	}

	expectMessages(t, "no-driver-outlives-app", []invariantCase{
		{"runs on", "driver d lived on for more than 5s after SparkApplication app was deleted", afterFirstRun(deleted)},
		{"is deleted just in time", "", afterFirstRun(deleted, pod(15, "d#1", running, ofApp, deleting))},
		{"is deleted just too late", "lived on", afterFirstRun(deleted, pod(15.1, "d#1", running, ofApp, deleting))},
		{"had ended", "", afterFirstRun(driverOf(5, "d#1", "v1", succeeded), deleted)},
		{"was to be orphaned", "", afterFirstRun(orphaning, deleted)},
		{"is created afterwards", "driver late lived on", entries{kubeflow(0, ""), deleted, byLabel(20)}},
		{"is created afterwards and collected", "", entries{kubeflow(0, ""), deleted, byLabel(20), gone(byLabel(25))}},
		{"waits on after a cancel", "after kyuubi's job batch was cancelled", batch()},
		{"is removed after a cancel", "", batch(gone(pod(15, "d", pending, ofBatch)))},
	})
}

func TestSameJobJoinsTheAttemptsOfATask(t *testing.T) {
	attempt := func(at float64, app, labels string) entries {
		return entries{
			changed(at, "sparkoperator.k8s.io/v1beta2", "SparkApplication", app, "labels: {dag: sales}",
				"status: {applicationState: {state: RUNNING}}"),
			changed(at, "v1", "Pod", app+"-driver",
				fmt.Sprintf("labels: {spark-role: driver, %s}, ownerReferences: [{kind: SparkApplication, uid: %s}]", labels, app),
				"status: "+running),
		}
	}
	judge := func(first, second string) []Violation {
		h := until(60, slices.Concat(attempt(1, "a", first), attempt(2, "b", second)))
		return Judge(h, Options{SLO: 5 * time.Second, SameJob: []string{"dag", "run"}}).Violations
	}
	g := NewWithT(t)

	g.Expect(judge("run: r1", "run: r1")).
		To(ConsistOf(HaveField("Message", "the job dag=sales,run=r1 had two live drivers: a-driver and b-driver")))
	g.Expect(judge("run: r1", "run: r2")).To(BeEmpty())
	g.Expect(judge("other: x", "other: x")).To(BeEmpty())
}

func TestDamageNamesTheTransition(t *testing.T) {
	NewWithT(t).Expect(Judge(until(60, afterEdit()), wholeLifeInFiveSeconds).Damage).To(ConsistOf(Damage{
		Invariant: "no-job-stuck", Rule: "passing-state", About: []string{"PENDING_RERUN"},
		From: "INVALIDATING", State: "PENDING_RERUN",
	}))
}
