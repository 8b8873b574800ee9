package e2e_test

import (
	"context"
	"os"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

func (h *harness) expectNothingLeft() {
	GinkgoHelper()
	Eventually(h.names).Should(BeEmpty())

	// A watchdog is not among the names in the moment in which it turns into rm.
	Eventually(os.ReadDir).WithArguments(h.temp).Should(BeEmpty())
}

func sysctls() (values []string) {
	for _, name := range []string{"vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops"} {
		value, err := os.ReadFile("/proc/sys/" + name)
		Expect(err).NotTo(HaveOccurred())
		values = append(values, string(value))
	}
	return values
}

const loopback = `^(0100007F|0000000000000000FFFF00000100007F):`

var _ = Describe("The local cluster", func() {
	It("runs beside another, on loopback, with credentials of its own, and leaves the host as it was", func(ctx context.Context) {
		before, dir := sysctls(), GinkgoT().TempDir()
		first := startHarness(GinkgoT(), "cluster", "up", "--kubeconfig-out", dir+"/first", "--nodes", "2")
		second := startHarness(GinkgoT(), "cluster", "up", "--kubeconfig-out", dir+"/second")
		Eventually(dir + "/first").Should(BeAnExistingFile())
		Eventually(dir + "/second").Should(BeAnExistingFile())

		config, err := clientcmd.BuildConfigFromFlags("", dir+"/first")
		Expect(err).NotTo(HaveOccurred())
		Expect(kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().List(ctx, metav1.ListOptions{})).To(HaveField("Items", HaveLen(2)))
		other, err := clientcmd.BuildConfigFromFlags("", dir+"/second")
		Expect(err).NotTo(HaveOccurred())
		other.CertData, other.KeyData = config.CertData, config.KeyData
		_, err = kubernetes.NewForConfigOrDie(other).CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		Expect(err).To(HaveOccurred())

		Expect(first.names()).To(ContainElements("kube-apiserver", "kube-scheduler", "kubelet", "kubelet"))
		Expect(first.endpoints()).To(HaveEach(MatchRegexp(loopback)))
		Expect(sysctls()).To(Equal(before))

		Expect(first.Process.Signal(os.Interrupt)).To(Succeed())
		Expect(second.Process.Signal(syscall.SIGTERM)).To(Succeed())
		for _, h := range []*harness{first, second} {
			Expect(h.Wait()).To(Succeed(), h.output.String())
			h.expectNothingLeft()
		}
		Expect(os.ReadDir(dir)).To(BeEmpty())
	})

	It("does not overwrite a kubeconfig of the user's", func() {
		file := write(GinkgoT(), "contexts: [{name: production}]")
		Expect(sparkgap(GinkgoT(), "cluster", "up", "--kubeconfig-out", file)).To(exitWith(2, "did not write it"))
	})

	DescribeTable("leaves nothing, not even an actor's children, and a history that can be read", func(signal syscall.Signal, code int) {
		out := GinkgoT().TempDir()
		h := startHarness(GinkgoT(), "run", "--out", out, write(GinkgoT(), `{formatVersion: 1, name: endless, slo: 5s,
			actors: {a: {command: [sh, -c, "tail -f /dev/null | cat"]}, webhook: {builtin: kubeflow-webhook}},
			steps: [{start: webhook}, {start: a}, {await: {kind: Pod}}], arms: {only: {use: [a, webhook]}}}`))
		Eventually(h.names).Should(ContainElements("kubelet", "spark-operator", "tail"))
		Expect(h.endpoints()).To(HaveEach(MatchRegexp(loopback)), "the webhook is confined")
		Expect(h.Process.Signal(signal)).To(Succeed())
		_ = h.Wait()
		Expect(h.ProcessState.ExitCode()).To(Equal(code), h.output.String())
		h.expectNothingLeft()
		Expect(sparkgap(GinkgoT(), "verify", out)).To(exitWith(3, "inconclusive"))
	},
		Entry("after Ctrl-C", syscall.SIGINT, 3),
		Entry("after SIGKILL", syscall.SIGKILL, -1),
	)
})
