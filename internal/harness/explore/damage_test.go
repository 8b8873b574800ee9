package explore

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

func driverPod() history.Entry {
	return object("Pod", "pi-driver", `{"metadata": {"labels": {"spark-role": "driver"}}}`)
}

// damageOf judges a job that went through those states, and broke each invariant in the last.
func damageOf(t *testing.T, states []string, invariants ...string) damage {
	t.Helper()

	entries := []history.Entry{driverPod()}
	for _, state := range states {
		entries = append(entries, says(state))
	}

	var found verify.Result
	for _, invariant := range invariants {
		found.Violations = append(found.Violations, verify.Violation{Invariant: invariant, At: time.Hour})
		found.Damage = append(found.Damage, verify.Damage{Invariant: invariant, Rule: "driver-runs", State: states[len(states)-1]})
	}

	d, broken := runModel(t).rootDamage(found, record(entries...))
	NewWithT(t).Expect(broken).To(BeTrue())
	return d
}

func TestEachStateInWhichAJobSticksIsDamageOfItsOwn(t *testing.T) {
	g := NewWithT(t)
	rerun, invalidating := []string{"RUNNING", "INVALIDATING", "PENDING_RERUN"}, []string{"RUNNING", "INVALIDATING"}

	stuck := damageOf(t, rerun, "no-job-stuck")
	g.Expect(stuck.headline).To(Equal("The job stays PENDING_RERUN"))
	g.Expect(damageOf(t, rerun, "status-is-true").key).To(Equal(stuck.key))
	g.Expect(damageOf(t, invalidating, "no-job-stuck").key).NotTo(Equal(stuck.key))
}

func TestAJobThatSticksWithoutADriverIsDamageOfItsOwn(t *testing.T) {
	gone := driverPod()
	gone.Object.Deleted = true
	stuck := verify.Damage{Invariant: "no-job-stuck", State: "PENDING_RERUN"}

	d := runModel(t).describe(stuck, record(driverPod(), says("PENDING_RERUN"), gone))
	NewWithT(t).Expect(d.headline).To(Equal("The job stays PENDING_RERUN with no driver"))
}

func TestAnUntrueEndExplainsOnlyASecondDriverThatCameAfterIt(t *testing.T) {
	g, h := NewWithT(t), record(says(""), says("SUBMITTED"), says("FAILED"))
	keyIfSecondDriverAt := func(at time.Duration) string {
		d, _ := runModel(t).rootDamage(verify.Result{
			Violations: []verify.Violation{{At: at}, {At: time.Hour}},
			Damage: []verify.Damage{
				{Invariant: "one-driver-per-job", Rule: "two-live"},
				{Invariant: "status-is-true", Rule: "driver-runs", State: "FAILED"},
			},
		}, h)
		return d.key
	}

	g.Expect(keyIfSecondDriverAt(h.Entries[1].At)).To(Equal("two live drivers"))
	g.Expect(keyIfSecondDriverAt(time.Minute)).To(Equal("says failed after SUBMITTED"))
}

func TestAnUntrueEndGoesByTheStateThatLedToIt(t *testing.T) {
	g := NewWithT(t)
	key := func(states ...string) string { return damageOf(t, states, "status-is-true").key }

	first := key("", "SUBMISSION_FAILED", "FAILED")
	g.Expect(key("", "SUBMISSION_FAILED")).To(Equal(first))
	g.Expect(key("", "SUSPENDED", "RESUMING", "SUBMISSION_FAILED", "FAILED")).NotTo(Equal(first))
}

func TestAWedgedDriverExplainsWhatFollowsFromIt(t *testing.T) {
	d := damageOf(t, []string{"PENDING_RERUN"}, "status-is-true", "no-job-stuck", "no-pod-wedged")
	NewWithT(t).Expect(d.headline).To(Equal("A driver never starts"))
}

func TestAWedgedDriverThatItsEndedJobLeavesIsDamageOfItsOwn(t *testing.T) {
	waiting, ended := damageOf(t, []string{"SUBMITTED"}, "no-pod-wedged"), damageOf(t, []string{"FAILED"}, "no-pod-wedged")
	NewWithT(t).Expect(ended.key).NotTo(Equal(waiting.key))
}

func TestWhatADamageTakesTellsCausesApartUnlessTheJobIsStuck(t *testing.T) {
	g, m := NewWithT(t), runModel(t)
	cause := func(p plan, d damage) string {
		return newSweep(nil).causeOf(&attempt{plan: p, outcome: outcome{damage: d}})
	}
	crash, refusal, race := m.requestPlans(CrashBefore)[0], m.refusalPlans(Refusal)[0], m.racePlans(Annotate)[0]

	untrue := damage{key: "says failed after new"}
	g.Expect(cause(refusal, untrue)).To(Equal(cause(crash, untrue)))
	g.Expect(cause(race, untrue)).NotTo(Equal(cause(crash, untrue)))
	g.Expect(cause(race, stuckIn("PENDING_RERUN", true))).To(Equal(cause(crash, stuckIn("PENDING_RERUN", true))))
}

func TestASubjectThatExitsAfterAFaultIsAViolation(t *testing.T) {
	failed := verify.Result{Verdict: verify.Violated, Violations: []verify.Violation{{Invariant: scenario.SubjectFailed}}}
	o := runModel(t).racePlans(Delete)[0].judge(operated(), failed)

	NewWithT(t).Expect(o.Verdict).To(Equal(verify.Violated))
}

func TestEndStatesAloneTellStuckStatesApart(t *testing.T) {
	g, m := NewWithT(t), runModel(t)
	damageIn := func(state string) damage {
		return m.requestPlans(Error500)[2].judge(operated(moves("", state)), verify.Result{Verdict: verify.Pass}).damage
	}

	g.Expect(damageIn("INVALIDATING")).To(Equal(stuckIn("INVALIDATING", false)))
	g.Expect(damageIn("PENDING_RERUN")).To(Equal(stuckIn("PENDING_RERUN", false)))
}

func TestAnExecutorThatLacksItsClaimIsKnownWhateverTheJobIsCalled(t *testing.T) {
	m := runModel(t)
	d := m.describe(verify.Damage{
		Invariant: "executors-can-start",
		Rule:      "source-missing",
		About:     []string{"totals-exec-7", "PersistentVolumeClaim", "totals-exec-7-pvc-0"},
	}, record())

	NewWithT(t).Expect(knownAs(m.subject, "fault: "+d.key)).To(Equal("executor-claim-lost"))
}
