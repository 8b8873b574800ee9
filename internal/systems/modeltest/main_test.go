//go:build !unit

package modeltest_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// bench is a namespace, a working directory, and a proxy through which a model reaches the API server.
type bench struct {
	*WithT
	*proxy

	t              *testing.T
	cluster        clusters.Cluster
	core           coreclient.CoreV1Interface
	dynamic        dynamic.Interface
	namespace, dir string
}

func newBench(t *testing.T) *bench {
	t.Parallel()
	testenv.Binary(t)
	cluster := testenv.Cluster(t)

	b := &bench{
		WithT:     NewWithT(t),
		t:         t,
		cluster:   cluster,
		core:      coreclient.NewForConfigOrDie(cluster.Config()),
		dynamic:   dynamic.NewForConfigOrDie(cluster.Config()),
		namespace: testenv.Namespace(t, cluster),
		dir:       t.TempDir(),
	}
	b.SetDefaultEventuallyTimeout(2 * time.Minute)
	b.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)

	b.proxy = startProxy(t, cluster.Config(), b.namespace, b.kubeconfig())
	return b
}

func (b *bench) kubeconfig() string { return filepath.Join(b.dir, "kubeconfig") }

// process is a running model.
type process struct {
	g   Gomega
	cmd *exec.Cmd
	end *sync.Once
}

func (b *bench) start(model string, args ...string) process {
	cmd := exec.Command(testenv.Binary(b.t), append([]string{"model", model, "--namespace", b.namespace}, args...)...)
	cmd.Dir, cmd.Stderr = b.dir, b.t.Output()
	cmd.Env = append(os.Environ(), "KUBECONFIG="+b.kubeconfig(), "SPARK_HOME="+b.dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	b.Expect(cmd.Start()).To(Succeed())

	p := process{g: b.WithT, cmd: cmd, end: &sync.Once{}}
	b.t.Cleanup(p.crash)
	return p
}

// crash kills the model with its children.
func (p process) crash() {
	p.end.Do(func() {
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
		_ = p.cmd.Wait()
	})
}

// stop expects SIGTERM to end the model cleanly.
func (p process) stop() {
	p.end.Do(func() {
		p.g.Expect(p.cmd.Process.Signal(syscall.SIGTERM)).To(Succeed())
		p.g.Expect(p.cmd.Wait()).To(Succeed())
	})
}

func (b *bench) object(text string) *unstructured.Unstructured {
	var object unstructured.Unstructured
	b.Expect(yaml.Unmarshal([]byte(text), &object)).To(Succeed())
	return &object
}

// install returns the namespace's applications once their CRD is served.
func (b *bench) install(crd string, group schema.GroupVersion) dynamic.ResourceInterface {
	crds := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	_, err := b.dynamic.Resource(crds).Create(b.t.Context(), b.object(crd), metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		b.Expect(err).NotTo(HaveOccurred())
	}

	apps := b.dynamic.Resource(group.WithResource("sparkapplications")).Namespace(b.namespace)
	b.Eventually(apps.List).WithArguments(b.t.Context(), metav1.ListOptions{}).ShouldNot(BeNil())
	return apps
}

// read decodes the application "etl".
func read[T any](b *bench, apps dynamic.ResourceInterface) (app T) {
	object, err := apps.Get(b.t.Context(), "etl", metav1.GetOptions{})
	b.Expect(err).NotTo(HaveOccurred())

	data, err := object.MarshalJSON()
	b.Expect(err).NotTo(HaveOccurred())
	b.Expect(json.Unmarshal(data, &app)).To(Succeed())
	return app
}

func (b *bench) pods() []corev1.Pod {
	list, err := b.core.Pods(b.namespace).List(b.t.Context(), metav1.ListOptions{})
	b.Expect(err).NotTo(HaveOccurred())
	return list.Items
}

// awaitPod returns the namespace's only pod once it is in the phase.
func (b *bench) awaitPod(phase corev1.PodPhase) corev1.Pod {
	var pods []corev1.Pod
	b.Eventually(func() []corev1.Pod {
		pods = b.pods()
		return pods
	}).Should(ConsistOf(HaveField("Status.Phase", phase)))
	return pods[0]
}
