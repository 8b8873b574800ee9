package kind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/kind/pkg/cluster/nodes"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// smallDisk moves the kubelet's directory, which is on the host's disk, to a tmpfs, and turns eviction on for it.
const smallDisk = `cd /var/lib/kubelet
[ "$(stat -f -c %T .)" = tmpfs ] && exit
systemctl stop kubelet
mount -t tmpfs -o size=128m disk /var/lib/kubelet
cp -a pki *.yaml *.env /var/lib/kubelet
sed -i 's/nodefs.available: .*/nodefs.available: 10%/; /^evictionPressureTransitionPeriod:/d' /var/lib/kubelet/config.yaml
echo 'evictionPressureTransitionPeriod: 1s' >>/var/lib/kubelet/config.yaml
systemctl start kubelet`

// fillDisk leaves a twentieth free, and refuses anything but the tmpfs.
const fillDisk = `cd /var/lib/kubelet
[ "$(stat -f -c %T .)" = tmpfs ]
head -c $(($(stat -f -c '(%a - %b / 20) * %S' .))) /dev/zero >filler`

// firewall inserts (-I) or deletes (-D) the rules that keep a node from the API server. The control plane has an
// address in each family, and a kubelet that loses one takes the other.
func firewall(verb string) string {
	rule := verb + " OUTPUT -p tcp --dport 6443 -j REJECT --reject-with tcp-reset"
	return "iptables " + rule + "\n[ -z \"$(ip -6 address show scope global)\" ] || ip6tables " + rule
}

type worker struct {
	cluster   *Cluster
	container nodes.Node
}

// checkManaged refuses a cluster that sparkgap did not make.
func (c *Cluster) checkManaged(ctx context.Context) error {
	managed, err := c.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: kube.LabelManaged})
	if err != nil {
		return err
	}

	if len(managed.Items) == 0 {
		return fmt.Errorf("the kind cluster %s was not made by sparkgap, which would change its nodes: "+
			"choose another name, or use --cluster existing", c.opts.Name)
	}
	return nil
}

// assignNodes opens the control plane to pods and sets the workers aside.
func (c *Cluster) assignNodes(ctx context.Context) error {
	c.free = make(chan *worker, len(c.nodes)-1)
	for _, container := range c.nodes {
		if strings.HasSuffix(container.String(), "-control-plane") {
			if err := c.updateNode(ctx, container.String(), untaintControlPlane); err != nil {
				return err
			}
			continue
		}

		w := &worker{cluster: c, container: container}
		if err := w.run(ctx, smallDisk); err != nil {
			return err
		}
		if err := c.updateNode(ctx, w.Name(), kube.Dedicate); err != nil {
			return err
		}
		c.free <- w
	}
	return nil
}

func untaintControlPlane(node *corev1.Node) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == "node-role.kubernetes.io/control-plane"
	})
}

func (c *Cluster) updateNode(ctx context.Context, name string, change func(*corev1.Node)) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := c.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}

		change(node)
		_, err = c.client.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
}

// Node implements clusters.Cluster. It waits for a worker that is free and has recovered from its last arm.
func (c *Cluster) Node(ctx context.Context) (clusters.Node, clusters.Release, error) {
	if cap(c.free) == 0 {
		return nil, nil, fmt.Errorf("node faults need a worker: %w", clusters.ErrUnsupported)
	}

	var w *worker
	select {
	case w = <-c.free:
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	release := func(context.Context) error {
		c.free <- w
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	err := kube.Until(ctx, func(ctx context.Context) error {
		return kube.NodeUsable(ctx, c.client, w.Name(), clusters.DedicatedKey)
	})
	if err != nil {
		return nil, nil, errors.Join(err, release(ctx))
	}
	return w, release, nil
}

func (w *worker) run(ctx context.Context, script string) error {
	return explain(w.container.CommandContext(ctx, "sh", "-ec", script).Run())
}

func (w *worker) undo(script string) clusters.Undo {
	return func(ctx context.Context) error { return w.run(ctx, script) }
}

func (w *worker) Name() string { return w.container.String() }

func (w *worker) Stop(ctx context.Context) (clusters.Undo, error) {
	return w.restart, w.run(ctx, "systemctl stop kubelet")
}

func (w *worker) restart(ctx context.Context) error {
	// A deleted Node comes back already set aside, so that no other arm's pod lands on it.
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: w.Name()}}
	kube.Dedicate(node)
	if err := kube.EnsureNode(ctx, w.cluster.client, node); err != nil {
		return err
	}

	return w.run(ctx, "systemctl start kubelet")
}

func (w *worker) FillDisk(ctx context.Context) (clusters.Undo, error) {
	return w.undo("rm -f /var/lib/kubelet/filler"), w.run(ctx, fillDisk)
}

func (w *worker) Partition(ctx context.Context) (clusters.Undo, error) {
	return w.undo(firewall("-D")), w.run(ctx, firewall("-I"))
}
