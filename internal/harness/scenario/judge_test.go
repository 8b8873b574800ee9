package scenario

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

func pod(at time.Duration, phase string, deleted bool) history.Entry {
	status := fmt.Sprintf(`{"phase": %q}`, phase)
	if phase != "Pending" {
		status = fmt.Sprintf(`{"phase": %q, "containerStatuses": [{"state": {"running": {}}}]}`, phase)
	}
	return history.Entry{At: at * time.Second, Object: &history.Object{Kind: "Pod", Name: "d", UID: "1", Deleted: deleted,
		Body: []byte(`{"metadata": {"name": "d", "uid": "1", "labels": {"spark-role": "driver"}}, "status": ` + status + `}`)}}
}

func TestConditions(t *testing.T) {
	h := &history.History{Entries: []history.Entry{pod(1, "Pending", false), pod(2, "Running", false), pod(5, "Running", true)}}
	none := 0
	for _, test := range []struct {
		condition Condition
		since     time.Duration
		want      bool
	}{
		{Condition{Kind: "Pod", CEL: "self.status.phase == 'Pending'"}, 0, true},
		{Condition{Kind: "Pod", CEL: "self.status.phase == 'Pending'"}, 3, false},
		{Condition{Kind: "Pod", CEL: "self.absent.field == 1"}, 0, false},
		{Condition{Kind: "Pod", Name: "e*"}, 0, false},
		{Condition{Kind: "Pod", Age: Duration(4 * time.Second)}, 0, true},
		{Condition{Kind: "Pod", Age: Duration(5 * time.Second)}, 0, false},
		{Condition{Kind: "Pod", Gone: true}, 0, true},
		{Condition{Kind: "Secret", Gone: true}, 0, false},
		{Condition{Kind: "Secret", Count: &none}, 0, true},
	} {
		NewWithT(t).Expect(test.condition.Track().Reached(h, test.since*time.Second, 9*time.Second)).To(Equal(test.want), test.condition.String())
	}
}

func TestJudge(t *testing.T) {
	g := NewWithT(t)
	s := mustParse(t, small)
	fired := history.Entry{Fault: &history.Fault{Name: "crash", State: history.Fired}}
	end := history.Entry{At: 9 * time.Second, End: &history.End{}}
	judge := func(s *Scenario, arm string, entries ...history.Entry) Judgement {
		return s.Judge(arm, &history.History{Entries: entries})
	}
	is := func(verdict verify.Verdict, ok bool) OmegaMatcher {
		return And(HaveField("Verdict", verdict), HaveField("OK", ok))
	}
	g.Expect(judge(s, "control", pod(1, "Succeeded", false), end)).To(is(verify.Pass, true))
	g.Expect(judge(s, "control", pod(1, "Running", false), end)).To(is(verify.Violated, false), "the end state is missing")
	g.Expect(judge(s, "control", pod(1, "Succeeded", false))).To(is(verify.Inconclusive, false), "cut short")
	g.Expect(judge(s, "fault", fired, pod(1, "Pending", false), end)).To(is(verify.Violated, true))
	g.Expect(judge(s, "fault", fired, pod(1, "Succeeded", false), end)).To(is(verify.Pass, false))
	g.Expect(judge(s, "fault", pod(1, "Pending", false), end)).To(is(verify.Inconclusive, false), "never fired")
	g.Expect(judge(s.WithSLO(time.Minute), "fault", fired, pod(1, "Pending", false), end)).To(is(verify.Inconclusive, false))

	fixed, err := s.Fixed()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(fixed.ArmNames()).To(ConsistOf("control", "fault"))
	g.Expect(judge(fixed, "fault", fired, pod(1, "Succeeded", false), end)).To(is(verify.Pass, true))
	g.Expect(judge(fixed, "fault", fired, pod(1, "Pending", false), end)).To(is(verify.Violated, false))
}

func TestAnOpenDeadlineBesideTheExpectedViolationIsExplained(t *testing.T) {
	s := mustParse(t, small+"expect: {done: {kind: Secret}}\nslos: {done: 1m}\n")
	j := s.Judge("fault", &history.History{Entries: []history.Entry{
		{Fault: &history.Fault{Name: "crash", State: history.Fired}}, pod(1, "Pending", false), {At: 9 * time.Second, End: &history.End{}},
	}})
	NewWithT(t).Expect(j).To(And(HaveField("Verdict", verify.Inconclusive), HaveField("Reason", ContainSubstring("too short"))))
}

func TestOnlyVersionTwoIsHeldToTheWholeLife(t *testing.T) {
	g := NewWithT(t)
	neverSubmitted := &history.History{Entries: []history.Entry{
		{Owner: &history.Owner{Actor: "s", Job: "batch", State: "PENDING", Phase: history.Waiting}},
		pod(1, "Succeeded", false),
		{At: 9 * time.Second, End: &history.End{}},
	}}
	inVersionTwo := strings.NewReplacer("formatVersion: 1", "formatVersion: 2").Replace

	g.Expect(mustParse(t, small).Judge("control", neverSubmitted).Verdict).To(Equal(verify.Pass))
	g.Expect(Violated(mustParse(t, inVersionTwo(small)).Judge("control", neverSubmitted).Violations)).To(ConsistOf("no-job-stuck"))

	expectsIt := strings.Replace(small, "no-pod-wedged", "no-job-stuck", 1)
	g.Expect(Parse("s.yaml", []byte(expectsIt))).Error().To(MatchError(ContainSubstring("write formatVersion: 2")))

	// A file of version 1 was free to give that name to an invariant of its own.
	definesIt := expectsIt + "expect: {no-job-stuck: {kind: Secret}}\n"
	g.Expect(Parse("s.yaml", []byte(definesIt))).Error().NotTo(HaveOccurred())
	g.Expect(Parse("s.yaml", []byte(inVersionTwo(definesIt)))).Error().To(HaveOccurred())
}

func TestADriverThatMayOnlyBeLateDecidesNoArm(t *testing.T) {
	s := mustParse(t, small)
	s.Arms["remedy"] = Arm{Use: s.Arms["fault"].Use}

	const (
		unscheduled  = `"spec": {}`
		unreported   = `"spec": {"nodeName": "n"}`
		creating     = `"status": {"containerStatuses": [{"state": {"waiting": {"reason": "ContainerCreating"}}}]}`
		lacksAVolume = `"spec": {"volumes": [{"configMap": {"name": "conf"}}]}`
	)
	for _, test := range []struct {
		arm, driver string
		decided     bool
	}{
		{"remedy", unscheduled, false},
		{"remedy", unreported, false},
		{"remedy", creating, false},
		{"control", lacksAVolume, false},
		{"remedy", lacksAVolume, true},
	} {
		g := NewWithT(t)
		driver := pod(1, "Pending", false)
		driver.Object.Body = []byte(`{"metadata": {"name": "d", "uid": "1", "labels": {"spark-role": "driver"}}, ` + test.driver + `}`)
		fired := history.Entry{Fault: &history.Fault{Name: "crash", State: history.Fired}}

		soFar := verify.Judge(&history.History{Entries: []history.Entry{fired, driver, {At: time.Minute}}}, s.Options(test.arm))

		g.Expect(soFar.Verdict).To(Equal(verify.Violated))
		g.Expect(s.Decided(test.arm, soFar)).To(Equal(test.decided), "%+v", test)
	}
}
