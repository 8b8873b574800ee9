//go:build real

package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestRealJobSurvivesAKilledExecutor(t *testing.T) {
	g := NewWithT(t)
	o := run(t, "real-job", "--arm", "fault", "--spark", "4.1.2")
	g.Expect(o).To(exitWith(0, "gave the right answer, 500500"))

	g.Expect(o.history(t, "real-job", "fault").Entries).To(ContainElement(HaveField("Request", And(
		Not(BeNil()), HaveField("Actor", "driver"), HaveField("Verb", "create"), HaveField("Resource", "pods")))))

	// Spark has deleted these pods by now.
	logs := filepath.Join(o.saved(t, "real-job").TrialDir("fault", 1), "pod.*-exec-[12].log")
	g.Expect(filepath.Glob(logs)).To(HaveLen(2))
}

func TestALostClaimHangsARealJobUntilTheReaperActs(t *testing.T) {
	o := run(t, "executor-claim-lost", "--arm", "fault,remedy")
	NewWithT(t).Expect(o).To(exitWith(0, "-exec-1-pvc-0 was never created", "gave the right answer, 500500"))
}

func TestARealJobRunsUnderTheKubeflowOperator(t *testing.T) {
	o := run(t, "testdata/operator-job.yaml")
	NewWithT(t).Expect(o).To(exitWith(0, "gave the right answer, 500500"))
}

func TestNoPartOfARealJobOutlivesSIGKILL(t *testing.T) {
	g := NewWithT(t)
	h := startHarness(t, "run", "real-job", "--arm", "control", "--out", t.TempDir())

	// The harness's own way to find its processes may miss those in a container, so these go by their network.
	var inPods []string
	g.Eventually(func() []string {
		inPods = onPodNetwork(h)
		return commandLines(inPods)
	}).Should(ContainElement(ContainSubstring("KubernetesExecutorBackend")))

	for _, dir := range inPods {
		if interfaces, err := os.ReadFile(dir + "/net/dev"); err == nil {
			g.Expect(string(interfaces)).NotTo(MatchRegexp(`(?m)^\s*(eth|en|wl)`), "the pods have no way out")
		}
	}
	g.Expect(h.endpoints()).To(HaveEach(MatchRegexp(loopback)))

	g.Expect(h.Process.Kill()).To(Succeed())
	h.wait()
	g.Eventually(func() []string { return commandLines(inPods) }).Should(BeEmpty())
	g.Eventually(h.names).Should(BeEmpty())
	g.Eventually(os.ReadDir).WithArguments(h.temp).Should(BeEmpty())
}

// onPodNetwork returns the /proc directories of the processes that share the network of the harness's holder.
func onPodNetwork(h *harness) (found []string) {
	var network string
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", h.Process.Pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if commandLine, _ := os.ReadFile("/proc/" + child + "/cmdline"); strings.HasPrefix(string(commandLine), "sparkgap-pod-network") {
				network, _ = os.Readlink("/proc/" + child + "/ns/net")
			}
		}
	}

	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if own, err := os.Readlink(dir + "/ns/net"); err == nil && own == network {
			found = append(found, dir)
		}
	}
	return found
}

// commandLines leaves out the processes that have ended.
func commandLines(dirs []string) (lines []string) {
	for _, dir := range dirs {
		if line, _ := os.ReadFile(dir + "/cmdline"); len(line) > 0 {
			lines = append(lines, string(line))
		}
	}
	return lines
}
