package e2e_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/verify"
)

var (
	breakageRuns = flag.Int("breakages", 4, "how many runs TestBreakingTheHarness breaks")
	breakageSeed = flag.Uint64("breakage-seed", 1, "the seed of TestBreakingTheHarness")
)

// breakage harms a running harness, and reports whether there was anything left to harm.
type breakage struct {
	name string
	do   func(h *harness, random *rand.Rand) bool
}

func breakages() []breakage {
	all := []breakage{
		{"stall the harness", func(h *harness, random *rand.Rand) bool {
			h.stall(time.Duration(random.Int64N(int64(6 * time.Second))))
			return true
		}},
	}
	all = append(all, all[0], all[0]) // Stalls differ in length, so they get more of the runs.

	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		all = append(all, breakage{"harness " + signal.String(), func(h *harness, _ *rand.Rand) bool {
			return h.Process.Signal(signal) == nil
		}})
	}

	toChild := func(word string, signal syscall.Signal) breakage {
		return breakage{word + " " + signal.String(), func(h *harness, _ *rand.Rand) bool { return h.signalOne(word, signal) }}
	}
	for _, word := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "guard", "submit"} {
		all = append(all, toChild(word, syscall.SIGKILL))
	}
	return append(all, toChild("kubelet", syscall.SIGSTOP), toChild("kube-apiserver", syscall.SIGSTOP))
}

// trueVerdicts are those of crash-after-pod.
var trueVerdicts = map[string]verify.Verdict{"control": verify.Pass, "fault": verify.Violated, "remedy": verify.Pass}

// TestBreakingTheHarness harms the harness itself at a random moment of a run. Whatever it does, each arm must get
// its true verdict or be inconclusive.
func TestBreakingTheHarness(t *testing.T) {
	var mu sync.Mutex
	counts := map[string]int{}
	t.Cleanup(func() {
		for _, line := range slices.Sorted(maps.Keys(counts)) {
			t.Logf("%3d  %s", counts[line], line)
		}
	})

	for n := range *breakageRuns {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			t.Parallel()
			line := breakOneRun(t, rand.New(rand.NewPCG(*breakageSeed, uint64(n))))

			mu.Lock()
			defer mu.Unlock()
			counts[line]++
		})
	}
}

// breakOneRun returns a line that says what it did and what came of that.
func breakOneRun(t *testing.T, random *rand.Rand) string {
	g := NewWithT(t)
	all := breakages()
	chosen := all[random.IntN(len(all))]

	// One breakage in five comes while the cluster starts, and the others while the arms run.
	out := t.TempDir()
	h := startHarness(t, "run", "crash-after-pod", "--out", out)
	begun, span := "fault/1/history.jsonl", 5*time.Second
	if random.IntN(5) == 0 {
		begun, span = "result.json", 3*time.Second
	}
	g.Eventually(filepath.Join(out, "crash-after-pod", begun), time.Minute, 10*time.Millisecond).Should(BeAnExistingFile())
	<-time.After(time.Duration(random.Int64N(int64(span))))

	name := chosen.name
	if !chosen.do(h, random) {
		name = "nothing: its target was not running"
	}
	ran := h.wait()

	saved, err := rundir.Open(filepath.Join(out, "crash-after-pod"))
	g.Expect(err).NotTo(HaveOccurred())
	stored := slices.Clone(saved.Result.Arms)
	g.Expect(saved.Rejudge(0)).To(Succeed())
	for _, arm := range slices.Concat(stored, saved.Result.Arms) {
		if arm.Verdict != verify.Inconclusive {
			g.Expect(arm).To(And(HaveField("Verdict", trueVerdicts[arm.Name]), HaveField("OK", true)), "%s:\n%s", name, ran.Output)
		}
	}

	verified := sparkgap(t, "verify", out)
	g.Expect(verified.Code).To(BeElementOf(0, 3), verified.Output)
	if chosen.name != "harness killed" {
		g.Expect(ran.Code).To(Equal(verified.Code), "%s:\n%s", name, ran.Output)
	}

	if verified.Code == 0 {
		return name + ": the true verdicts"
	}
	return name + ": inconclusive"
}
