package verify

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/verify/history"
)

func expectInconclusive(g Gomega, r Result, reason string) {
	g.ExpectWithOffset(1, r).To(And(HaveField("Verdict", Inconclusive), HaveField("Reason", ContainSubstring(reason))))
}

func stall(from, until float64) history.Entry {
	return history.Entry{At: seconds(until), Gap: &history.Gap{Since: seconds(from)}}
}

func TestTheSLODoesNotRunInAGap(t *testing.T) {
	g := NewWithT(t)
	clearedAt := func(at float64) Result {
		return Judge(until(30, entries{pod(1, "d", pending), stall(2, 3), gone(pod(at, "d", pending))}), fiveSeconds)
	}

	g.Expect(clearedAt(6).Verdict).To(Equal(Pass))
	expectInconclusive(g, clearedAt(7), "a gap of 1s at 2s, in which the harness stood still, and no-pod-wedged met its SLO of 5s only if")
	g.Expect(clearedAt(7.5).Violations).To(ConsistOf(HaveField("At", 7*time.Second)))

	// Of these, one is over before the pod, two overlap, and one begins only within the time that the others add.
	gaps := entries{stall(0, 0.5), pod(1, "d", pending), stall(2, 3), stall(2.5, 3.5), stall(7, 7.5)}
	g.Expect(Judge(until(7.75, gaps), fiveSeconds).Open).To(Equal(8 * time.Second))
}

func TestALongGapSpoilsAHistory(t *testing.T) {
	g := NewWithT(t)

	for slo, limit := range map[time.Duration]float64{time.Second: 1, 8 * time.Second: 2, time.Minute: 5} {
		withGap := func(length float64) Result {
			gap := stall(100, 100+length)
			gap.Gap.Resource = "pods"
			return Judge(until(200, entries{pod(1, "d", pending), gap}), Options{SLO: slo})
		}

		expectInconclusive(g, withGap(limit), "a gap of "+seconds(limit).String()+" at 1m40s, in which the watch of pods was down")
		g.Expect(withGap(limit - 0.01).Verdict).To(Equal(Violated))
	}
}

func TestAClockAgreesWithCountingTicks(t *testing.T) {
	g, random := NewWithT(t), rand.New(rand.NewPCG(1, 2))
	upTo := func(n int) time.Duration { return time.Duration(random.IntN(n)) }

	for range 2000 {
		pauses := make([]span, random.IntN(6))
		for i := range pauses {
			from := upTo(40)
			pauses[i] = span{from, from + 1 + upTo(8)}
		}
		from, slo := upTo(40), upTo(20)

		want := from
		for left := slo; left > 0; want++ {
			if !slices.ContainsFunc(pauses, func(p span) bool { return p.from <= want && want < p.until }) {
				left--
			}
		}

		g.Expect(newClock(pauses).after(from, slo)).To(Equal(want), "%d after %d with %v", slo, from, pauses)
	}
}

func TestAFaultThatMissed(t *testing.T) {
	g := NewWithT(t)
	judge := func(list ...history.Entry) Result {
		return Judge(until(30, list), Options{SLO: 5 * time.Second, Faults: []string{"crash"}})
	}
	armed, fired, missed := fault(0, history.Armed, ""), fault(1, history.Fired, "s"), fault(2, history.Missed, "s")
	missed.Fault.Reason = "s had exited"

	expectInconclusive(g, judge(missed), "the fault crash did not take hold: s had exited")
	expectInconclusive(g, judge(armed, missed), "s had exited")
	expectInconclusive(g, judge(fired, missed), "s had exited")
	g.Expect(judge(armed, fired, missed).Verdict).To(Equal(Pass), "a sticky fault needs to fire once")
}

func TestARemedyThatActsBeforeTheFault(t *testing.T) {
	g := NewWithT(t)
	judge := func(write history.Entry, target string) Result {
		list := entries{reaper, pod(1, "d", pending), write, fault(3, history.Fired, target), gone(pod(4, "d", pending))}
		return Judge(until(30, list), fiveSeconds)
	}
	early := request(2, "reaper", "delete", "d", 200)

	expectInconclusive(g, judge(early, "s"), `remedy reaper sent "delete pods d" 1s before the fault crash fired`)
	expectInconclusive(g, judge(toApplication(2, "reaper", "patch"), "s"), "patch sparkapplications app")
	g.Expect(judge(early, "reaper").Verdict).To(Equal(Pass), "the fault is on the remedy")

	lease := request(2, "reaper", "update", "d", 200)
	lease.Request.Resource = "leases"
	for name, write := range map[string]history.Entry{
		"in time":     request(3, "reaper", "delete", "d", 200),
		"refused":     request(2, "reaper", "delete", "d", 409),
		"a subject's": request(2, "s", "delete", "d", 200),
		"a lease":     lease,
	} {
		g.Expect(judge(write, "s").Verdict).To(Equal(Pass), name)
	}
}

func TestAHistoryThatLacksRecords(t *testing.T) {
	g := NewWithT(t)
	create := func(namespace, name string) history.Entry {
		e := request(1, "s", "create", name, 201)
		e.Request.Namespace = namespace
		return e
	}
	judge := func(h *history.History) Result {
		h.Namespace = "arm"
		return Judge(h, fiveSeconds)
	}
	step := history.Entry{Step: &history.Step{Number: 1}}
	other := changed(1, "v1", "Secret", "other", "namespace: arm", "")

	expectInconclusive(g, judge(until(30, entries{step, create("arm", "d")})), "s created pod d at 1s, and there is no record")
	expectInconclusive(g, judge(until(30, entries{other, create("arm", "d")})), "lacks records")

	for name, h := range map[string]*history.History{
		"recorded":          until(30, entries{step, create("arm", "d"), pod(1, "d", running)}),
		"a generated name":  until(30, entries{step, create("arm", "d-*"), pod(1, "d-x7", running, "generateName: d-")}),
		"another namespace": until(30, entries{step, create("elsewhere", "d")}),
		"requests alone":    until(30, entries{create("arm", "d")}),
		"still recording":   {Entries: entries{step, create("arm", "d")}},
	} {
		g.Expect(judge(h).Verdict).To(Equal(Pass), name)
	}
}

func TestAFaultThatNeverFiredIsToldWhatTheWritesDid(t *testing.T) {
	write := toApplication(1, "op", "update")
	write.Request.Change = &history.Change{Fields: []history.FieldChange{
		{Path: "status.applicationState.state", From: "SUSPENDED", To: "SUBMITTED"},
	}}

	result := Judge(until(10, entries{write}), Options{SLO: 5 * time.Second, Faults: []string{"crash"}})

	expectInconclusive(NewWithT(t), result,
		`op: update sparkapplications app, which took status.applicationState.state from "SUSPENDED" to "SUBMITTED"`)
}
