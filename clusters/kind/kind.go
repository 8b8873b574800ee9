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
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/host/engine"
	"github.com/sparkgap/sparkgap/internal/host/proc"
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
	free     chan *worker
	cleanups []func() error
}

var _ clusters.Cluster = (*Cluster)(nil)

// Start returns a cluster whose nodes are Ready and have the driver's stand-in image.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	image, err := nodeImage(opts)
	if err != nil {
		return nil, err
	}
	opts.Name = cmp.Or(opts.Name, "sparkgap-"+rand.String(5))
	c := &Cluster{opts: opts}
	if c.engine, err = engine.Find(ctx); err != nil {
		return nil, err
	}
	c.provider = provider(c.engine)
	existing, err := c.provider.List()
	if err != nil {
		return nil, explain(err)
	}
	reused := slices.Contains(existing, opts.Name)
	if !reused {
		err = c.create(ctx, image)
	}
	if err == nil {
		err = c.connect(ctx, reused)
	}
	if err != nil {
		if left, _ := c.provider.ListNodes(opts.Name); len(left) > 0 && opts.LogDir != "" && ctx.Err() == nil && c.ExportLogs(opts.LogDir) == nil {
			err = fmt.Errorf("%w\nThe nodes' logs are in %s", err, opts.LogDir)
		}
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) create(ctx context.Context, image string) error {
	offline, err := c.ensureImage(ctx, image)
	if err != nil {
		return err
	}
	config := &v1alpha4.Cluster{
		Nodes:      []v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole, Labels: map[string]string{kube.LabelManaged: "true"}}},
		Networking: v1alpha4.Networking{APIServerAddress: "127.0.0.1"},
	}
	for range c.opts.Workers {
		config.Nodes = append(config.Nodes, v1alpha4.Node{Role: v1alpha4.WorkerRole})
	}
	if offline {
		config.Networking.DisableDefaultCNI, config.Networking.KubeProxyMode = true, "none"
	}
	dir, remove, err := proc.TempDir("sparkgap-kind-")
	if err != nil {
		return err
	}
	c.cleanups = append(c.cleanups, remove)
	kubeconfig := filepath.Join(dir, "kubeconfig")
	if err := c.deleteAtEnd(ctx, kubeconfig); err != nil {
		return err
	}
	c.say(fmt.Sprintf("creating the kind cluster %s with %s, which takes about a minute", c.opts.Name, c.engine))
	return explain(c.provider.Create(c.opts.Name, cluster.CreateWithV1Alpha4Config(config), cluster.CreateWithNodeImage(image),
		cluster.CreateWithKubeconfigPath(kubeconfig), cluster.CreateWithRetain(true)))
}

// deleteAtEnd arranges for the cluster to go, even if the harness is killed. The network goes with it if it is new
// and no other cluster has joined it.
func (c *Cluster) deleteAtEnd(ctx context.Context, kubeconfig string) error {
	if c.opts.Keep {
		return nil
	}
	script := `"$1" ps --all --quiet --filter "label=io.x-k8s.kind.cluster=$2" | xargs "$1" rm --force --volumes`
	_, noNetwork := c.engine.Output(ctx, "network", "inspect", network)
	if noNetwork != nil {
		script += `; "$1" network rm ` + network
	}
	watchdog, err := proc.IfKilled("/bin/sh", "-c", script, "sh", string(c.engine), c.opts.Name)
	if err != nil {
		return err
	}
	c.cleanups = append(c.cleanups, func() error {
		defer watchdog.Dismiss()
		err := c.provider.Delete(c.opts.Name, kubeconfig)
		if noNetwork != nil {
			_, _ = c.engine.Output(context.Background(), "network", "rm", network)
		}
		return explain(err)
	})
	return nil
}

func (c *Cluster) connect(ctx context.Context, reused bool) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	kubeconfig, err := c.provider.KubeConfig(c.opts.Name, false)
	if err != nil {
		return fmt.Errorf("%w\nIf the cluster is stopped, remove it: kind delete cluster --name %s", explain(err), c.opts.Name)
	}
	if c.config, err = clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig)); err != nil {
		return err
	}
	c.config.QPS = -1
	if c.client, err = kubernetes.NewForConfig(c.config); err != nil {
		return err
	}
	info, err := c.client.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	c.version = strings.TrimPrefix(info.GitVersion, "v")
	if c.nodes, err = c.provider.ListInternalNodes(c.opts.Name); err != nil {
		return explain(err)
	}
	if err := c.assignNodes(ctx, reused); err != nil {
		return err
	}
	if err := c.loadStandIn(ctx); err != nil {
		return err
	}
	return kube.Until(ctx, func(ctx context.Context) error {
		errs := []error{kube.NamespaceUsable(ctx, c.client, "default")}
		for _, n := range c.nodes {
			errs = append(errs, kube.NodeUsable(ctx, c.client, n.String(), clusters.DedicatedKey))
		}
		return errors.Join(errs...)
	})
}

// explain adds the end of a failed command's output, which kind keeps out of its errors.
func explain(err error) error {
	if failed := kindexec.RunErrorForError(err); failed != nil {
		output := strings.TrimSpace(string(failed.Output))
		return fmt.Errorf("%w\n%s", err, output[max(0, len(output)-1500):])
	}
	return err
}

func (c *Cluster) say(text string) {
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
	return clusters.Info{Kind: "kind", Version: c.version, Image: standin.Image(), NodeFaults: cap(c.free) > 0, StandIns: []string{standin.Description}}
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
func (c *Cluster) Close() error {
	var errs []error
	for _, cleanup := range slices.Backward(c.cleanups) {
		errs = append(errs, cleanup())
	}
	c.cleanups = nil
	return errors.Join(errs...)
}
