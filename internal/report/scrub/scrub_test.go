package scrub

import (
	"encoding/json"
	"io/fs"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/scenarios/workloads"
)

// The tests of package report plant secrets in every file of a run. This one is about what must stay.
func TestRedactingAScenarioChangesNothingButItsSecrets(t *testing.T) {
	sensitive := regexp.MustCompile(`(?i)secret|password|token|/home/`)
	for _, name := range scenario.Names() {
		g := NewWithT(t)
		original, err := scenario.Load(name)
		g.Expect(err).NotTo(HaveOccurred())
		if sensitive.Match(original.Source) {
			continue
		}
		planted, err := scenario.Parse(name, append([]byte("# password=hunter22\n"), original.Source...))
		g.Expect(err).NotTo(HaveOccurred())

		public, err := New(&rundir.Run{Scenario: planted})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(string(public.Scenario().Source)).To(HavePrefix("# password=REDACTED\n"))
		g.Expect(public.Scenario().ArmNames()).To(Equal(original.ArmNames()))
		want, err := json.Marshal(original)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(json.Marshal(public.Scenario())).To(MatchJSON(want), name)
	}
}

// A finding is made from a workload, and its bundle must replay.
func TestAWorkloadLosesNothing(t *testing.T) {
	g := NewWithT(t)
	names, err := fs.Glob(workloads.Files, "*/*.yaml")
	g.Expect(names, err).NotTo(BeEmpty())

	for _, name := range names {
		source, err := fs.ReadFile(workloads.Files, name)
		g.Expect(err).NotTo(HaveOccurred())
		workload, err := scenario.Parse(name, source)
		g.Expect(err).NotTo(HaveOccurred())

		public, err := New(&rundir.Run{Scenario: workload})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(string(public.Scenario().Source)).To(Equal(string(source)), name)
	}
}
