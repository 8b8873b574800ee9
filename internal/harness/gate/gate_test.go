package gate

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
)

// result makes a run of a scenario from its arms' outcomes: pass, inconclusive, skipped, or the violated invariants.
func result(t *testing.T, name, control, fault string) *rundir.Run {
	t.Helper()
	s, err := scenario.Load(name)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())

	arm := func(name, outcome string) rundir.Arm {
		switch verdict := verify.Verdict(outcome); verdict {
		case verify.Pass, verify.Inconclusive, rundir.Skipped:
			return rundir.Arm{Name: name, Verdict: verdict, OK: verdict == verify.Pass}
		}
		broken := rundir.Arm{Name: name, Verdict: verify.Violated}
		for invariant := range strings.FieldsSeq(outcome) {
			broken.Violations = append(broken.Violations, verify.Violation{Invariant: invariant})
		}
		return broken
	}
	arms := []rundir.Arm{arm(scenario.ControlArm, control), arm(scenario.FaultArm, fault)}
	return &rundir.Run{Scenario: s, Result: rundir.Result{Scenario: name, Arms: arms}}
}

func TestWhatTheGateMakesOfAResult(t *testing.T) {
	const name = "crash-after-pod"
	wedges, passes := &Failures{Fault: []string{"no-pod-wedged"}}, &Failures{}

	for title, test := range map[string]struct {
		before         *Failures
		control, fault string
		mustFix        bool
		change         Change
		code           int
	}{
		"an open bug":                 {wedges, "pass", "no-pod-wedged", false, StillOpen, 0},
		"an open bug that must go":    {wedges, "pass", "no-pod-wedged", true, StillOpen, 1},
		"a fix":                       {wedges, "pass", "pass", true, Fixed, 0},
		"no change":                   {passes, "pass", "pass", false, StillPasses, 0},
		"a regression":                {passes, "pass", "no-pod-wedged", false, NewlyBroken, 1},
		"one bug for another":         {wedges, "pass", "nothing-leaked", false, NewlyBroken, 1},
		"a crash":                     {wedges, "pass", "subject-failed", false, NewlyBroken, 1},
		"a fix that breaks all":       {wedges, "end-state", "pass", false, NewlyBroken, 1},
		"a fault that no longer hits": {wedges, "pass", "inconclusive", false, Inconclusive, 3},
		"a failure beside doubt":      {wedges, "end-state", "inconclusive", false, NewlyBroken, 1},
		"nothing but a skip":          {wedges, "pass", "skipped", false, Skipped, 3},
		"unlisted, with its own bug":  {nil, "pass", "end-state no-pod-wedged", false, StillOpen, 0},
		"unlisted, with another bug":  {nil, "pass", "nothing-leaked", false, NewlyBroken, 1},
	} {
		t.Run(title, func(t *testing.T) {
			g := NewWithT(t)
			baseline := NewBaseline("spark")
			if test.before != nil {
				baseline.Scenarios[name] = *test.before
			}
			var mustFix []string
			if test.mustFix {
				mustFix = []string{name}
			}

			c, err := Compare(baseline, []*rundir.Run{result(t, name, test.control, test.fault)}, mustFix)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(c.Rows).To(HaveExactElements(HaveField("Change", test.change)))
			g.Expect(c.ExitCode()).To(Equal(test.code))
		})
	}
}

func TestABaselineKeepsWhatDidNotRunAndRefusesDoubt(t *testing.T) {
	g := NewWithT(t)
	old := NewBaseline("spark")
	old.Scenarios["real-job"] = Failures{Fault: []string{"answer-is-right"}}
	accept := func(runs ...*rundir.Run) (*Baseline, error) {
		c, err := Compare(old, runs, nil)
		g.Expect(err).NotTo(HaveOccurred())
		return old.With(c)
	}

	written, err := accept(result(t, "real-job", "skipped", "skipped"), result(t, "crash-after-pod", "pass", "no-pod-wedged"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(written.Scenarios).To(Equal(map[string]Failures{
		"real-job": {Fault: []string{"answer-is-right"}}, "crash-after-pod": {Fault: []string{"no-pod-wedged"}},
	}))

	var text bytes.Buffer
	g.Expect(written.Write(&text)).To(Succeed())
	savedOnWindows := "\ufeff" + strings.ReplaceAll(text.String(), "\n", "\r\n")
	g.Expect(read(t, savedOnWindows)).To(Equal(written))

	_, err = accept(result(t, "crash-after-pod", "pass", "inconclusive"))
	g.Expect(err).To(MatchError(ContainSubstring("no baseline was written")))
}

func read(t *testing.T, text string) (*Baseline, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "baseline.json")
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return ReadBaseline(path, "spark")
}

func TestABadBaselineIsRefusedWithItsCause(t *testing.T) {
	for text, cause := range map[string]string{
		`<<<<<<< HEAD`:                                           "is damaged",
		`{"formatVersion": 1, "arms": []}`:                       "is not a baseline",
		`{"formatVersion": 2, "scenarios": []}`:                  "upgrade sparkgap",
		`{"formatVersion": 1, "system": "toy", "scenarios": {}}`: `the baseline of "toy"`,
		strings.Repeat(" ", maxBaselineSize+1):                   "cannot read the baseline",
	} {
		_, err := read(t, text)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(cause)))
	}
}

func TestEachGateRunsOnlyWhatCanJudgeItsSystem(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Systems()).To(ConsistOf("spark", "kubeflow", "apache", "kyuubi"))

	g.Expect(Scenarios("kubeflow")).To(And(
		ContainElements("lost-status-write", "adopt-half-submitted"),
		Not(ContainElement(BeElementOf("webhook-skipped", "crash-after-pod")))))
	g.Expect(Scenarios("spark")).To(And(
		ContainElements("crash-after-pod", "executor-claim-lost"),
		Not(ContainElement(BeElementOf("configmap-first-crash", "slow-but-healthy", "lost-status-write")))))
}
