package e2e_test

import (
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

// withoutRemedy gives the scenario in which each arm that clears the fault arm's violation has only what the fault
// arm has. It returns nil if there is no such arm, or if the scenario takes minutes or needs Java.
func withoutRemedy(name string) *scenario.Scenario {
	s, err := scenario.Load(name)
	Expect(err).NotTo(HaveOccurred())
	fault, arms := s.Arms[scenario.FaultArm], map[string]scenario.Arm{}
	for armName, arm := range s.Arms {
		if len(fault.Violates) > 0 && len(arm.Violates) == 0 && armName != scenario.ControlArm {
			arms[armName] = scenario.Arm{Use: fault.Use, End: arm.End}
		}
	}
	if len(arms) == 0 || s.LongestSLO() > time.Minute || s.RunsJobs() {
		return nil
	}
	s.Arms, s.Timeout = arms, scenario.Duration(50*time.Second)
	return s
}

// One cluster serves all of these, since most of their time is spent waiting.
var _ = Describe("Sabotage", longPatient, Ordered, ContinueOnFailure, func() {
	var all outcome
	var switchedOff []*scenario.Scenario
	actor := func(name, fields string) string {
		return write(GinkgoT(), "{formatVersion: 1, name: "+name+", slo: 5s, timeout: 10s, actors: {a: "+fields+
			"}, steps: [{start: a}, {await: {kind: Pod}}], arms: {only: {use: [a]}}}")
	}
	BeforeAll(func() {
		t := GinkgoT()
		const guard = "\n    builtin: guard\n    args: [--enable, reaper, --grace, 1m]"
		files := []string{
			variant(t, "crash-after-pod", "dry-reaper", "--grace, 500ms", "--grace, 500ms, --apply=false"),
			variant(t, "slow-configmap", "bad-reaper", guard, " "+badRemedy("reap-all-pending"), "  - await: {kind: Pod, age: 2s}\n    with: delay\n", "",
				"  - await: {kind: Event, cel: self.reason == 'FailedMount'}\n    with: delay\n", "", "reaper], end: *done", "reaper]"),
			variant(t, "adopt-foreign-pod", "bad-adopter", "{builtin: guard, args: [--enable, adopter, --adopt-after, 1s]}", badRemedy("adopt-by-name"),
				"adopter]\n    end: *refused", "adopter]\n    end: {kind: SparkApplication, cel: self.status.applicationState.state == 'COMPLETED'}"),
			actor("exits-early", `{command: [sh, -c, "echo last words; exit 7"], ready: {verb: watch}}`),
			actor("never-ready", `{command: [sh, -c, "echo still loading; exec tail -f /dev/null"], ready: {verb: watch}}`),
			actor("not-executable", `{command: [./scenario.yaml]}`),
		}
		for _, name := range scenario.Names() {
			if s := withoutRemedy(name); s != nil {
				text, err := yaml.Marshal(s)
				Expect(err).NotTo(HaveOccurred())
				files, switchedOff = append(files, write(t, string(text))), append(switchedOff, s)
			}
		}
		all = run(t, append(files, patientSLO)...)
	})

	It("fails the remedy arm when the reaper only watches", func() {
		Expect(all).To(exitWith(1))
		Expect(all.arm(GinkgoT(), "dry-reaper", "remedy")).To(And(HaveField("OK", false), violating("no-pod-wedged")))
	})

	It("fails every remedy arm without its remedy", func() {
		Expect(len(switchedOff)).To(BeNumerically(">", 10))
		for _, s := range switchedOff {
			for arm := range s.Arms {
				Expect(all.arm(GinkgoT(), s.Name, arm)).To(And(HaveField("OK", false), HaveField("Verdict", BeEquivalentTo("violation"))), s.Name)
			}
		}
	})

	It("catches a reaper that deletes every Pending pod", func() {
		Expect(all.arm(GinkgoT(), "bad-reaper", "remedy")).To(violating("healthy-untouched"))
	})

	It("catches an adopter that ignores UIDs", func() {
		Expect(all.arm(GinkgoT(), "bad-adopter", "adopter")).To(violating("status-is-true"))
	})

	DescribeTable("is inconclusive about an actor that does not work", func(name string, reason ...string) {
		arm := all.arm(GinkgoT(), name, "only")
		Expect(arm.Verdict).To(BeEquivalentTo("inconclusive"))
		for _, text := range reason {
			Expect(arm.Reason).To(ContainSubstring(text))
		}
	},
		Entry("it exits early", "exits-early", "exited early", "exit status 7", "    last words"),
		Entry("it never becomes ready", "never-ready", "never became ready", "    still loading"),
		Entry("it is not executable", "not-executable", "cannot be started", "permission denied"),
	)
})

var _ = Describe("A fault that matches nothing", func() {
	It("exits with 3, lists the requests that were seen, and keeps the earlier run", func() {
		t := GinkgoT()
		earlier := filepath.Join(t.TempDir(), "miss")
		Expect(os.Mkdir(earlier, 0o755)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(earlier, "result.json"), []byte("earlier"), 0o600)).To(Succeed())
		file := variant(t, "crash-after-pod", "miss", "verb: write", "verb: write, resource: widgets")
		Expect(sparkgap(t, "run", file, "--out", filepath.Dir(earlier), patientSLO)).To(
			exitWith(3, "never fired", "submitter: create pods", "submitter: apply configmaps"))
		Expect(os.ReadFile(filepath.Join(earlier+".1", "result.json"))).To(BeEquivalentTo("earlier"))
	})
})
