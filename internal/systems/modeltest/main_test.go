package modeltest_test

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/dynamic"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/testenv"
	"github.com/sparkgap/sparkgap/verify/history"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// bench is a namespace, a working directory, and a front to the API server through which a model reaches it.
type bench struct {
	*WithT
	t                      *testing.T
	cluster                clusters.Cluster
	core                   coreclient.CoreV1Interface
	dynamic                dynamic.Interface
	namespace, dir, server string

	// holdConfigMaps leaves each write of a ConfigMap hanging until its sender dies.
	holdConfigMaps atomic.Bool
	held           atomic.Int32
	mu             sync.Mutex
	owners         []history.Owner
}

func newBench(t *testing.T) *bench {
	t.Parallel()
	testenv.Binary(t)
	c := testenv.Cluster(t)
	b := &bench{
		WithT: NewWithT(t), t: t, cluster: c, namespace: testenv.Namespace(t, c), dir: t.TempDir(),
		core: coreclient.NewForConfigOrDie(c.Config()), dynamic: dynamic.NewForConfigOrDie(c.Config()),
	}
	b.SetDefaultEventuallyTimeout(2 * time.Minute)
	b.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)

	token := rand.String(32)
	front := httptest.NewTLSServer(b.front(token))
	t.Cleanup(front.Close)
	b.server = front.URL
	b.Expect(clientcmd.WriteToFile(api.Config{
		Clusters: map[string]*api.Cluster{"c": {
			Server:                   front.URL,
			CertificateAuthorityData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}),
		}},
		AuthInfos:      map[string]*api.AuthInfo{"c": {Token: token}},
		Contexts:       map[string]*api.Context{"c": {Cluster: "c", AuthInfo: "c"}},
		CurrentContext: "c",
	}, filepath.Join(b.dir, "kubeconfig"))).To(Succeed())
	return b
}

func (b *bench) front(token string) http.HandlerFunc {
	target, err := url.Parse(b.cluster.Config().Host)
	b.Expect(err).NotTo(HaveOccurred())
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	forward.Transport, err = rest.TransportFor(b.cluster.Config())
	b.Expect(err).NotTo(HaveOccurred())
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/sparkgap/owner":
			var owner history.Owner
			if r.Method != http.MethodPost || json.NewDecoder(r.Body).Decode(&owner) != nil {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			b.mu.Lock()
			defer b.mu.Unlock()
			b.owners = append(b.owners, owner)
			w.WriteHeader(http.StatusNoContent)
		case !strings.Contains(r.URL.Path, "/namespaces/"+b.namespace+"/"):
			b.t.Errorf("a request left the namespace: %s %s", r.Method, r.URL)
			w.WriteHeader(http.StatusForbidden)
		case b.holdConfigMaps.Load() && r.Method != http.MethodGet && strings.Contains(r.URL.Path, "/configmaps"):
			_, _ = io.Copy(io.Discard, r.Body)
			b.held.Add(1)
			<-r.Context().Done()
		default:
			r.Header.Del("Authorization")
			forward.ServeHTTP(w, r)
		}
	}
}

func (b *bench) published() []history.Owner {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.owners)
}

// process is a running model. crash kills it with its children; stop expects SIGTERM to end it cleanly.
type process struct{ crash, stop func() }

func (b *bench) start(model string, args ...string) process {
	cmd := exec.Command(testenv.Binary(b.t), append([]string{"model", model, "--namespace", b.namespace}, args...)...)
	cmd.Dir, cmd.Stderr = b.dir, b.t.Output()
	cmd.Env = append(os.Environ(), "KUBECONFIG="+filepath.Join(b.dir, "kubeconfig"), "SPARK_HOME="+b.dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	b.Expect(cmd.Start()).To(Succeed())
	var end sync.Once
	crash := func() {
		end.Do(func() {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			_ = cmd.Wait()
		})
	}
	b.t.Cleanup(crash)
	return process{crash: crash, stop: func() {
		end.Do(func() {
			b.Expect(cmd.Process.Signal(syscall.SIGTERM)).To(Succeed())
			b.Expect(cmd.Wait()).To(Succeed())
		})
	}}
}

func (b *bench) object(text string) *unstructured.Unstructured {
	var obj unstructured.Unstructured
	b.Expect(yaml.Unmarshal([]byte(text), &obj)).To(Succeed())
	return &obj
}

// install returns the namespace's applications once the CRD is served.
func (b *bench) install(crd string, group schema.GroupVersion) dynamic.ResourceInterface {
	crds := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	if _, err := b.dynamic.Resource(crds).Create(b.t.Context(), b.object(crd), metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		b.Expect(err).NotTo(HaveOccurred())
	}
	apps := b.dynamic.Resource(group.WithResource("sparkapplications")).Namespace(b.namespace)
	b.Eventually(apps.List).WithArguments(b.t.Context(), metav1.ListOptions{}).ShouldNot(BeNil())
	return apps
}

// read decodes the application "etl".
func read[T any](b *bench, apps dynamic.ResourceInterface) (app T) {
	obj, err := apps.Get(b.t.Context(), "etl", metav1.GetOptions{})
	b.Expect(err).NotTo(HaveOccurred())
	data, err := obj.MarshalJSON()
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
	b.Eventually(func() []corev1.Pod { pods = b.pods(); return pods }).Should(ConsistOf(HaveField("Status.Phase", phase)))
	return pods[0]
}
