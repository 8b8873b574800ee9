// Package e2e_test runs the sparkgap program as its users do, on real clusters.
package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/testenv"
	"github.com/sparkgap/sparkgap/verify/history"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && badRemedies[os.Args[1]] != nil {
		fmt.Println(runBadRemedy(os.Args[1], os.Args[2]))
		os.Exit(1)
	}
	log.SetLogger(logr.Discard()) // Chaos Mesh's validation logs through controller-runtime.
	SetDefaultEventuallyTimeout(3 * time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	testenv.Main(m)
}

func TestE2E(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "sparkgap")
}

// patientSLO is for runs whose speed is not under test. It is the shortest SLO with which an arm survives the longest
// stall of the harness that any does. With the 5s of crash-after-pod, a stall of little over a second spoils it.
const patientSLO = "--slo=20s"

// The longest specs go first, so that they do not end the suite alone. The catalogue needs all the CPUs at its start, so
// those that start beside it have a patient SLO.
const (
	longest     = SpecPriority(3)
	longPatient = SpecPriority(2)
	long        = SpecPriority(1)
)

// T is what testing.T and GinkgoT have in common.
type T interface {
	testenv.T
	Fatalf(format string, args ...any)
	TempDir() string
}

// outcome is what a command left.
type outcome struct {
	Code   int
	Output string
	out    string
}

func (o outcome) GomegaString() string {
	return fmt.Sprintf("exit code %d after:\n%s", o.Code, o.Output)
}

func sparkgap(t T, args ...string) outcome {
	t.Helper()
	return finish(t, exec.Command(testenv.Binary(t), args...))
}

func finish(t T, cmd *exec.Cmd) outcome {
	t.Helper()
	cmd.Env = append(cmd.Environ(), "GITHUB_ACTIONS=") // Expected failures are no annotations of this repository's CI.
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{Code: cmd.ProcessState.ExitCode(), Output: string(output)}
}

// run is "sparkgap run" into a new directory.
func run(t T, args ...string) outcome {
	t.Helper()
	out := t.TempDir()
	o := sparkgap(t, append([]string{"run", "--out", out}, args...)...)
	o.out = out
	return o
}

func exitWith(code int, output ...string) OmegaMatcher {
	matchers := []OmegaMatcher{WithTransform(func(o outcome) string { return o.GomegaString() }, HavePrefix("exit code %d ", code))}
	for _, text := range output {
		matchers = append(matchers, HaveField("Output", ContainSubstring(text)))
	}
	return And(matchers...)
}

func (o outcome) saved(t T, name string) *rundir.Run {
	t.Helper()
	saved, err := rundir.Open(filepath.Join(o.out, name))
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), o.Output)
	return saved
}

func (o outcome) arm(t T, name, arm string) rundir.Arm {
	t.Helper()
	for _, a := range o.saved(t, name).Result.Arms {
		if a.Name == arm {
			return a
		}
	}
	t.Fatalf("%s has no arm %s", name, arm)
	return rundir.Arm{}
}

func (o outcome) history(t T, name, arm string) *history.History {
	t.Helper()
	h, err := o.saved(t, name).History(arm, 1)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return h
}

func write(t T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "scenario.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}

// variant writes a scenario of the catalogue under another name, with pairs of old and new text replaced.
func variant(t T, original, name string, replacements ...string) string {
	t.Helper()
	g := NewWithT(t)
	s, err := scenario.Load(original)
	g.Expect(err).NotTo(HaveOccurred())
	for i := 0; i < len(replacements); i += 2 {
		g.Expect(string(s.Source)).To(ContainSubstring(replacements[i]))
	}
	return write(t, strings.NewReplacer(append(replacements, "name: "+original+"\n", "name: "+name+"\n")...).Replace(string(s.Source)))
}

func violating(invariant string) OmegaMatcher {
	return HaveField("Violations", ContainElement(HaveField("Invariant", invariant)))
}
