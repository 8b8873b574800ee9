// Package live really runs the containers of one image, which is made of a Spark and a Java on the host. It needs no
// root, engine or registry. It keeps pods apart from the host's network and from most of its files, but it is no
// sandbox: it enforces no limit, and a pod can mount whatever its user can read.
package live

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/host/podnet"
	"github.com/sparkgap/sparkgap/internal/host/relay"
)

// Image is the name of the image.
const Image = "sparkgap.invalid/spark:real"

// Options is what an Engine is made of.
type Options struct {
	SparkHome, JavaHome string
	// Dir is an empty directory for the claims' volumes.
	Dir     string
	Network *podnet.Network
	// APIServer is the URL to which a pod's connections go, unless it is intercepted.
	APIServer string
	Client    kubernetes.Interface
}

// Engine runs containers for all the nodes of a cluster.
type Engine struct {
	opts Options
	api  *relay.Relay

	mu sync.Mutex
	// running has the containers that have started and not exited.
	running map[*container]struct{}
	// hooks has the namespaces that are intercepted.
	hooks map[string]func(*corev1.Pod) clusters.Interception
}

// New returns an engine, which must be closed.
func New(opts Options) *Engine {
	e := &Engine{
		opts:    opts,
		running: map[*container]struct{}{},
		hooks:   map[string]func(*corev1.Pod) clusters.Interception{},
	}
	e.api = relay.NewRouter(opts.Network.API, e.dialAPI)
	return e
}

// Close kills every container.
func (e *Engine) Close() error {
	for _, c := range e.containers(corev1.NamespaceAll) {
		c.Kill()
	}
	return e.api.Close()
}

// Intercept implements clusters.Interceptable.
func (e *Engine) Intercept(namespace string, hook func(*corev1.Pod) clusters.Interception) (stop func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.hooks[namespace] = hook

	return func() {
		e.mu.Lock()
		delete(e.hooks, namespace)
		e.mu.Unlock()

		for _, c := range e.containers(namespace) {
			c.Kill()
		}
	}
}

func (e *Engine) interception(pod *corev1.Pod) clusters.Interception {
	e.mu.Lock()
	hook := e.hooks[pod.Namespace]
	e.mu.Unlock()

	if hook == nil {
		return clusters.Interception{}
	}
	return hook(pod)
}

// containers returns those that run in a namespace, or in all of them.
func (e *Engine) containers(namespace string) []*container {
	e.mu.Lock()
	defer e.mu.Unlock()

	var found []*container
	for c := range e.running {
		if namespace == corev1.NamespaceAll || c.pod.Namespace == namespace {
			found = append(found, c)
		}
	}
	return found
}

// dialAPI opens the far end of a pod's connection to the API server. Each pod knows that server by the pod's own
// address, which tells who is calling.
func (e *Engine) dialAPI(ctx context.Context, from net.Conn) (net.Conn, error) {
	address := from.LocalAddr().(*net.TCPAddr).IP.String()

	for _, c := range e.containers(corev1.NamespaceAll) {
		if c.address != address {
			continue
		}

		url := e.opts.APIServer
		if c.interception.API != nil {
			url = c.interception.API.Host
		}
		return relay.To("tcp", strings.TrimPrefix(url, "https://"))(ctx)
	}
	return nil, errors.New("no pod has the address " + address)
}

// Share has a node's script mount the image's parts and the claims' volumes, as /run/spark, /run/java and /run/claims.
// They may be under a path that the node covers.
func (e *Engine) Share(nodeDir string) error {
	links := filepath.Join(nodeDir, "shared")
	if err := os.Mkdir(links, 0o700); err != nil {
		return err
	}

	for name, target := range map[string]string{"spark": e.opts.SparkHome, "java": e.opts.JavaHome, "claims": e.opts.Dir} {
		if err := os.Symlink(target, filepath.Join(links, name)); err != nil {
			return err
		}
	}
	return nil
}
