//go:build !unit

package apiproxy_test

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// rig is one actor, "a", behind a proxy to a real API server, and a direct view of its namespace.
type rig struct {
	*WithT
	ctx       context.Context
	namespace string
	proxy     *apiproxy.Proxy
	signals   chan apiproxy.Signal

	config *rest.Config
	client kubernetes.Interface
	admin  kubernetes.Interface
	// actor goes through the proxy, and truth does not.
	actor, truth typedv1.ConfigMapInterface
}

func newRig(t *testing.T) *rig {
	cluster := testenv.Cluster(t)
	r := &rig{
		WithT:     newWithT(t),
		ctx:       t.Context(),
		namespace: testenv.Namespace(t, cluster),
		signals:   make(chan apiproxy.Signal, 9),
	}

	var err error
	r.proxy, err = apiproxy.Start(cluster.Config(), apiproxy.Options{
		Namespace:      r.namespace,
		ProtectCluster: true,
		Namespaced:     func(_, resource string) bool { return resource == "configmaps" },
	})
	r.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = r.proxy.Close() })

	r.config = r.proxy.Add(apiproxy.Actor{Name: "a", Signal: func(s apiproxy.Signal) { r.signals <- s }})
	r.config.QPS = -1
	r.client = kubernetes.NewForConfigOrDie(r.config)
	r.admin = kubernetes.NewForConfigOrDie(cluster.Config())
	r.actor = r.client.CoreV1().ConfigMaps(r.namespace)
	r.truth = r.admin.CoreV1().ConfigMaps(r.namespace)
	return r
}

// inject arms a fault on the requests of the actor "a".
func (r *rig) inject(f apiproxy.Fault) *apiproxy.Injection {
	f.Name, f.Request.Actor = "f", "a"
	in, err := r.proxy.Inject(f)
	r.Expect(err).NotTo(HaveOccurred())
	return in
}

func (r *rig) configMaps(config *rest.Config) typedv1.ConfigMapInterface {
	return kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(r.namespace)
}

// speaking returns the actor's config, for a client that uses the given encoding.
func (r *rig) speaking(contentType string) *rest.Config {
	config := rest.CopyConfig(r.config)
	config.ContentType = contentType
	return config
}

func (r *rig) create(in typedv1.ConfigMapInterface, name string) error {
	_, err := in.Create(r.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	return err
}

func (r *rig) exists(name string) bool {
	_, err := r.truth.Get(r.ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false
	}

	r.Expect(err).NotTo(HaveOccurred())
	return true
}

// requests returns the requests so far, as in "a: create configmaps x".
func (r *rig) requests() []string {
	var lines []string
	for _, request := range requestsOf(r.proxy) {
		lines = append(lines, request.Actor+": "+request.String())
	}
	return lines
}
