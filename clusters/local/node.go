package local

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/clusters/local/internal/hollow"
	"github.com/sparkgap/sparkgap/internal/host/proc"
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

// nodeRole says whose pods a node runs.
type nodeRole int

const (
	sharedNode    nodeRole = iota // any arm's
	dedicatedNode                 // only those that name it
)

type node struct {
	cluster *Cluster
	name    string
	role    nodeRole
	// dir is /run/node to the kubelet.
	dir     string
	runtime *hollow.Runtime
	// relay is the kubelet's way to the API server.
	relay   *relay.Relay
	kubelet *component
	// serverFlags has the kubelet serve logs. Without it the kubelet listens on nothing.
	serverFlags []string
}

// AddNode adds a shared node, and returns its name once it is Ready.
func (c *Cluster) AddNode(ctx context.Context) (string, error) {
	n, err := c.addNode(ctx, sharedNode)
	if err != nil {
		return "", err
	}
	return n.name, nil
}

// Node implements clusters.Cluster. Each call starts a new kubelet.
func (c *Cluster) Node(ctx context.Context) (clusters.Node, clusters.Release, error) {
	n, err := c.addNode(ctx, dedicatedNode)
	if err != nil {
		return nil, nil, err
	}
	return n, n.remove, nil
}

func (c *Cluster) addNode(ctx context.Context, role nodeRole) (*node, error) {
	n, err := c.startNode(role)
	if err != nil {
		return nil, err
	}

	if err := c.until(ctx, n.usable); err != nil {
		return nil, errors.Join(err, n.remove(context.WithoutCancel(ctx)))
	}
	return n, nil
}

func (c *Cluster) startNode(role nodeRole) (*node, error) {
	n, err := c.newNode(role)
	if err != nil {
		return nil, err
	}
	if c.spark != nil {
		if n.serverFlags, err = n.prepareForSpark(); err != nil {
			return nil, err
		}
	}

	n.relay, err = c.startRelay(filepath.Join(n.dir, "kubeconfig"))
	if err != nil {
		return nil, err
	}

	select {
	case <-c.serving:
		if err := n.register(c.alive); err != nil {
			return nil, err
		}
	default: // boot registers it.
	}

	// The kubelet may start a container, which needs its PID, before start returns.
	n.kubelet = c.add("kubelet-"+n.name, n.launchKubelet)
	if err := n.kubelet.start(); err != nil {
		return nil, err
	}
	return n, nil
}

// newNode names a node, makes its directory and starts its runtime.
func (c *Cluster) newNode(role nodeRole) (*node, error) {
	c.mu.Lock()
	defer c.mu.Unlock()

	name := fmt.Sprintf("node-%d", len(c.nodes)+1)
	n := &node{cluster: c, name: name, role: role, dir: c.path(name)}
	if err := os.MkdirAll(filepath.Join(n.dir, "run"), 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(n.dir, "kubelet.yaml"), kubeletConfig, 0o600); err != nil {
		return nil, err
	}

	listener, err := relay.ListenUnix(filepath.Join(n.dir, "cri.sock"))
	if err != nil {
		return nil, err
	}
	n.runtime = hollow.Serve(listener, kubeletRoot)
	c.cleanups.Push(func() error {
		n.runtime.Close()
		return nil
	})

	c.nodes = append(c.nodes, n)
	return n, nil
}

func (n *node) launchKubelet(log string) (*proc.Process, error) {
	argv := []string{
		"/bin/sh", "-c", nodeScript, n.name, filepath.Join(n.cluster.binDir, "kubelet"),
		"--config=/run/node/kubelet.yaml", "--kubeconfig=/run/node/kubeconfig",
		"--hostname-override=" + n.name, "--cloud-provider=external",
	}
	argv = append(argv, n.cluster.kubeletGates...)
	cmd := n.cluster.isolate(append(argv, n.serverFlags...))
	cmd.Dir = n.dir
	cmd.Env = append(cmd.Env, "NODE_DISK="+n.diskSize())

	// A kubelet gives a pod's token to the pod's runAsUser, and does not start the pod if it cannot.
	return proc.StartPrepared(cmd, log, userns.IgnoreChown)
}

// diskSize is small wherever the disk may be filled. Real jobs keep their shuffles on it.
func (n *node) diskSize() string {
	if n.cluster.spark != nil && n.role == sharedNode {
		return "4g"
	}
	return "128m"
}

// register creates the Node as a cloud provider would. Left to itself, a kubelet looks its name up in DNS and
// publishes the host's address.
func (n *node) register(ctx context.Context) error {
	address := corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}
	object := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.name},
		Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{address}},
	}
	if n.role == dedicatedNode {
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
	closeErr := n.relay.Close()

	deleteErr := n.cluster.client.CoreV1().Nodes().Delete(ctx, n.name, metav1.DeleteOptions{})
	return errors.Join(closeErr, kube.IgnoreNotFound(deleteErr))
}

func (n *node) Name() string { return n.name }
