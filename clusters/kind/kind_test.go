//go:build real

package kind_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/kubernetes"

	"github.com/sparkgap/sparkgap/chaos/nodefault"
	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/clusters/kind"
	"github.com/sparkgap/sparkgap/internal/host/engine"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

// The end-to-end suite covers the other node faults on kind.
func TestReusePartitionAndLogsOnKind(t *testing.T) {
	g := NewWithT(t)
	kubeconfig := filepath.Join(t.TempDir(), "users-kubeconfig")
	t.Setenv("KUBECONFIG", kubeconfig)
	first, err := kind.Start(t.Context(), kind.Options{Image: testenv.KindImage(t), Workers: 1})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(first.Close()).To(Succeed()) })

	again, err := kind.Start(t.Context(), kind.Options{Name: first.Name(), Image: "localhost/not-needed"})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(again.Config().Host).To(Equal(first.Config().Host))
	g.Expect(again.Close()).To(Succeed(), "a reused cluster stays")

	client := kubernetes.NewForConfigOrDie(first.Config())
	node, _, err := first.Node(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	usable := func() error { return kube.NodeUsable(t.Context(), client, node.Name(), clusters.DedicatedKey) }
	undo, err := nodefault.Partition.Inject(t.Context(), client, node, "default")
	g.Expect(err).NotTo(HaveOccurred())
	g.Eventually(usable, 3*time.Minute, time.Second).Should(MatchError(ContainSubstring("not Ready")))
	g.Expect(undo(t.Context())).To(Succeed())
	g.Eventually(usable, 3*time.Minute, time.Second).Should(Succeed())

	logs := t.TempDir()
	g.Expect(first.ExportLogs(logs)).To(Succeed())
	g.Expect(os.ReadFile(filepath.Join(logs, node.Name(), "kubelet.log"))).To(ContainSubstring("connection refused"))
	g.Expect(first.LoadImage(t.Context(), "localhost/absent:1")).To(MatchError(ContainSubstring("Build or pull")))
	g.Expect(kubeconfig).NotTo(BeAnExistingFile())

	containers, err := engine.Find(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(containers.Output(t.Context(), "kill", node.Name())).Error().NotTo(HaveOccurred())
	waiting, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	g.Expect(first.Wait(waiting)).To(MatchError(ContainSubstring("the container of the node " + node.Name())))
}
