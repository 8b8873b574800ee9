//go:build chaosmesh

package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/runner"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/pki"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

func TestChaosMesh(t *testing.T) {
	g, cluster := NewWithT(t), testenv.Cluster(t)
	client := dynamic.NewForConfigOrDie(cluster.Config())
	crds, err := kube.ReadManifests(os.Getenv("SPARKGAP_CHAOS_MESH_CRDS"), "CustomResourceDefinition")
	g.Expect(err).NotTo(HaveOccurred(), "run this through make test-chaos-mesh")
	for _, crd := range crds {
		g.Expect(client.Resource(crd.GroupVersionKind().GroupVersion().WithResource("customresourcedefinitions")).
			Create(t.Context(), crd, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	}
	experiments := client.Resource(schema.GroupVersionResource{Group: "chaos-mesh.org", Version: "v1alpha1", Resource: "podchaos"})
	for _, crd := range crds {
		resource := schema.ParseGroupResource(crd.GetName()).WithVersion("v1alpha1")
		g.Eventually(func() error {
			_, err := client.Resource(resource).List(t.Context(), metav1.ListOptions{})
			return err
		}).Should(Succeed())
	}
	startChaosMesh(t, g)

	s, err := scenario.Load("chaos-mesh-driver-kill")
	g.Expect(err).NotTo(HaveOccurred())
	saved, err := rundir.Create(t.TempDir(), s, rundir.Result{})
	g.Expect(err).NotTo(HaveOccurred())
	programs, err := (&systems.Choices{Self: testenv.Binary(t)}).Fetch(t.Context(), nil, scenario.Systems(s)...)
	g.Expect(err).NotTo(HaveOccurred())
	r, err := runner.New(runner.Options{Cluster: cluster, Programs: programs, Warn: func(err error) { t.Error(err) }})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(r.RunAll(t.Context(), 1, saved)).To(Succeed())

	g.Expect(saved.Result.Arms).To(HaveEach(HaveField("OK", true)), "%+v", saved.Result.Arms)
	g.Expect(saved.History("fault", 1)).To(HaveField("Entries", ContainElement(HaveField("Object", And(Not(BeNil()), HaveField("Kind", "PodChaos"))))))
	g.Expect(experiments.List(t.Context(), metav1.ListOptions{})).To(HaveField("Items", BeEmpty()))
}

// startChaosMesh runs the controller outside the cluster. Its servers default to every interface.
func startChaosMesh(t *testing.T, g Gomega) {
	dir := t.TempDir()
	ca, err := pki.NewAuthority("chaos mesh")
	g.Expect(err).NotTo(HaveOccurred())
	pair, err := ca.Issue("webhook")
	g.Expect(err).NotTo(HaveOccurred())
	kubeconfig, err := kube.Kubeconfig(testenv.Cluster(t).Config(), "")
	g.Expect(err).NotTo(HaveOccurred())
	for name, data := range map[string][]byte{"tls.crt": pair.Cert, "tls.key": pair.Key, "kubeconfig": kubeconfig} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), data, 0o600)).To(Succeed())
	}
	cmd := exec.Command("chaos-controller-manager")
	cmd.Env = []string{
		"KUBECONFIG=" + filepath.Join(dir, "kubeconfig"), "CERTS_DIR=" + dir, "WEBHOOK_HOST=127.0.0.1", "METRICS_HOST=127.0.0.1",
		"ENABLE_LEADER_ELECTION=false", "SECURITY_MODE=false", "CHAOSD_SECURITY_MODE=false", "PPROF_ADDR=0",
	}
	for _, variable := range []string{"WEBHOOK_PORT", "METRICS_PORT"} {
		port, reservation, err := proc.ReservePort()
		g.Expect(err).NotTo(HaveOccurred())
		t.Cleanup(func() { _ = reservation.Close() })
		cmd.Env = append(cmd.Env, fmt.Sprint(variable, "=", port))
	}
	controller, err := proc.Start(cmd, filepath.Join(dir, "log"))
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() {
		controller.Kill()
		if t.Failed() {
			t.Log(controller.Failure())
		}
	})
}
