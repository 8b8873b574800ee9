// Package kind runs scenarios on a kind cluster, under Docker or Podman. The control plane runs the arms' pods, and
// each worker is set aside for node faults. The user's kubeconfig is never touched.
package kind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/host/cleanup"
	"github.com/sparkgap/sparkgap/internal/host/engine"
	"github.com/sparkgap/sparkgap/internal/host/standin"
	"github.com/sparkgap/sparkgap/internal/kube"
)

const readyTimeout = 5 * time.Minute

// Options configures a cluster. The zero value makes one of a single node from the official image.
type Options struct {
	// Name is that of a cluster to reuse, or to create if there is none. Only one that sparkgap made is reused, and
	// it is never deleted. The default is a new name.
	Name string
	// Image is the node image. The default is kind's official one for Version, pinned by digest.
	Image, Version string
	// Workers is the number of nodes for faults.
	Workers int
	// Keep leaves the cluster running after Close.
	Keep bool
	// LogDir receives the nodes' logs if the start fails.
	LogDir string
	// Progress is told of each slow step.
	Progress func(string)
}

// Cluster is a running kind cluster.
type Cluster struct {
	opts     Options
	engine   engine.Engine
	provider *cluster.Provider
	config   *rest.Config
	client   kubernetes.Interface
	version  string
	nodes    []nodes.Node
	// free holds the workers that no arm has. Its capacity is their number.
	free     chan *worker
	cleanups cleanup.Stack
}

var _ clusters.Supervised = (*Cluster)(nil)

// Start returns a cluster whose nodes are Ready and have the driver's stand-in image.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	image, err := nodeImage(opts)
	if err != nil {
		return nil, err
	}
	found, err := engine.Find(ctx)
	if err != nil {
		return nil, err
	}

	opts.Name = cmp.Or(opts.Name, "sparkgap-"+rand.String(5))
	c := &Cluster{opts: opts, engine: found, provider: provider(found)}
	if err := c.start(ctx, image); err != nil {
		if ctx.Err() == nil && c.saveLogs() {
			err = fmt.Errorf("%w\nThe nodes' logs are in %s", err, opts.LogDir)
		}
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, image string) error {
	existing, err := c.provider.List()
	if err != nil {
		return explain(err)
	}
	reused := slices.Contains(existing, c.opts.Name)
	if !reused {
		if err := c.create(ctx, image); err != nil {
			return err
		}
	}

	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	if err := c.connect(); err != nil {
		return err
	}
	if reused {
		if err := c.checkManaged(ctx); err != nil {
			return err
		}
	}

	if err := c.assignNodes(ctx); err != nil {
		return err
	}
	if err := c.loadStandIn(ctx); err != nil {
		return err
	}
	return kube.Until(ctx, c.usable)
}

// connect makes the client, and finds the cluster's version and nodes.
func (c *Cluster) connect() error {
	kubeconfig, err := c.provider.KubeConfig(c.opts.Name, false)
	if err != nil {
		return fmt.Errorf("%w\nIf the cluster is stopped, remove it: kind delete cluster --name %s",
			explain(err), c.opts.Name)
	}

	c.config, err = clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
	if err != nil {
		return err
	}
	c.config.QPS = -1
	c.client, err = kubernetes.NewForConfig(c.config)
	if err != nil {
		return err
	}

	info, err := c.client.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	c.version = strings.TrimPrefix(info.GitVersion, "v")

	c.nodes, err = c.provider.ListInternalNodes(c.opts.Name)
	return explain(err)
}

// usable returns nil once pods can run on every node.
func (c *Cluster) usable(ctx context.Context) error {
	obstacles := []error{kube.NamespaceUsable(ctx, c.client, "default")}
	for _, n := range c.nodes {
		obstacles = append(obstacles, kube.NodeUsable(ctx, c.client, n.String(), clusters.DedicatedKey))
	}
	return errors.Join(obstacles...)
}

// saveLogs keeps what a failed start has left, and reports whether there was anything.
func (c *Cluster) saveLogs() bool {
	if c.opts.LogDir == "" {
		return false
	}
	left, _ := c.provider.ListNodes(c.opts.Name)
	return len(left) > 0 && c.ExportLogs(c.opts.LogDir) == nil
}

// explain adds the end of a failed command's output, which kind keeps out of its errors.
func explain(err error) error {
	if failed := kindexec.RunErrorForError(err); failed != nil {
		output := strings.TrimSpace(string(failed.Output))
		return fmt.Errorf("%w\n%s", err, output[max(0, len(output)-1500):])
	}
	return err
}

func (c *Cluster) progress(text string) {
	if c.opts.Progress != nil {
		c.opts.Progress(text)
	}
}

// Name returns the name under which the cluster can be reused.
func (c *Cluster) Name() string { return c.opts.Name }

// Config implements clusters.Cluster.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

// Info implements clusters.Cluster.
func (c *Cluster) Info() clusters.Info {
	return clusters.Info{
		Kind:       "kind",
		Version:    c.version,
		Image:      standin.Image(),
		StandIns:   []string{standin.Description},
		NodeFaults: cap(c.free) > 0,
	}
}

// Namespace implements clusters.Cluster.
func (c *Cluster) Namespace(ctx context.Context, name string) (string, clusters.Release, error) {
	remove, err := kube.CreateNamespace(ctx, c.client, name)
	return name, remove, err
}

// Finish implements clusters.Cluster.
func (c *Cluster) Finish(ctx context.Context, namespace, pod string) error {
	return standin.Finish(ctx, c.config, namespace, pod)
}

// ExportLogs writes the logs of every node into dir.
func (c *Cluster) ExportLogs(dir string) error {
	err := c.provider.CollectLogs(c.opts.Name, dir)
	// kind goes on after a part fails, and some always do: an image may have no crictl.
	if journals, _ := filepath.Glob(filepath.Join(dir, "*", "journal.log")); len(journals) > 0 {
		return nil
	}
	return explain(err)
}

// Close implements clusters.Cluster.
func (c *Cluster) Close() error { return c.cleanups.Close() }
