package explore

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

func says(state string) history.Entry {
	app := object(spark.ApplicationKind, "pi", `{"metadata": {}, "status": {"applicationState": {"state": "`+state+`"}}}`)
	app.Object.APIVersion = spark.KubeflowDialect.APIVersion()
	return app
}

func by(actor string, e history.Entry) history.Entry {
	e.Request.Actor = actor
	return e
}

func statusWrite(fields ...history.FieldChange) history.Entry {
	e := by("operator", wrote("update", "sparkapplications", "pi"))
	e.Request.Group, e.Request.Subresource = spark.KubeflowDialect.Resource.Group, "status"
	e.Request.Change = &history.Change{Fields: fields}
	return e
}

// moves is the operator's write of a state, and its effect.
func moves(from, to string) []history.Entry {
	return []history.Entry{statusWrite(history.FieldChange{Path: spark.KubeflowDialect.StateField, From: from, To: to}), says(to)}
}

func submits(from string) []history.Entry {
	const child = "operator" + scenario.ChildSuffix
	writes := []history.Entry{by(child, wrote("create", "pods", "pi-driver")), by(child, wrote("create", "configmaps", "conf"))}
	return slices.Concat(writes, moves(from, "SUBMITTED"), moves("SUBMITTED", "RUNNING"))
}

func stepDone(number int) []history.Entry {
	return []history.Entry{{Step: &history.Step{Number: number}}}
}

// operated is a history in which the operator has started, and the application has been applied.
func operated(parts ...[]history.Entry) *history.History {
	start := []history.Entry{by("operator", wrote("watch", "sparkapplications", "")), says("")}
	h := record(slices.Concat(start, stepDone(2), slices.Concat(parts...))...)

	for _, e := range h.Entries {
		if e.Request != nil {
			e.Request.Sent = e.At
		}
	}
	return h
}

func workloadModel(t *testing.T, workload string, clean ...*history.History) *model {
	t.Helper()
	subjects, err := NewSubjects(Input{System: "kubeflow", Workloads: []string{workload}})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())

	m := learn(subjects[0], clean, nil)
	m.setTimes(0, 0)
	return m
}

func runModel(t *testing.T) *model {
	h := operated(submits(""))
	return workloadModel(t, "run", h, h)
}

// updateModel has the edit as its fifth step.
func updateModel(t *testing.T) *model {
	h := operated(submits(""), stepDone(5), moves("RUNNING", "INVALIDATING"), moves("INVALIDATING", "PENDING_RERUN"), submits("PENDING_RERUN"))
	return workloadModel(t, "update", h, h)
}

func namesOf(plans []plan) []string {
	var names []string
	for _, p := range plans {
		names = append(names, p.name)
	}
	return names
}

func planNamed(t *testing.T, m *model, name string) plan {
	t.Helper()
	plans := planAll([]*model{m}, m.subject.defaultFaults())

	NewWithT(t).Expect(namesOf(plans)).To(ContainElement(name))
	return plans[slices.Index(namesOf(plans), name)]
}

func TestAWriteGoesByWhatItChangesHoweverManyChangeNothing(t *testing.T) {
	g, noOp := NewWithT(t), []history.Entry{statusWrite()}
	m := workloadModel(t, "run", operated(noOp, submits("")), operated(noOp, noOp, noOp, submits(""), noOp))

	g.Expect(m.unstable).To(BeEmpty())
	g.Expect(namesOf(m.requestPlans(LostReply))).To(HaveExactElements(
		"run-lost-reply-create-pods-pi-driver", "run-lost-reply-create-configmaps-conf",
		"run-lost-reply-pi-to-submitted", "run-lost-reply-pi-submitted-to-running",
	))

	fault := m.requestPlans(LostReply)[3].armed[faultName]
	g.Expect(fault.Nth).To(BeZero())
	g.Expect(fault.Request.String()).To(HaveSuffix("that takes status.applicationState.state from SUBMITTED to RUNNING"))
}

func TestASituationThatWorkloadsShareIsTriedOnce(t *testing.T) {
	plans := planAll([]*model{runModel(t), updateModel(t)}, []Fault{Error500})

	NewWithT(t).Expect(namesOf(plans)).To(HaveExactElements(
		"run-error-500-create-pods-pi-driver", "run-error-500-create-configmaps-conf",
		"run-error-500-pi-to-submitted", "run-error-500-pi-submitted-to-running",
		"update-error-500-pi-running-to-invalidating", "update-error-500-pi-invalidating-to-pending-rerun",
		"update-error-500-create-pods-pi-driver-2", "update-error-500-pi-pending-rerun-to-submitted",
	))
}

func TestEveryFaultMakesValidScenariosWhoseControlArmIsTheWorkload(t *testing.T) {
	g, m := NewWithT(t), updateModel(t)

	planned := []Fault{Rerun} // It is for commands.
	for _, p := range planAll([]*model{m}, m.subject.defaultFaults()) {
		planned = append(planned, p.kind)

		s, err := p.scenario(p.firstScript())
		g.Expect(err).NotTo(HaveOccurred(), p.name)
		g.Expect(s.Summary).NotTo(ContainSubstring("%!"))

		for _, step := range s.StepsOf(scenario.ControlArm) {
			g.Expect(step.String()).NotTo(MatchRegexp("delete|sparkgap|suspend"), p.name)
		}
	}
	g.Expect(planned).To(ContainElements(m.subject.defaultFaults()))
}

