package explore

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

func TestEachSystemHasItsWorkloads(t *testing.T) {
	g := NewWithT(t)

	names := map[string][]string{}
	for _, system := range Systems() {
		g.Expect(scenario.Names()).NotTo(ContainElement(system), "the system would hide the scenario")

		subjects, err := NewSubjects(Input{System: system})
		g.Expect(err).NotTo(HaveOccurred())

		for _, s := range subjects {
			g.Expect(scenario.Systems(s.Scenario())).To(ContainElement(system))
			names[system] = append(names[system], s.workloadName)
		}
	}

	g.Expect(names).To(Equal(map[string][]string{
		"kubeflow": {"run", "retry", "update", "suspend", "delete", "schedule"},
		"apache":   {"run", "retry", "update", "delete"},
		"kyuubi":   {"batch", "cancel", "restart"},
	}))
}

func TestKnownCausesNameScenariosOfTheCatalogue(t *testing.T) {
	g := NewWithT(t)
	known, err := knownCauses()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(known).To(HaveEach(And(
		HaveField("Scenario", BeElementOf(scenario.Names())),
		HaveField("System", BeElementOf(append(Systems(), ""))),
	)))

	const cause = "fault: says failed after new"
	g.Expect(knownAs(runModel(t).subject, cause)).To(Equal("lost-status-write"))
	g.Expect(knownAs(subjectOf(t, Input{Command: []string{"true"}}), cause)).To(BeEmpty())
}
