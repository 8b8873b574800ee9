package verify

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

const (
	// In these the phase lags behind the container.
	exitedWell  = `{phase: Running, containerStatuses: [{state: {terminated: {startedAt: "2026-01-01T00:00:00Z"}}}]}`
	exitedBadly = `{phase: Running, containerStatuses: [{state: {terminated: {exitCode: 1, startedAt: "2026-01-01T00:00:00Z"}}}]}`
	// sidecarRuns takes the state of Spark's container.
	sidecarRuns = `{phase: Running, containerStatuses: [{name: mesh, state: {running: {}}}, {name: spark-kubernetes-driver, state: %s}]}`

	deleting = `deletionTimestamp: "2026-01-01T00:00:00Z"`
	ofBatch  = "namespace: kyuubi"
)

var (
	fiveSeconds            = Options{SLO: 5 * time.Second}
	wholeLifeInFiveSeconds = Options{SLO: 5 * time.Second, WholeLife: true}
)

// invariantCase is a history, and a part of the one message that it gives. That is empty if it breaks nothing.
type invariantCase struct {
	name, want string
	entries    entries
}

func expectMessages(t *testing.T, invariant string, cases []invariantCase) {
	t.Helper()

	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			result := Judge(until(60, c.entries), wholeLifeInFiveSeconds)
			g.Expect(result.Verdict).NotTo(Equal(Inconclusive), result.Reason)

			found := slices.DeleteFunc(result.Violations, func(v Violation) bool { return v.Invariant != invariant })
			if c.want == "" {
				g.Expect(found).To(BeEmpty())
			} else {
				g.Expect(found).To(ConsistOf(HaveField("Message", ContainSubstring(c.want))))
			}
		})
	}
}

func process(at float64, actor string, state history.ProcessState) history.Entry {
	return history.Entry{At: seconds(at), Process: &history.Process{Actor: actor, Role: history.Subject, State: state}}
}

func fault(at float64, state history.FaultState, target string) history.Entry {
	return history.Entry{At: seconds(at), Fault: &history.Fault{Name: "crash", State: state, Target: target}}
}

func toApplication(at float64, actor, verb string) history.Entry {
	e := request(at, actor, verb, "app", 200)
	e.Request.Group, e.Request.Resource = spark.Kubeflow.Group, "sparkapplications"
	return e
}

func TestFalseOutcomes(t *testing.T) {
	runs := pod(1, "d", running, ofBatch)
	finished := kyuubi(10, "FINISHED", history.Succeeded)
	cancelled := kyuubi(10, "CANCELED", history.Cancelled)
	withSidecar := func(state string) history.Entry { return pod(9, "d", fmt.Sprintf(sidecarRuns, state), ofBatch) }

	expectMessages(t, "status-is-true", []invariantCase{
		{"success while it runs", "said FINISHED while its driver d ran", entries{runs, finished}},
		{"success just ahead of the watch", "", entries{runs, finished, pod(15, "d", succeeded, ofBatch)}},
		{"success too far ahead", "while its driver d ran", entries{runs, finished, pod(15.1, "d", succeeded, ofBatch)}},
		{"success ahead of a failure", "though its driver d failed", entries{runs, finished, pod(11, "d", crashed, ofBatch)}},
		{"success after a failure", "though its driver d failed", entries{runs, pod(9, "d", crashed, ofBatch), finished}},
		{"success after a kill", "though its driver d was killed", entries{runs, gone(pod(9, "d", running, ofBatch)), finished}},
		{"success of a driver that is cleaned up", "", entries{
			runs, pod(8, "d", exitedWell, ofBatch), gone(pod(9, "d", exitedWell, ofBatch)), finished,
		}},
		{"success of a retry", "", entries{runs, pod(2, "d", crashed, ofBatch), pod(9, "e", succeeded, ofBatch), finished}},
		{"success while only a sidecar runs", "", entries{runs, withSidecar("{terminated: {}}"), finished}},
		{"success while Spark runs beside it", "while its driver d ran", entries{runs, withSidecar("{running: {}}"), finished}},
		{"failure while only a sidecar runs", "", entries{
			runs, withSidecar("{terminated: {exitCode: 1}}"), kyuubi(10, "ERROR", history.Failed),
		}},

		{"cancelled and running on", "said CANCELED while its driver d ran", entries{runs, cancelled}},
		{"cancelled and stopped in time", "", entries{runs, cancelled, gone(pod(15, "d", running, ofBatch))}},
		{"unknown claims nothing", "", entries{runs, kyuubi(2, "down", history.Unknown), pod(9, "d", crashed, ofBatch)}},
		{"suspended after a failure", "", entries{pod(1, "d", crashed, ofApp), kubeflow(2, "SUSPENDED")}},
	})
}

