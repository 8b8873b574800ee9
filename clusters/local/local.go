// Package local runs a real Kubernetes cluster as ordinary processes on Linux, with no root, engine or images.
//
// etcd is embedded. The API server, controller manager, scheduler and one kubelet per node are the upstream
// binaries. Only the container runtime is a stand-in: it runs nothing. Everything listens on loopback, with fresh
// credentials, and ends with the process that started it.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/host/userns"
	"github.com/sparkgap/sparkgap/internal/kube"
)

const startTimeout = 3 * time.Minute

// Options configures a cluster. The zero value is ready to use.
type Options struct {
	// Version is the Kubernetes version to take from the cache, or to fetch into it.
	Version string
	// BinDir holds kube-apiserver, kube-controller-manager, kube-scheduler and kubelet. It overrides Version.
	BinDir string
	// Nodes is the number of shared nodes to start with. The default is one.
	Nodes int
	// Progress is told of each slow step.
	Progress func(string)
}

// Cluster is a running local cluster.
type Cluster struct {
	binDir, dir string
	version     string
	config      *rest.Config
	client      kubernetes.Interface
	apiServer   *component
	// serving is closed once the API server answers. Until then the other components' connections are held.
	serving chan struct{}
	// alive ends, with the reason, when a component dies or the cluster is closed.
	alive context.Context
	die   context.CancelCauseFunc

	mu       sync.Mutex
	nodes    []*node
	cleanups []func() error
}

var _ clusters.Cluster = (*Cluster)(nil)

// Start returns a cluster whose nodes are Ready. The context bounds the start, not the cluster's life.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	if err := userns.Check(); err != nil {
		return nil, err
	}
	if _, err := userns.Cgroups(); err != nil {
		return nil, err
	}
	binDir, err := binaries(ctx, opts)
	if err != nil {
		return nil, err
	}
	dir, remove, err := proc.TempDir("sparkgap-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{binDir: binDir, dir: dir, serving: make(chan struct{})}
	c.alive, c.die = context.WithCancelCause(context.Background())
	c.onClose(remove)
	if err := c.boot(ctx, max(1, opts.Nodes)); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the local cluster: %w", err), c.Close())
	}
	return c, nil
}

func binaries(ctx context.Context, opts Options) (string, error) {
	if opts.BinDir != "" {
		return fetch.CheckKubeBin(opts.BinDir)
	}
	cache, err := fetch.Open(opts.Progress)
	if err != nil {
		return "", err
	}
	return cache.Kubernetes(ctx, cmp.Or(opts.Version, fetch.DefaultKubernetes))
}

// boot starts the scheduler and the kubelets beside the API server, so that they load while it does.
func (c *Cluster) boot(ctx context.Context, nodes int) error {
	var shared []*node
	steps := []func() error{
		c.writeCredentials,
		c.startAPIServer,
		c.startScheduler,
		func() error {
			for range nodes {
				n, err := c.startNode(false)
				if err != nil {
					return err
				}
				shared = append(shared, n)
			}
			return nil
		},
		func() error { return c.until(ctx, c.answers("/version")) },
		func() error {
			defer close(c.serving)
			for _, n := range shared {
				if err := c.until(ctx, n.register); err != nil {
					return err
				}
			}
			return nil
		},
		func() error { return c.until(ctx, c.answers("/readyz")) },
		c.startControllerManager,
		func() error {
			return c.until(ctx, func(ctx context.Context) error {
				for _, n := range shared {
					if err := n.usable(ctx); err != nil {
						return err
					}
				}
				return kube.NamespaceUsable(ctx, c.client, "default")
			})
		},
		c.readVersion,
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) readVersion() error {
	info, err := c.client.Discovery().ServerVersion()
	if err == nil {
		c.version = strings.TrimPrefix(info.GitVersion, "v")
	}
	return err
}

// until waits for check, and gives up as soon as a component dies.
func (c *Cluster) until(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.alive, func() { cancel(context.Cause(c.alive)) })()
	ctx, stop := context.WithTimeout(ctx, startTimeout)
	defer stop()
	return kube.Until(ctx, check)
}

// Config implements clusters.Cluster.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

// Info implements clusters.Cluster.
func (c *Cluster) Info() clusters.Info {
	return clusters.Info{
		Kind: "local", Version: c.version, Image: "sparkgap.invalid/driver:hollow", NodeFaults: true,
		ReachesLoopback: true, NodesOnDemand: true,
		StandIns: []string{"container runtime: hollow (no container really runs)"},
	}
}

// Namespace implements clusters.Cluster.
func (c *Cluster) Namespace(ctx context.Context, name string) (string, clusters.Release, error) {
	remove, err := kube.CreateNamespace(ctx, c.client, name)
	return name, remove, err
}

// Finish implements clusters.Cluster.
func (c *Cluster) Finish(_ context.Context, namespace, pod string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range c.nodes {
		if n.runtime.Finish(namespace, pod) {
			return nil
		}
	}
	return fmt.Errorf("pod %s/%s has no running container", namespace, pod)
}

// Wait blocks until ctx ends, and returns nil, or until a component dies, and returns its last words.
func (c *Cluster) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-c.alive.Done():
		return context.Cause(c.alive)
	}
}

func (c *Cluster) onClose(cleanup func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cleanups = append(c.cleanups, cleanup)
}

// Close implements clusters.Cluster. It may be called more than once.
func (c *Cluster) Close() error {
	c.die(errors.New("the cluster was closed"))
	c.mu.Lock()
	cleanups := c.cleanups
	c.cleanups = nil
	c.mu.Unlock()
	var errs []error
	for _, cleanup := range slices.Backward(cleanups) {
		errs = append(errs, cleanup())
	}
	return errors.Join(errs...)
}
