// Package local runs a real Kubernetes cluster as ordinary processes on Linux, with no root, engine or images.
//
// etcd is embedded. The API server, controller manager, scheduler and one kubelet per node are the upstream
// binaries. Only the container runtime is a stand-in: it runs nothing, or only Spark. Everything listens on loopback,
// with fresh credentials, and ends with the process that started it.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/clusters/local/internal/live"
	"github.com/sparkgap/sparkgap/internal/host/cleanup"
	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/host/limits"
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
	// SparkHome is an unpacked Spark. With it, the containers of Info().SparkImage really run, on the Java of
	// $JAVA_HOME or of the path. They are processes of this user, and this is no sandbox.
	SparkHome string
	// LogDir, if set, gets the components' logs if the start fails.
	LogDir string
	// Progress is told of each slow step.
	Progress func(string)
}

// Cluster is a running local cluster.
type Cluster struct {
	binDir, dir string
	version     string
	// kubeletGates are flags for every kubelet.
	kubeletGates                 []string
	config                       *rest.Config
	client                       kubernetes.Interface
	etcd                         *etcd
	apiServer, controllerManager *component
	cleanups                     cleanup.Stack

	// spark is nil, and sparkHome empty, unless Spark's containers really run.
	sparkHome string
	spark     *sparkRuntime
	// serving is closed once the API server answers. Until then the other components' connections are held.
	serving chan struct{}
	// alive ends, with the reason, when a part of the cluster fails or the cluster is closed.
	alive context.Context
	end   context.CancelCauseFunc

	mu         sync.Mutex
	nodes      []*node
	components []*component
}

var _ clusters.Supervised = (*Cluster)(nil)

// Start returns a cluster whose nodes are Ready. The context bounds the start, not the cluster's life.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	if err := checkHost(); err != nil {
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

	c := &Cluster{binDir: binDir, dir: dir, sparkHome: opts.SparkHome, serving: make(chan struct{})}
	c.alive, c.end = context.WithCancelCause(context.Background())
	c.cleanups.Push(remove)

	if err := c.boot(ctx, max(1, opts.Nodes)); err != nil {
		err = fmt.Errorf("starting the local cluster: %w", err)
		if opts.LogDir != "" && ctx.Err() == nil {
			err = errors.Join(fmt.Errorf("%w\nThe components' logs are in %s", err, opts.LogDir), c.ExportLogs(opts.LogDir))
		}
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func checkHost() error {
	if _, err := limits.CheckOpenFiles(); err != nil {
		return err
	}
	if _, err := limits.CheckSpace(os.TempDir()); err != nil {
		return err
	}
	if _, err := limits.CheckExec(os.TempDir(), "TMPDIR"); err != nil {
		return err
	}
	if err := userns.Check(); err != nil {
		return err
	}
	return userns.CheckCgroups()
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

func (c *Cluster) boot(ctx context.Context, nodeCount int) (err error) {
	if err := c.writeCredentials(); err != nil {
		return err
	}
	if c.sparkHome != "" {
		if err := c.useToken(); err != nil {
			return err
		}
	}
	if err := c.startEtcd(); err != nil {
		return err
	}
	if err := c.startAPIServer(); err != nil {
		return err
	}
	go c.supervise()

	if c.sparkHome != "" {
		if err := c.startSparkRuntime(ctx); err != nil {
			return err
		}
	}

	// The scheduler and the kubelets load while the API server does.
	if err := c.startScheduler(); err != nil {
		return err
	}
	if c.kubeletGates, err = kubeletGates(ctx, c.binDir); err != nil {
		return err
	}
	var nodes []*node
	for range nodeCount {
		n, err := c.startNode(sharedNode)
		if err != nil {
			return err
		}
		nodes = append(nodes, n)
	}

	if err := c.awaitAPIServer(ctx, nodes); err != nil {
		return err
	}
	if err := c.startControllerManager(); err != nil {
		return err
	}
	if c.spark != nil {
		if err := c.spark.engine.ProvisionClaims(c.alive); err != nil {
			return err
		}
	}
	if err := c.awaitUsable(ctx, nodes); err != nil {
		return err
	}
	return c.readVersion()
}

// awaitAPIServer registers the first nodes before it lets their kubelets reach the API server.
func (c *Cluster) awaitAPIServer(ctx context.Context, nodes []*node) error {
	if err := c.until(ctx, c.answers("/version")); err != nil {
		return err
	}
	for _, n := range nodes {
		if err := c.until(ctx, n.register); err != nil {
			return err
		}
	}

	close(c.serving)
	return c.until(ctx, c.answers("/readyz"))
}

// awaitUsable waits until pods can run.
func (c *Cluster) awaitUsable(ctx context.Context, nodes []*node) error {
	return c.until(ctx, func(ctx context.Context) error {
		for _, n := range nodes {
			if err := n.usable(ctx); err != nil {
				return err
			}
		}
		return kube.NamespaceUsable(ctx, c.client, "default")
	})
}

func (c *Cluster) readVersion() error {
	info, err := c.client.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	c.version = strings.TrimPrefix(info.GitVersion, "v")
	return nil
}

// until waits for check, and gives up as soon as the cluster breaks.
func (c *Cluster) until(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	unlink := context.AfterFunc(c.alive, func() { cancel(context.Cause(c.alive)) })
	defer unlink()

	ctx, stop := context.WithTimeout(ctx, startTimeout)
	defer stop()
	return kube.Until(ctx, check)
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

// Config implements clusters.Cluster.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

// Info implements clusters.Cluster.
func (c *Cluster) Info() clusters.Info {
	info := clusters.Info{
		Kind:            "local",
		Version:         c.version,
		Image:           "sparkgap.invalid/driver:hollow",
		StandIns:        []string{"container runtime: hollow (no container really runs)"},
		NodeFaults:      true,
		ReachesLoopback: true,
		NodesOnDemand:   true,
	}
	if c.spark != nil {
		info.SparkImage = live.Image
	}
	return info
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

// Close implements clusters.Cluster. It may be called more than once.
func (c *Cluster) Close() error {
	c.end(errors.New("the cluster was closed"))
	return c.cleanups.Close()
}
