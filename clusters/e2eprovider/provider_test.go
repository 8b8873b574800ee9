//go:build !unit

package e2eprovider_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/sparkgap/sparkgap/clusters/e2eprovider"
	"github.com/sparkgap/sparkgap/internal/kube"
)

func kindConfig(t *testing.T, rest string) string {
	path := filepath.Join(t.TempDir(), "kind.yaml")
	text := "\ufeffkind: Cluster\r\napiVersion: kind.x-k8s.io/v1alpha4\r\n" + rest
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}

func TestLifeOfACluster(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	p := e2eprovider.NewProvider().SetDefaults().WithName("test").WithVersion("v1.34.3")
	t.Cleanup(func() { g.Expect(p.Destroy(ctx)).To(Succeed()) })

	twoWorkers := kindConfig(t, "nodes: [{role: control-plane}, {role: worker}, {role: worker}]\r\n")
	kubeconfig, err := p.CreateWithConfig(ctx, twoWorkers)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(p.Create(ctx)).To(Equal(kubeconfig), "a running cluster is kept")

	connection, err := kube.LoadConfig(kube.ConfigSource{File: kubeconfig, Context: p.GetKubectlContext()})
	g.Expect(err).NotTo(HaveOccurred())
	config := connection.Config
	g.Expect(config.Host).To(Equal(p.KubernetesRestConfig().Host))
	nodes := kubernetes.NewForConfigOrDie(config).CoreV1().Nodes()
	g.Expect(nodes.List(ctx, metav1.ListOptions{})).To(HaveField("Items", HaveLen(2)))

	logs := filepath.Join(t.TempDir(), "logs")
	for range 2 {
		g.Expect(p.ExportLogs(ctx, logs)).To(Succeed())
	}
	g.Expect(os.ReadFile(filepath.Join(logs, "kubelet-node-2.log"))).NotTo(BeEmpty())

	g.Expect(p.Destroy(ctx)).To(Succeed())
	g.Expect(filepath.Dir(kubeconfig)).NotTo(BeADirectory())
	_, err = nodes.List(ctx, metav1.ListOptions{})
	g.Expect(err).To(HaveOccurred())
}

func TestRefusesWhatItCannotHonour(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	p := e2eprovider.NewProvider()
	g.Expect(p.CreateWithConfig(ctx, kindConfig(t, "featureGates: {A: true}\n"))).Error().
		To(MatchError(ContainSubstring("featureGates")))
	g.Expect(p.CreateWithConfig(ctx, kindConfig(t, "nodes: [{role: wroker}]\n"))).Error().
		To(MatchError(ContainSubstring(`did you mean "worker"`)))
	g.Expect(p.Create(ctx, "--retain")).Error().To(MatchError(ContainSubstring("--retain")))
	g.Expect(p.WithVersion("1.3").Create(ctx)).Error().To(MatchError(ContainSubstring("unknown Kubernetes version")))
	g.Expect(p.ExportLogs(ctx, t.TempDir())).To(MatchError(ContainSubstring("not running")))
}
