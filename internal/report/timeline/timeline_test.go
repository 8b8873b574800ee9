package timeline

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// linesOf puts the entries one second apart.
func linesOf(violations []verify.Violation, entries ...history.Entry) []Line {
	for i := range entries {
		entries[i].At = time.Duration(i) * time.Second
		if r := entries[i].Request; r != nil && r.Sent == 0 {
			r.Sent = entries[i].At
		}
	}
	return Of(&history.History{Entries: entries}, violations, &scenario.Scenario{})
}

func told(lines []Line) []string {
	var all []string
	for _, l := range lines {
		all = append(all, fmt.Sprintf("%s|%s|%s|%d", l.Lane, l.Who, l.Text, l.Times))
	}
	return all
}

func process(actor string, role history.Role, state history.ProcessState, exit string) history.Entry {
	return history.Entry{Process: &history.Process{Actor: actor, Role: role, State: state, Exit: exit}}
}

func request(actor, verb, resource string, code int) history.Entry {
	return history.Entry{Request: &history.Request{Actor: actor, Verb: verb, Resource: resource, Name: "x", Code: code}}
}

func object(apiVersion, kind, body string) history.Entry {
	return history.Entry{Object: &history.Object{APIVersion: apiVersion, Kind: kind, Name: "x", UID: kind, Body: json.RawMessage(body)}}
}

func failedMount(count int) history.Entry {
	return object("v1", "Event", fmt.Sprintf(`{"type": "Warning", "reason": "FailedMount", "message": "not found", "source": {"component": "kubelet"}, "involvedObject": {"uid": "Pod"}, "count": %d}`, count))
}

func TestEachPartyHasItsLaneAndShortKeepsTheStory(t *testing.T) {
	g := NewWithT(t)
	cut := &history.Request{Actor: "submitter", Verb: "apply", Resource: "services", Name: "x", Sent: time.Hour, Fault: "crash"}
	lines := linesOf([]verify.Violation{{Invariant: "no-pod-wedged", Message: "late", At: 9500 * time.Millisecond}},
		process("reaper", history.Remedy, history.Started, ""),
		history.Entry{Fault: &history.Fault{Name: "crash", State: history.Armed}},
		request("submitter", "get", "pods", 200),
		request("submitter", "create", "pods", 201),
		history.Entry{Fault: &history.Fault{Name: "crash", State: history.Fired, Action: "kill-before", Target: "submitter", Request: cut}},
		history.Entry{Request: cut},
		process("submitter", history.Subject, history.Exited, "signal: killed"),
		failedMount(1), failedMount(2),
		request("reaper", "create", "events", 201),
		request("reaper", "delete", "pods", 200),
	)
	g.Expect(told(lines)).To(Equal([]string{
		"remedy|reaper|started|1",
		"subject|submitter|create pods x: 201 Created|1",
		"subject|FAULT|submitter killed before apply services x|1",
		"subject|submitter|ended (signal: killed)|1",
		"kubelet|kubelet|FailedMount: not found|2",
		"|VIOLATED|no-pod-wedged: late|1",
		"remedy|reaper|delete pods x: 200 OK|1",
	}))
	g.Expect(Short(lines, 10)).To(Equal([]Line{lines[1], lines[2], lines[4], lines[5], lines[6]}))
	g.Expect(Short(lines, 3)).To(Equal([]Line{lines[2], lines[5], lines[6]}))
}

func TestRetriesAndUnchangedStatesTakeOneLine(t *testing.T) {
	running := func() history.Entry { return object("v1", "Pod", `{"status": {"phase": "Running"}}`) }
	again := verify.Violation{Invariant: "i", Message: "m", At: time.Hour}
	NewWithT(t).Expect(told(linesOf([]verify.Violation{again, again},
		request("operator", "create", "pods", 503), running(), request("operator", "create", "pods", 503), running(),
	))).To(Equal([]string{"subject|operator|create pods x: 503 Service Unavailable|2", "kubelet|kubelet|Pod x is Running|1", "|VIOLATED|i: m|2"}))
}

func TestARefusalNamesItsCode(t *testing.T) {
	asked := history.Request{Actor: "a", Verb: "create", Resource: "pods", Sent: time.Hour, Fault: "f"}
	answered := asked
	answered.Answered = 503
	NewWithT(t).Expect(told(linesOf(nil,
		history.Entry{Fault: &history.Fault{State: history.Fired, Action: "answer", Target: "a", Request: &asked}}, history.Entry{Request: &answered},
	))).To(Equal([]string{"subject|FAULT|a's create pods refused with 503 Service Unavailable|1"}))
}

func TestState(t *testing.T) {
	for want, e := range map[string]history.Entry{
		"Failed (Evicted): low on disk": object("v1", "Pod", `{"status": {"phase": "Failed", "reason": "Evicted", "message": "low on disk"}}`),
		"Failed (DeletionByPodGC)":      object("v1", "Pod", `{"status": {"phase": "Failed", "conditions": [{"type": "DisruptionTarget", "reason": "DeletionByPodGC"}]}}`),
		"Pending (ErrImagePull)":        object("v1", "Pod", `{"status": {"phase": "Pending", "containerStatuses": [{"state": {"waiting": {"reason": "ErrImagePull"}}}]}}`),
		"Terminating":                   object("v1", "Pod", `{"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}, "status": {"phase": "Running"}}`),
		"under DiskPressure":            object("v1", "Node", `{"status": {"conditions": [{"type": "DiskPressure", "status": "True"}, {"type": "Ready", "status": "True"}]}}`),
		"NotReady":                      object("v1", "Node", `{"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}`),
		"FAILED: already exist":         object("sparkoperator.k8s.io/v1beta2", "SparkApplication", `{"status": {"applicationState": {"state": "FAILED", "errorMessage": "already exist"}}}`),
		"DriverRequested":               object("spark.apache.org/v1", "SparkApplication", `{"status": {"currentState": {"currentStateSummary": "DriverRequested"}}}`),
		"":                              object("v1", "Pod", `"unreadable"`),
	} {
		NewWithT(t).Expect(because(State(*e.Object))).To(Equal(want))
	}
}

