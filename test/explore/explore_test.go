package explore_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/explore"
	"github.com/sparkgap/sparkgap/internal/harness/runner"
	"github.com/sparkgap/sparkgap/internal/testenv"
	"github.com/sparkgap/sparkgap/verify"
)

// Repeat the two tests of the controller with: go test ./test/explore -run 'TestController' -count 20 -timeout 30m

func TestControllerWithADefect(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	x := explored(t, shopInput(t, "broken"), explore.Options{})

	g.Expect(x.Writes).To(Equal([]string{"update orders/status tea (phase to Billed)", "create configmaps tea"}))
	g.Expect(x.Findings).To(HaveExactElements(And(
		HaveField("Title", HavePrefix("ConfigMap tea is missing when ")),
		HaveField("Violations", HaveExactElements(And(
			HaveField("Invariant", explore.SameEndState),
			HaveField("Message", "ConfigMap tea is missing"),
		))),
		HaveField("Plans", ContainElements(
			"crash-after-tea-to-billed", "crash-before-create-configmaps-tea", "error-500-create-configmaps-tea",
		)),
	)))
	g.Expect(verdicts(x.Result)).To(And(
		HaveKeyWithValue("crash-before-tea-to-billed", verify.Pass),
		HaveKeyWithValue("crash-after-create-configmaps-tea", verify.Pass),
	))

	g.Expect(x.ExitCode()).To(Equal(exit.Unexpected))
	x.expectReplays(t)
}

func TestControllerCorrected(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	x := explored(t, shopInput(t, "corrected"), explore.Options{})

	g.Expect(x.Plans).To(HaveLen(2 * len(requestFaults)))
	g.Expect(x.Plans).To(HaveEach(And(HaveField("Verdict", verify.Pass), HaveField("Reason", ""))))
	g.Expect(x.ExitCode()).To(Equal(exit.OK))
}

func TestAFrozenWatchShowsTrustInACache(t *testing.T) {
	t.Parallel()
	x := explored(t, shopInput(t, "stale"), explore.Options{
		Faults: []explore.Fault{explore.FrozenWatch},
		Quiet:  2500 * time.Millisecond,
		SLO:    2 * time.Second,
	})
	NewWithT(t).Expect(x.Findings).To(HaveExactElements(And(
		HaveField("Plans", ConsistOf("frozen-watch-create-configmaps-receipt")),
		HaveField("Violations", ConsistOf(HaveField("Message", ContainSubstring("of ConfigMap receipt-*, and a clean run leaves 1")))),
	)))
	x.expectReplays(t)
}

var kubectlApply = explore.Input{Command: []string{"kubectl", "apply", "--validate=false", "-f", "testdata/app.yaml"}}

func TestKubectlApplyIsPartialAtWorst(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	x := explored(t, kubectlApply, explore.Options{Faults: []explore.Fault{explore.CrashBefore, explore.CrashAfter, explore.Error500}})

	g.Expect(verdicts(x.Result)).To(Equal(map[string]verify.Verdict{
		"crash-before-create-configmaps-settings": verify.Pass,
		"crash-after-create-configmaps-settings":  explore.Partial,
		"error-500-create-configmaps-settings":    explore.Partial,
		"crash-before-create-serviceaccounts-app": explore.Partial,
		"crash-after-create-serviceaccounts-app":  verify.Pass,
		"error-500-create-serviceaccounts-app":    explore.Partial,
	}))
	g.Expect(x.ExitCode()).To(Equal(exit.OK))
}

func TestACommandThatSwallowsAnErrorIsAViolation(t *testing.T) {
	t.Parallel()
	in := explore.Input{Command: []string{"sh", "-c", "kubectl create configmap one; exit 0"}}
	x := explored(t, in, explore.Options{Faults: []explore.Fault{explore.Error500}, SLO: time.Second})

	NewWithT(t).Expect(x.Findings).To(ConsistOf(HaveField("Violations", ConsistOf(HaveField("Message", "ConfigMap one is missing")))))
	x.expectReplays(t)
}

func TestTheReaperClosesEveryCrashWindow(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	in := explore.Input{Command: submit("{{sparkgap}}", "submit"), With: []string{"reaper", "adopter"}, Grace: 2 * time.Second}
	x := explored(t, in, explore.Options{Faults: []explore.Fault{explore.CrashBefore}})

	g.Expect(slices.Collect(maps.Values(verdicts(x.Result)))).To(HaveExactElements(verify.Pass, verify.Pass, verify.Pass))
}

func TestABudgetTooShortToLearnIsInconclusive(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	x, err := tryExploring(t.Context(), t, kubectlApply, explore.Options{Budget: 200 * time.Millisecond})
	g.Expect(err).To(MatchError(ContainSubstring("raise --budget")))
	g.Expect(saved(t, x.out).ExitCode()).To(Equal(exit.Inconclusive))
}

func TestWhatIsCutOffIsSkippedAndSaved(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	opts := explore.Options{
		Shard:  explore.Shard{Index: 1, Count: 2},
		Runner: runner.Options{Parallel: 1},
		Done:   func(explore.Plan, int, int) { stop() },
	}

	x, err := tryExploring(ctx, t, kubectlApply, opts)
	g.Expect(err).NotTo(HaveOccurred())

	r := saved(t, x.out)
	g.Expect(r.Total).To(Equal(12))
	g.Expect(len(r.Plans)).To(BeNumerically("<", r.Total))
	g.Expect(r.Count(explore.Skipped)).To(And(BeNumerically(">", 0), BeNumerically("<", len(r.Plans))))
	g.Expect(r.Count(verify.Inconclusive)).To(BeZero())
}

// failingCluster is the shared cluster, which says that it has broken once failed is closed.
type failingCluster struct {
	clusters.Cluster
	failed chan struct{}
}

func (c failingCluster) Wait(ctx context.Context) error {
	select {
	case <-c.failed:
		return errors.New("the kubelet was killed")
	case <-ctx.Done():
		return nil
	}
}

func TestABrokenClusterStopsTheExploration(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)

	cluster := failingCluster{testenv.Cluster(t), make(chan struct{})}
	fail := sync.OnceFunc(func() { close(cluster.failed) })
	opts := explore.Options{
		Runner: runner.Options{Cluster: cluster, Parallel: 1},
		Done:   func(explore.Plan, int, int) { fail() },
	}

	x, err := tryExploring(t.Context(), t, kubectlApply, opts)
	g.Expect(err).To(MatchError(ContainSubstring("the kubelet was killed")))

	r := saved(t, x.out)
	g.Expect(r.Reason).To(ContainSubstring("the kubelet was killed"))
	g.Expect(r.ExitCode()).To(Equal(exit.Inconclusive))
	g.Expect(r.Count(verify.Pass)+r.Count(explore.Partial)).To(BeNumerically(">", 0), "earlier verdicts are kept")
	g.Expect(r.Count(verify.Inconclusive)).To(BeZero())
	g.Expect(r.Plans).To(ContainElement(And(
		HaveField("Verdict", explore.Skipped),
		HaveField("Reason", ContainSubstring("the kubelet was killed")),
	)))
}
