//go:build real

package guard_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/clusters/kind"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/host/standin"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

const guardImage = "localhost/sparkgap-guard"

// The offline node image has no kube-proxy, so the Service "kubernetes" leads nowhere. A pod finds the API server at its
// own gateway, which is the node, under a name that the server's certificate has.
const startWithoutKubeProxy = `{"spec": {"replicas": 1, "template": {"spec": {
	"hostAliases": [{"ip": "10.244.0.1", "hostnames": ["kubernetes"]}],
	"containers": [{"name": "guard", "env": [
		{"name": "KUBERNETES_SERVICE_HOST", "value": "kubernetes"}, {"name": "KUBERNETES_SERVICE_PORT", "value": "6443"}]}]}}}}`

func TestChartRunsAndReapsOnKind(t *testing.T) {
	cluster := testenv.Kind(t)
	r := rigOn(t, cluster)
	r.loadGuardImage(cluster)
	c := r.install(testenv.Namespace(t, cluster), "namespace="+r.namespace, "replicas=0", "apply=true", "grace=10s",
		"action=delete",
		"image.repository="+guardImage, "image.tag=test", "image.pullPolicy=Never")
	deployments := r.client.AppsV1().Deployments(c.namespace)
	r.ok(deployments.Patch(r.ctx, release, types.StrategicMergePatchType, []byte(startWithoutKubeProxy),
		metav1.PatchOptions{}))
	log := func() string {
		var all []byte
		pods := r.client.CoreV1().Pods(c.namespace)
		list, _ := pods.List(r.ctx, metav1.ListOptions{})
		for _, pod := range list.Items {
			text, _ := pods.GetLogs(pod.Name, &corev1.PodLogOptions{}).DoRaw(r.ctx)
			all = append(all, text...)
			if len(text) == 0 {
				all = append(all, pod.Status.String()...)
			}
		}
		return string(all)
	}
	r.Eventually(deployments.Get, 3*time.Minute, time.Second).WithArguments(r.ctx, release, metav1.GetOptions{}).
		Should(HaveField("Status.ReadyReplicas", int32(1)), log)

	standIn := func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Image, pod.Spec.Containers[0].ImagePullPolicy = cluster.Info().Image, corev1.PullNever
	}
	r.submit("healthy", standIn)
	r.wedge("wedged", standIn)
	r.awaitPhase("healthy", corev1.PodRunning)
	r.Eventually(log, 3*time.Minute, time.Second).Should(ContainSubstring(`"step":"cleared"`))
	r.Expect(r.alive()).To(ConsistOf("healthy"))

	_, summary, _ := execute(log(), "summary", "-")
	r.Expect(summary).To(MatchRegexp(`reaper +missing-configmap +delete +1 +1 +1 +0 +0 +0\n`))
}

// loadGuardImage makes what deploy/Dockerfile does, one static program, without a base image to pull.
func (r *rig) loadGuardImage(cluster *kind.Cluster) {
	nodes, err := r.client.CoreV1().Nodes().List(r.ctx, metav1.ListOptions{})
	r.Expect(err).NotTo(HaveOccurred())
	arch, path := nodes.Items[0].Status.NodeInfo.Architecture, filepath.Join(r.t.TempDir(), "sparkgap-guard")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "github.com/sparkgap/sparkgap/cmd/sparkgap-guard")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	r.Expect(proc.Run(r.ctx, build)).To(Succeed())
	program, err := os.ReadFile(path)
	r.Expect(err).NotTo(HaveOccurred())
	var archive bytes.Buffer
	r.Expect(standin.Archive(&archive, guardImage+":test", arch, "/sparkgap-guard", program)).To(Succeed())
	r.Expect(cluster.LoadArchive(r.ctx, bytes.NewReader(archive.Bytes()))).To(Succeed())
}
