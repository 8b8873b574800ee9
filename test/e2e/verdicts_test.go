package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/testenv"
)

// These are scenarios on which it is the harness that could go wrong. They share one cluster.
var _ = Describe("The harness", longPatient, Ordered, ContinueOnFailure, func() {
	var all outcome
	BeforeAll(func() {
		files, err := filepath.Glob("testdata/verdicts/*.yaml")
		Expect(err).NotTo(HaveOccurred())
		all = run(GinkgoT(), append(files, patientSLO)...)
	})

	DescribeTable("comes to the verdict that a scenario expects", func(name string) {
		Expect(all.saved(GinkgoT(), name).Result.OK).To(BeTrue(), all.Output)
	},
		EntryDescription("%s"),
		Entry(nil, "detached-child"),
		Entry(nil, "early-success"),
		Entry(nil, "finish-last"),
		Entry(nil, "kubelet-restart"),
		Entry(nil, "launcher"),
		Entry(nil, "one-429"),
		Entry(nil, "quiet-node"),
		Entry(nil, "start-last"),
		Entry(nil, "wrong-child"),
	)

	It("does not count a kill of a process that has exited", func() {
		Expect(all.arm(GinkgoT(), "late-kill", "fault")).To(And(inconclusive("s was not running"), HaveField("FaultFired", false)))
	})

	It("gives a remedy no credit for what it did before the fault", func() {
		Expect(all.arm(GinkgoT(), "early-remedy", "remedy")).To(inconclusive("before"))
	})

	It("skips an arm that needs a real program, and names the flag", func() {
		Expect(all.arm(GinkgoT(), "launcher", "elsewhere")).To(And(
			HaveField("Verdict", BeEquivalentTo("skipped")), HaveField("Reason", ContainSubstring("--spark"))))
	})

	It("shows a subject that fails with no fault as a failed control, with its output", func() {
		Expect(sparkgap(GinkgoT(), "verify", filepath.Join(all.out, "failed-control"))).To(
			exitWith(1, "subject-failed", `configmaps "absent" not found`))
	})
})

var _ = Describe("A broken experiment is inconclusive, for run and for verify", func() {
	var out string
	BeforeEach(func() { out = GinkgoT().TempDir() })

	// The fault arm has its SLO to go once it has recorded its pod.
	startCrash := func(args ...string) *harness {
		h := startHarness(GinkgoT(), append([]string{"run", "crash-after-pod", "--out", out}, args...)...)
		Eventually(contentOf(out, "crash-after-pod/fault/1/history.jsonl")).Should(ContainSubstring(`"kind":"Pod"`))
		return h
	}

	DescribeTable("when a component dies", func(component string) {
		h := startCrash(patientSLO)
		Expect(h.signalOne(component, syscall.SIGKILL)).To(BeTrue())

		Expect(h.wait()).To(exitWith(3, "the cluster broke", component, "signal: killed"))
		Expect(sparkgap(GinkgoT(), "verify", out)).To(exitWith(3, "the cluster broke"))
	},
		Entry(nil, "kubelet"),
		Entry(nil, "kube-scheduler"),
	)

	It("when the harness stands still", func() {
		h := startCrash("--arm", "fault")
		h.stall(4 * time.Second)

		Expect(h.wait()).To(exitWith(3, "inconclusive"))
		Expect(contentOf(out, "crash-after-pod/fault/1/history.jsonl")()).To(ContainSubstring(`"gap":`))
		Expect(sparkgap(GinkgoT(), "verify", out)).To(exitWith(3))
	})

	DescribeTable("when it is interrupted between two of its runs", func(signal syscall.Signal, code int) {
		h := startHarness(GinkgoT(), "run", "crash-after-pod", "--arm", "control", "--repeat", "20", "--parallel", "1", "--out", out)
		Eventually(contentOf(out, "crash-after-pod/control/2/history.jsonl")).Should(ContainSubstring(`"end":`))
		Expect(h.Process.Signal(signal)).To(Succeed())

		Expect(h.wait()).To(exitWith(code))
		Expect(sparkgap(GinkgoT(), "verify", out)).To(exitWith(3, "inconclusive"))
	},
		Entry("by Ctrl-C", syscall.SIGINT, 3),
		Entry("by SIGKILL", syscall.SIGKILL, -1),
	)

	It("when it may open too few files", func() {
		cmd := exec.Command("sh", "-c", `ulimit -n 64 && exec "$@"`, "sh", testenv.Binary(GinkgoT()), "run", "crash-after-pod", "--out", out)
		Expect(finish(GinkgoT(), cmd)).To(exitWith(3, "ulimit -n"))
		Expect(sparkgap(GinkgoT(), "verify", out)).To(exitWith(3, "ulimit -n"))
	})

	It("when TMPDIR is too small", func() {
		const script = `mount -t tmpfs -o size=16m tmpfs "$TMPDIR" && exec "$@"`
		cmd := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", script,
			"sh", testenv.Binary(GinkgoT()), "run", "crash-after-pod", "--out", out)
		cmd.Env = append(os.Environ(), "TMPDIR="+GinkgoT().TempDir())
		Expect(finish(GinkgoT(), cmd)).To(exitWith(3, "TMPDIR"))
	})
})

var _ = Describe("A second run with the same --out", func() {
	It("is refused, and leaves the first whole", func() {
		out := GinkgoT().TempDir()
		first := startHarness(GinkgoT(), "run", "crash-after-pod", "--arm", "control", "--out", out, patientSLO)
		Eventually(filepath.Join(out, "crash-after-pod", "result.json")).Should(BeAnExistingFile())

		Expect(sparkgap(GinkgoT(), "run", "crash-after-pod", "--out", out)).To(exitWith(2, "--out"))
		Expect(first.wait()).To(exitWith(0))
		Expect(sparkgap(GinkgoT(), "verify", out)).To(exitWith(0))
	})
})

func inconclusive(reason string) OmegaMatcher {
	return And(HaveField("Verdict", BeEquivalentTo("inconclusive")), HaveField("Reason", ContainSubstring(reason)))
}

// contentOf reads a file that may not be there yet.
func contentOf(dir, name string) func() string {
	return func() string {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		return string(text)
	}
}
