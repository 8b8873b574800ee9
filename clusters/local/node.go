package local

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/clusters/local/internal/hollow"
	"github.com/sparkgap/sparkgap/internal/host/relay"
	"github.com/sparkgap/sparkgap/internal/host/userns"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// kubeletRoot is a small tmpfs in each node's mount namespace.
const kubeletRoot = "/var/lib/kubelet"

var (
	//go:embed node.sh
	nodeScript string
	//go:embed kubelet.yaml
	kubeletConfig []byte
)

type node struct {
	cluster   *Cluster
	name      string
	dedicated bool
	runtime   *hollow.Runtime
	line      *relay.Relay
	kubelet   *component
}

// AddNode adds a shared node, and returns its name once it is Ready.
func (c *Cluster) AddNode(ctx context.Context) (string, error) {
	n, err := c.addNode(ctx, false)
	if err != nil {
		return "", err
	}
	return n.name, nil
}

// Node implements clusters.Cluster. Each call starts a new kubelet.
func (c *Cluster) Node(ctx context.Context) (clusters.Node, clusters.Release, error) {
	n, err := c.addNode(ctx, true)
	if err != nil {
		return nil, nil, err
	}
	return n, n.remove, nil
}

func (c *Cluster) addNode(ctx context.Context, dedicated bool) (*node, error) {
	n, err := c.startNode(dedicated)
	if err != nil {
		return nil, err
	}
	if err := c.until(ctx, n.usable); err != nil {
		return nil, errors.Join(err, n.remove(context.WithoutCancel(ctx)))
	}
	return n, nil
}

func (c *Cluster) startNode(dedicated bool) (*node, error) {
	n, dir, err := c.newNode(dedicated)
	if err != nil {
		return nil, err
	}
	if n.line, err = c.line(filepath.Join(dir, "kubeconfig")); err != nil {
		return nil, err
	}
	select {
	case <-c.serving:
		if err := n.register(c.alive); err != nil {
			return nil, err
		}
	default: // boot registers it.
	}
	n.kubelet, err = c.run("kubelet-"+n.name, func() *exec.Cmd {
		cmd := exec.Command("/bin/sh", "-c", nodeScript, n.name, filepath.Join(c.binDir, "kubelet"),
			"--config=kubelet.yaml", "--kubeconfig=kubeconfig", "--hostname-override="+n.name, "--cloud-provider=external")
		cmd.Dir = dir
		userns.Isolate(cmd)
		return cmd
	})
	return n, err
}

// newNode names a node, makes its directory and starts its runtime.
func (c *Cluster) newNode(dedicated bool) (*node, string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := &node{cluster: c, name: fmt.Sprintf("node-%d", len(c.nodes)+1), dedicated: dedicated}
	dir := c.path(n.name)
	if err := errors.Join(os.MkdirAll(filepath.Join(dir, "run"), 0o700), os.WriteFile(filepath.Join(dir, "kubelet.yaml"), kubeletConfig, 0o600)); err != nil {
		return nil, "", err
	}
	listener, err := relay.ListenUnix(filepath.Join(dir, "cri.sock"))
	if err != nil {
		return nil, "", err
	}
	n.runtime = hollow.Serve(listener, kubeletRoot)
	c.nodes = append(c.nodes, n)
	c.cleanups = append(c.cleanups, func() error {
		n.runtime.Close()
		return nil
	})
	return n, dir, nil
}

// register creates the Node as a cloud provider would. Left to itself, a kubelet looks its name up in DNS and
// publishes the host's address.
func (n *node) register(ctx context.Context) error {
	object := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.name},
		Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}}},
	}
	if n.dedicated {
		kube.Dedicate(object)
	}
	return kube.EnsureNode(ctx, n.cluster.client, object)
}

func (n *node) usable(ctx context.Context) error {
	return kube.NodeUsable(ctx, n.cluster.client, n.name, clusters.DedicatedKey)
}

func (n *node) remove(ctx context.Context) error {
	n.kubelet.stop()
	n.runtime.Close()
	return errors.Join(n.line.Close(), kube.IgnoreNotFound(n.cluster.client.CoreV1().Nodes().Delete(ctx, n.name, metav1.DeleteOptions{})))
}

func (n *node) Name() string { return n.name }

func (n *node) Stop(context.Context) (clusters.Undo, error) {
	n.kubelet.stop()
	return func(ctx context.Context) error {
		if err := n.register(ctx); err != nil {
			return err
		}
		return n.kubelet.start()
	}, nil
}

func (n *node) Partition(context.Context) (clusters.Undo, error) {
	n.line.Cut()
	return func(context.Context) error {
		n.line.Mend()
		return nil
	}, nil
}

// FillDisk reaches the node's tmpfs through the kubelet's /proc entry. It leaves a twentieth free: that is past the
// eviction threshold, and lets the kubelet go on writing.
func (n *node) FillDisk(context.Context) (clusters.Undo, error) {
	pid := n.kubelet.pid()
	if pid == 0 {
		return nil, fmt.Errorf("cannot fill the disk of %s while it is stopped", n.name)
	}
	root := fmt.Sprintf("/proc/%d/root%s", pid, kubeletRoot)
	var disk syscall.Statfs_t
	if err := syscall.Statfs(root, &disk); err != nil {
		return nil, err
	}
	const tmpfsMagic = 0x01021994
	if disk.Type != tmpfsMagic {
		return nil, fmt.Errorf("%s is not the node's own tmpfs: refusing to fill it", root)
	}
	filler := filepath.Join(root, "filler")
	size := (int64(disk.Bavail) - int64(disk.Blocks)/20) * int64(disk.Bsize) //nolint:unconvert // Bsize differs by platform.
	if err := os.WriteFile(filler, make([]byte, max(0, size)), 0o600); err != nil {
		return nil, err
	}
	return func(context.Context) error {
		if n.kubelet.pid() != pid {
			return nil // The tmpfs ended with that kubelet.
		}
		return os.Remove(filler)
	}, nil
}
