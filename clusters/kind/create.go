package kind

import (
	"context"
	"fmt"
	"path/filepath"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/kind/pkg/cluster"

	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/kube"
)

func (c *Cluster) create(ctx context.Context, image string) error {
	offline, err := c.ensureImage(ctx, image)
	if err != nil {
		return err
	}

	// kind writes a kubeconfig, and this keeps it out of the user's.
	dir, remove, err := proc.TempDir("sparkgap-kind-")
	if err != nil {
		return err
	}
	c.cleanups.Push(remove)
	kubeconfig := filepath.Join(dir, "kubeconfig")

	if err := c.deleteAtEnd(ctx, kubeconfig); err != nil {
		return err
	}

	c.progress(fmt.Sprintf("creating the kind cluster %s with %s, which takes about a minute", c.opts.Name, c.engine))
	err = c.provider.Create(c.opts.Name,
		cluster.CreateWithV1Alpha4Config(clusterConfig(c.opts.Workers, offline)),
		cluster.CreateWithNodeImage(image),
		cluster.CreateWithKubeconfigPath(kubeconfig),
		cluster.CreateWithRetain(true))
	return explain(err)
}

// clusterConfig describes the cluster to kind. An offline image has no network plugin and no kube-proxy.
func clusterConfig(workers int, offline bool) *v1alpha4.Cluster {
	controlPlane := v1alpha4.Node{Role: v1alpha4.ControlPlaneRole, Labels: map[string]string{kube.LabelManaged: "true"}}
	config := &v1alpha4.Cluster{
		Nodes:      []v1alpha4.Node{controlPlane},
		Networking: v1alpha4.Networking{APIServerAddress: "127.0.0.1"},
	}

	for range workers {
		config.Nodes = append(config.Nodes, v1alpha4.Node{Role: v1alpha4.WorkerRole})
	}
	if offline {
		config.Networking.DisableDefaultCNI, config.Networking.KubeProxyMode = true, "none"
	}
	return config
}

// deleteAtEnd arranges for the cluster to go, even if the harness is killed. The network goes with it if it is new
// and no other cluster has joined it.
func (c *Cluster) deleteAtEnd(ctx context.Context, kubeconfig string) error {
	if c.opts.Keep {
		return nil
	}

	script := `"$1" ps --all --quiet --filter "label=io.x-k8s.kind.cluster=$2" | xargs "$1" rm --force --volumes`
	_, err := c.engine.Output(ctx, "network", "inspect", network)
	networkIsNew := err != nil
	if networkIsNew {
		script += `; "$1" network rm ` + network
	}
	watchdog, err := proc.IfKilled("/bin/sh", "-c", script, "sh", string(c.engine), c.opts.Name)
	if err != nil {
		return err
	}

	c.cleanups.Push(func() error {
		defer watchdog.Dismiss()
		err := c.provider.Delete(c.opts.Name, kubeconfig)
		if networkIsNew {
			_, _ = c.engine.Output(context.Background(), "network", "rm", network)
		}
		return explain(err)
	})
	return nil
}