func TestAControllerThatIsSlowToStartIsNotBlamedForThePlansRestart(t *testing.T) {
	g, m := NewWithT(t), updateModel(t)
	m.took[0] = 6 * time.Second // The first step starts the operator.
	sloOf := func(name string) time.Duration {
		p := planNamed(t, m, name)
		s, err := p.scenario(p.firstScript())
		g.Expect(err).NotTo(HaveOccurred())
		return time.Duration(s.SLO)
	}

	m.setTimes(time.Second, 0)
	usual := sloOf("update-error-500-pi-to-submitted")
	g.Expect(sloOf("update-crash-before-pi-to-submitted")).To(Equal(usual + 13*time.Second))
	g.Expect(sloOf("update-edit-while-down-pi-submitted-to-running")).To(Equal(usual + 13*time.Second))
	g.Expect(sloOf("update-outage-pi-submitted-to-running")).To(Equal(usual + 13*time.Second))
	g.Expect(sloOf("update-late-child-create-pods-pi-driver")).To(BeNumerically(">", usual+13*time.Second))

	m = learn(m.subject, m.clean, nil)
	m.setTimes(time.Second, 4*time.Second)
	g.Expect(sloOf("update-crash-before-pi-to-submitted")).To(Equal(4*time.Second), "the user's own SLO holds as it is")
}

func TestThePlansStepsComeInOrder(t *testing.T) {
	m := updateModel(t)

	for name, steps := range map[string]string{
		"update-edit-pi-to-submitted":                    `firing of the-fault patch .* quiet release the-fault`,
		"update-recreate-create-pods-pi-driver":          `firing of the-fault delete .* apply .* release the-fault`,
		"update-edit-while-down-pi-submitted-to-running": `firing of the-fault patch .* quiet start operator`,
		"update-refusal-pi-running-to-invalidating":      `firing of the-fault await 1s of quiet.* release the-fault start operator`,
		"update-taint-create-pods-pi-driver":             `firing of the-fault inject the-next-fault release the-fault`,
		"update-late-child-create-pods-pi-driver":        `inject the-next-fault start operator await 1s of quiet release the-fault`,
		"update-outage-pi-submitted-to-running":          `inject the-next-fault start operator .* release the-next-fault start .* watch .* start operator`,
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(fmt.Sprint(planNamed(t, m, name).allSteps())).To(MatchRegexp(steps))
		})
	}
}

func TestAnOutageChangesReadinessOnlyIfThatNeedsTheAPIServer(t *testing.T) {
	g := NewWithT(t)
	ready := history.Entry{Process: &history.Process{Actor: "operator", State: history.Ready}}
	actorIfReadyAt := func(index int) scenario.Actor {
		h := record(slices.Insert(operated(submits("")).Entries, index, ready)...)
		return planNamed(t, workloadModel(t, "run", h, h), "run-outage-pi-submitted-to-running").actors()["operator"]
	}

	g.Expect(actorIfReadyAt(0).Ready).To(BeNil(), "before its watch")
	g.Expect(actorIfReadyAt(1).Ready).NotTo(BeNil(), "after its watch")
}

func TestAFrozenWatchThawsEvenIfTheControllerNeverRests(t *testing.T) {
	steps := planNamed(t, runModel(t), "run-frozen-watch-pi-to-submitted").steps
	release := slices.IndexFunc(steps, func(s scenario.Step) bool { return s.Release == faultName })

	NewWithT(t).Expect(steps[release-1].AtMost).NotTo(BeZero())
}

func TestTheSecondOfAPairGoesAtWritesThatOnlyTheRecoveryMakes(t *testing.T) {
	g, m := NewWithT(t), runModel(t)
	first := planNamed(t, m, "run-crash-before-pi-to-submitted")

	fired := []history.Entry{{Fault: &history.Fault{Name: faultName, State: history.Fired}}}
	h := operated(fired, moves("", "SUBMISSION_FAILED"), moves("SUBMITTED", "RUNNING"))
	pairs := first.pairs(h, first.allSteps(), []Fault{Error500, Edit})

	g.Expect(pairs).To(HaveLen(1))
	g.Expect(pairs[0].when()).To(Equal(
		"the operator dies before the write to SUBMITTED, and then the write to SUBMISSION_FAILED gets a 500"))
	g.Expect(pairs[0].pairs(h, nil, []Fault{Error500})).To(BeEmpty())

	s, err := pairs[0].scenario(pairs[0].firstScript())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(s.FaultsOf(scenario.FaultArm)).To(ConsistOf(faultName, nextFaultName))
}

func TestAReplayLeavesOutWhatTheWorkloadDidAfterTheDamage(t *testing.T) {
	g := NewWithT(t)
	p := planNamed(t, updateModel(t), "update-crash-before-create-configmaps-conf")

	early := outcome{damage: damage{at: time.Hour}}
	scripts := p.replays(early, operated())
	g.Expect(scripts).To(HaveLen(2))
	g.Expect(fmt.Sprint(scripts[0].steps)).NotTo(ContainSubstring("patch"))
	g.Expect(fmt.Sprint(scripts[1].steps)).To(ContainSubstring("patch"))

	byEndState := outcome{end: scenario.Conditions{{Kind: "Pod"}}}
	g.Expect(p.replays(byEndState, operated())).To(HaveLen(1))
}