func TestShortPrefersHowThingsEndedToWhatClearedByItself(t *testing.T) {
	application := func(state string) history.Entry {
		return object("spark.apache.org/v1", "SparkApplication", `{"status": {"currentState": {"currentStateSummary": "`+state+`"}}}`)
	}
	lines := linesOf(nil,
		history.Entry{Fault: &history.Fault{State: history.Fired, Action: "stop", Target: "node-1"}},
		failedMount(1), application("DriverRequested"), object("v1", "Pod", `{"status": {"phase": "Running"}}`),
		application("Succeeded"), application("ResourceReleased"),
	)
	g := NewWithT(t)
	g.Expect(told(Short(lines, 2))).To(Equal([]string{"kubelet|FAULT|node-1 stopped|1", "API server|API server|SparkApplication x is Succeeded|1"}))
	g.Expect(Short(lines, 4)).NotTo(ContainElement(HaveField("Mark", Warning)))
}

func TestGapsAndMissedFaultsAreWarningsAndNotFaults(t *testing.T) {
	g := NewWithT(t)

	lines := linesOf(nil,
		history.Entry{Fault: &history.Fault{Name: "crash", State: history.Missed, Action: "kill", Reason: "it had exited"}},
		request("submitter", "create", "pods", 201),
		history.Entry{Gap: &history.Gap{Since: 500 * time.Millisecond}},
		history.Entry{Gap: &history.Gap{Since: 2700 * time.Millisecond, Resource: "pods"}},
	)

	g.Expect(told(lines)).To(Equal([]string{
		"API server|sparkgap|the fault crash missed: it had exited|1",
		"API server|sparkgap|stood still for 1.5s|1",
		"subject|submitter|create pods x: 201 Created|1",
		"API server|sparkgap|was not watching pods for 300ms|1",
	}))
	g.Expect(Short(lines, 2)).To(Equal(lines[:2]))
	g.Expect(lines[:2]).To(HaveEach(HaveField("Mark", Warning)))
}

func TestOnlyStepsThatLeaveNoOtherTraceAreTold(t *testing.T) {
	h := &history.History{Entries: []history.Entry{
		{Step: &history.Step{Number: 1, Text: "start a"}},
		{Step: &history.Step{Number: 2, Text: "delete Pod *"}},
		{Step: &history.Step{Number: 3, Text: "patch Pod *"}},
		{Fault: &history.Fault{Name: "edit", State: history.Fired, Action: "patch", Target: "Pod"}},
	}}
	patch := &scenario.Patch{Kind: "Pod", Merge: scenario.Manifest(`{"a":1}`)}

	lines := Of(h, nil, &scenario.Scenario{
		Steps:  []scenario.Step{{Start: "a"}, {Delete: &scenario.Delete{Kind: "Pod"}}, {Patch: patch}},
		Faults: map[string]scenario.Fault{"edit": &scenario.PatchFault{Patch: patch}},
	})

	NewWithT(t).Expect(told(lines)).To(Equal([]string{
		"API server|scenario|delete Pod *|1",
		`API server|scenario|patch Pod *: {"a":1}|1`,
		`API server|FAULT|Pod patched: {"a":1}|1`,
	}))
}

func TestShortKeepsRefusalsAndRestartsBeyondItsLength(t *testing.T) {
	fault := func(target string) history.Entry {
		return history.Entry{Fault: &history.Fault{State: history.Fired, Action: "stop", Target: target}}
	}
	started := process("operator", history.Subject, history.Started, "")

	lines := linesOf(nil,
		started, fault("a"), fault("b"), fault("c"),
		request("operator", "update", "sparkapplications", 409),
		request("operator", "get", "pods", 404),
		request("operator", "delete", "pods", 404),
		request("operator", "list", "pods", 403),
		request("operator", "create", "pods", 201),
		started,
	)

	NewWithT(t).Expect(told(Short(lines, 3))[3:]).To(Equal([]string{
		"subject|operator|update sparkapplications x: 409 Conflict|1",
		"subject|operator|list pods x: 403 Forbidden|1",
		"subject|operator|started again|1",
	}))
}

func TestAPatchSaysWhatItChanged(t *testing.T) {
	patch := request("submitter", "patch", "pods", 200)
	patch.Request.Change = &history.Change{Fields: []history.FieldChange{
		{Path: "metadata.labels.a", To: "b"}, {Path: "spec.schedulingGates", From: history.Elided},
	}}

	NewWithT(t).Expect(linesOf(nil, patch)[0].Text).
		To(Equal("patch pods x: 200 OK (metadata.labels.a set to b, spec.schedulingGates removed)"))
}

func TestAnOwnersNewMessageIsNews(t *testing.T) {
	failed := func(message string) history.Entry {
		return history.Entry{Owner: &history.Owner{Actor: "server", Job: "j", State: "ERROR", Message: message}}
	}

	lines := linesOf(nil, failed(""), failed(""), failed("the cancel was refused"))

	NewWithT(t).Expect(told(lines)).To(Equal([]string{
		"subject|server|job j is ERROR|1",
		"subject|server|job j is ERROR: the cancel was refused|1",
	}))
}