func TestAnOwnerIsNotBlamedWhileItIsKeptDown(t *testing.T) {
	// The driver dies at 4, and the operator has been down since 3.
	outage := func(verb string, rest ...history.Entry) entries {
		return append(entries{
			process(0, "op", history.Started), toApplication(0, "op", verb), kubeflow(0, "RUNNING"), pod(1, "d", running, ofApp),
			fault(3, history.Fired, "op"), process(3, "op", history.Exited), pod(4, "d", crashed, ofApp),
		}, rest...)
	}
	restart, ready := process(20, "op", history.Started), process(30, "op", history.Ready)
	const stale = "said RUNNING while its driver d was dead"

	expectMessages(t, "status-is-true", []invariantCase{
		{"catches up once it is ready", "", outage("update", restart, toApplication(21, "op", "list"), ready, kubeflow(35, "FAILED"))},
		{"is too slow once it is ready", stale, outage("update", restart, ready, kubeflow(35.1, "FAILED"))},
		{"has only watched so far", "", outage("watch", restart, ready, kubeflow(35, "FAILED"))},
		{"is up with its first request", "", outage("update", restart, toApplication(25, "op", "list"), kubeflow(30, "FAILED"))},
		{"is too slow after that", stale, outage("update", restart, toApplication(25, "op", "list"), kubeflow(30.1, "FAILED"))},
		{"is never started again", stale, outage("update")},
		{"another actor was down", stale, outage("create", restart, ready, kubeflow(35, "FAILED"))},
		{"exited with no fault on it", stale, entries{
			toApplication(0, "op", "update"), kubeflow(0, "RUNNING"), process(3, "op", history.Exited), pod(4, "d", crashed, ofApp),
			restart, ready, kubeflow(31, "FAILED"),
		}},
		{"an outside owner, whose kill is recorded after its exit", "", entries{
			kyuubi(0, "RUNNING", history.Running), process(3, "kyuubi", history.Exited), fault(3, history.Fired, "kyuubi"),
			pod(4, "d", crashed, ofBatch), process(20, "kyuubi", history.Started), kyuubi(30, "ERROR", history.Failed),
		}},
	})
}

func TestASecondDriverAfterTheFirstHasStopped(t *testing.T) {
	retry := func(policy string, first ...history.Entry) entries {
		start := entries{kubeflow(0, "RUNNING", "restartPolicy: {type: "+policy+"}"), pod(1, "d#1", running, ofApp)}
		return slices.Concat(start, first, entries{pod(9, "d#2", running, ofApp)})
	}
	deletion := request(3, "op", "delete", "d", 200)
	removed := gone(pod(5, "d#1", crashed, ofApp, deleting))

	expectMessages(t, "one-driver-per-job", []invariantCase{
		{"only the phase lags", "", retry("OnFailure", pod(2, "d#1", exitedBadly, ofApp), deletion, removed)},
		{"the watch lags too", "", retry("OnFailure", deletion, pod(3.1, "d#1", exitedBadly, ofApp), removed)},
		{"the deletion ends the container", "op deleted the live driver d", retry("OnFailure",
			deletion, pod(3, "d#1", running, ofApp, deleting), pod(4, "d#1", exitedBadly, ofApp, deleting), removed)},
		{"someone else's deletion has ended it", "", retry("OnFailure",
			pod(2, "d#1", running, ofApp, deleting), pod(2.5, "d#1", exitedBadly, ofApp, deleting), deletion, removed)},
		{"a collection is deleted", "op deleted the live driver d", retry("OnFailure",
			request(3, "op", "deletecollection", "", 200), removed)},
		{"the next starts while the phase lags", "", retry("OnFailure", pod(2, "d#1", exitedBadly, ofApp))},
		{"the next starts while it runs", "two live drivers", retry("OnFailure")},
		{"a success is repeated by policy", "", retry("Always", pod(2, "d#1", succeeded, ofApp))},
		{"a success is repeated against it", "had succeeded", retry("OnFailure", pod(2, "d#1", succeeded, ofApp))},
	})
}

