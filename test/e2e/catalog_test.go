package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

var _ = Describe("The catalogue on the local cluster", longest, Ordered, ContinueOnFailure, func() {
	var all outcome
	BeforeAll(func() { all = run(GinkgoT(), "--all") })

	for _, name := range scenario.Names() {
		It("gives the expected verdicts for "+name, func() {
			result := all.saved(GinkgoT(), name).Result
			if name == "chaos-mesh-driver-kill" {
				Expect(result.OK).To(BeFalse(), "a skip is not a pass")
				Expect(result.Arms).To(HaveEach(And(HaveField("Verdict", BeEquivalentTo("skipped")), HaveField("Reason", ContainSubstring("not installed")))))
				return
			}
			if all.saved(GinkgoT(), name).Scenario.RunsJobs() {
				Expect(result.Arms).To(HaveEach(And(
					HaveField("Verdict", BeEquivalentTo("skipped")), HaveField("Reason", ContainSubstring("needs Java")))))
				return
			}
			Expect(result.OK).To(BeTrue(), func() string {
				return sparkgap(GinkgoT(), "report", filepath.Join(all.out, name), "--format", "text").Output
			})
		})
	}

	for _, name := range scenario.Names() {
		It("is diagnosed as it was judged, for "+name, func() {
			if unseen := expectDiagnosisToAgree(GinkgoT(), all.saved(GinkgoT(), name)); len(unseen) > 0 {
				AddReportEntry("arms that leave nothing in the cluster to see", unseen)
			}
		})
	}

	It("exits with 0 and warns of nothing", func() {
		Expect(all).To(exitWith(0))
		Expect(all.Output).NotTo(ContainSubstring("warning"))
	})

	It("writes result.json as the contract has it", func() {
		var result struct {
			FormatVersion int    `json:"formatVersion"`
			Scenario      string `json:"scenario"`
			OK            bool   `json:"ok"`
			Arms          []struct {
				Name, Verdict string
				FaultFired    bool
				Runs, Hits    int
				Violations    []struct{ Invariant, Message string }
			}
		}
		data, err := os.ReadFile(filepath.Join(all.out, "crash-after-pod", "result.json"))
		Expect(err).NotTo(HaveOccurred())
		Expect(json.Unmarshal(data, &result)).To(Succeed())
		Expect(result).To(And(HaveField("FormatVersion", 1), HaveField("Scenario", "crash-after-pod"), HaveField("OK", true)))
		Expect(result.Arms).To(HaveExactElements(
			And(HaveField("Name", "control"), HaveField("Verdict", "pass"), HaveField("FaultFired", false), HaveField("Hits", 0)),
			And(HaveField("Name", "fault"), HaveField("Verdict", "violation"), HaveField("FaultFired", true), HaveField("Runs", 1), HaveField("Hits", 1),
				violating("no-pod-wedged")),
			And(HaveField("Name", "remedy"), HaveField("Verdict", "pass"), HaveField("FaultFired", true), HaveField("Hits", 0)),
		))
	})

	It("names the stand-ins in a report, and the hash of the real operator", func() {
		Expect(os.ReadFile(filepath.Join(all.out, "crash-after-pod", "report.md"))).To(And(
			ContainSubstring("FailedMount"), ContainSubstring("hollow"), ContainSubstring("fakesubmit")))
		Expect(all.saved(GinkgoT(), "lost-status-write").Result.Environment.Parts).To(ContainElement(And(
			HaveField("Name", "Kubeflow operator"), HaveField("StandIn", false), HaveField("SHA256", HaveLen(64)))))
	})

	It("judges a saved run again, with no cluster", func() {
		dir := filepath.Join(all.out, "crash-after-pod")
		Expect(sparkgap(GinkgoT(), "verify", all.out)).To(exitWith(0))
		Expect(sparkgap(GinkgoT(), "verify", dir, "--slo", "500ms")).To(exitWith(1, "cleared only after"))
		Expect(sparkgap(GinkgoT(), "verify", dir, "--slo", "1h")).To(exitWith(3, "too short"))
	})
})