func TestJobLabelTiesAnOwnerToItsDrivers(t *testing.T) {
	g := NewWithT(t)
	h := until(60, entries{
		changed(1, "v1", "Pod", "d", "labels: {spark-role: driver, run: batch}", "status: "+running),
		kyuubi(2, "ERROR", history.Failed),
	})

	g.Expect(Judge(h, fiveSeconds).Verdict).To(Equal(Pass))
	g.Expect(Judge(h, Options{SLO: 5 * time.Second, JobLabel: "run"}).Damage).
		To(ConsistOf(Damage{Invariant: "status-is-true", Rule: "driver-runs", About: []string{"ERROR", "d"}, State: "ERROR"}))
}

func TestJobLabelJoinsTheDriversOfTwoApplications(t *testing.T) {
	ofTask := func(at float64, app, task string) entries {
		metadata := fmt.Sprintf("labels: {spark-role: driver, task: %s}, ownerReferences: [{kind: SparkApplication, uid: %s}]",
			task, app)
		return entries{
			changed(at, "sparkoperator.k8s.io/v1beta2", "SparkApplication", app, "", "status: {applicationState: {state: RUNNING}}"),
			changed(at, "v1", "Pod", app+"-driver", metadata, "status: "+running),
		}
	}
	g := NewWithT(t)
	byTask := Options{SLO: 5 * time.Second, JobLabel: "task"}

	repeated := until(60, slices.Concat(ofTask(1, "a", "load"), ofTask(2, "b", "load")))
	g.Expect(Judge(repeated, fiveSeconds).Verdict).To(Equal(Pass))
	g.Expect(Judge(repeated, byTask).Violations).
		To(ConsistOf(HaveField("Message", "the job load had two live drivers: a-driver and b-driver")))

	distinct := until(60, slices.Concat(ofTask(1, "a", "load"), ofTask(2, "b", "clean")))
	g.Expect(Judge(distinct, byTask).Verdict).To(Equal(Pass))
}

func toyHistory() *history.History {
	return until(60, entries{
		changed(0, "toys.example.com/v1", "Toy", "toy", "", "status: {mood: happy}"),
		pod(1, "d", running, "ownerReferences: [{apiVersion: toys.example.com/v1, kind: Toy, name: toy, uid: toy}]"),
	})
}

func TestWhatNoDialectKnowsIsInconclusive(t *testing.T) {
	for reason, h := range map[string]*history.History{
		"Toy toy of toys.example.com/v1": toyHistory(),
		"is of spark.example.com/v1":     until(60, entries{changed(0, "spark.example.com/v1", "SparkApplication", "app", "", "")}),
		`the state "HIBERNATING"`:        until(60, entries{kubeflow(0, "HIBERNATING")}),
		`the phase "dozing"`:             until(60, entries{kyuubi(0, "ZZZ", "dozing")}),
	} {
		g := NewWithT(t)
		expectInconclusive(g, Judge(h, fiveSeconds), reason)
		g.Expect(Judge(h, Options{SLO: 5 * time.Second, Ignore: []string{"status-is-true"}}).Verdict).To(Equal(Pass))
	}

	ofJob := until(60, entries{pod(1, "d", running, "ownerReferences: [{apiVersion: batch/v1, kind: Job, uid: j}]")})
	NewWithT(t).Expect(Judge(ofJob, fiveSeconds).Verdict).To(Equal(Pass))
}

func TestADialectIsAddedThroughTheTableAlone(t *testing.T) {
	builtIn := spark.Dialects
	t.Cleanup(func() { spark.Dialects = builtIn })

	spark.Dialects = append(slices.Clone(builtIn), &spark.Dialect{
		Resource: schema.GroupVersionResource{Group: "toys.example.com", Version: "v1", Resource: "toys"},
		Kind:     "Toy",
		Phases:   map[string]spark.Phase{"happy": spark.PhaseSucceeded},
		Read: func(body []byte) (spark.App, error) {
			var toy struct{ Status struct{ Mood string } }
			err := json.Unmarshal(body, &toy)
			return spark.App{Status: spark.Status{State: toy.Status.Mood}}, err
		},
	})

	NewWithT(t).Expect(Judge(toyHistory(), fiveSeconds).Violations).
		To(ConsistOf(HaveField("Message", HavePrefix("Toy toy said happy while its driver d ran"))))
}
