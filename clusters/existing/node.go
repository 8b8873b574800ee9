package existing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/kube"
)

var errNoNodes = fmt.Errorf("no node is set aside for faults. Choose one that may lose its pods, and run\n"+
	"  kubectl label node NODE %s=true\n  kubectl taint node NODE %[1]s:NoSchedule", clusters.DedicatedKey)

// Node implements clusters.Cluster. Only faults that go through the API work on the node: taints and a drain.
func (c *Cluster) Node(ctx context.Context) (clusters.Node, clusters.Release, error) {
	if !c.opts.AllowNodeFaults {
		return nil, nil, fmt.Errorf("node faults are %w without --allow-node-faults", clusters.ErrUnsupported)
	}

	var name string
	err := kube.Until(ctx, func(ctx context.Context) (err error) {
		name, err = c.claimNode(ctx)
		if errors.Is(err, errNoNodes) {
			return nil // Waiting would not help.
		}
		return err
	})
	if err != nil {
		return nil, nil, fmt.Errorf("waiting for a node: %w", err)
	}
	if name == "" {
		return nil, nil, fmt.Errorf("node faults are %w: %w", clusters.ErrUnsupported, errNoNodes)
	}

	var once sync.Once
	release := func(context.Context) error {
		once.Do(func() { c.unlockNode(name) })
		return nil
	}
	return node(name), release, nil
}

// tryLockNode marks a node as busy, and reports whether it was free.
func (c *Cluster) tryLockNode(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()

	wasBusy := c.busyNodes[name]
	c.busyNodes[name] = true
	return !wasBusy
}

func (c *Cluster) unlockNode(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()

	delete(c.busyNodes, name)
}

// claimNode locks the first dedicated node that is fit for an arm, or says what is wrong with each.
func (c *Cluster) claimNode(ctx context.Context) (string, error) {
	names, err := c.dedicatedNodes(ctx)
	if err != nil {
		return "", err
	}

	var obstacles []error
	for _, name := range names {
		if !c.tryLockNode(name) {
			obstacles = append(obstacles, fmt.Errorf("node %s belongs to another arm", name))
			continue
		}

		unusable := kube.NodeUsable(ctx, c.client, name, clusters.DedicatedKey)
		occupied := c.checkVacant(ctx, name)
		if unusable == nil && occupied == nil {
			return name, nil
		}
		c.unlockNode(name)
		obstacles = append(obstacles, unusable, occupied)
	}
	return "", errors.Join(obstacles...)
}

func isDedicatedTaint(taint corev1.Taint) bool {
	return taint.Key == clusters.DedicatedKey && taint.Effect == corev1.TaintEffectNoSchedule
}

func (c *Cluster) dedicatedNodes(ctx context.Context) ([]string, error) {
	nodes, err := c.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: clusters.DedicatedKey})
	if err != nil {
		return nil, err
	}

	var names []string
	for _, n := range nodes.Items {
		if slices.ContainsFunc(n.Spec.Taints, isDedicatedTaint) {
			names = append(names, n.Name)
		}
	}
	if len(names) == 0 {
		return nil, errNoNodes
	}
	return names, nil
}

// checkVacant refuses a node that still runs a workload: a NoExecute taint evicts the pods of every namespace.
func (c *Cluster) checkVacant(ctx context.Context, name string) error {
	pods, err := c.client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
		FieldSelector: "spec.nodeName=" + name + ",status.phase!=Succeeded,status.phase!=Failed",
	})
	if err != nil {
		return err
	}

	for _, pod := range pods.Items {
		owner := metav1.GetControllerOf(&pod)
		belongsToNode := owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node")
		if pod.DeletionTimestamp == nil && !belongsToNode {
			return fmt.Errorf("node %s runs the pod %s/%s, which a fault would evict: move it elsewhere first",
				name, pod.Namespace, pod.Name)
		}
	}
	return nil
}

// checkNodes fails a run that allows node faults and has no node to do them to.
func (c *Cluster) checkNodes(ctx context.Context) error {
	if !c.opts.AllowNodeFaults {
		return nil
	}

	name, err := c.claimNode(ctx)
	if err != nil {
		return exit.Usagef("--allow-node-faults: %w", err)
	}
	c.unlockNode(name)
	return nil
}

// node is a machine that sparkgap can reach only through the API server.
type node string

func (n node) Name() string { return string(n) }

func (n node) Stop(context.Context) (clusters.Undo, error) {
	return nil, fmt.Errorf("stopping a kubelet is %w", clusters.ErrUnsupported)
}

func (n node) FillDisk(context.Context) (clusters.Undo, error) {
	return nil, fmt.Errorf("filling a node's disk is %w", clusters.ErrUnsupported)
}

func (n node) Partition(context.Context) (clusters.Undo, error) {
	return nil, fmt.Errorf("cutting a node off is %w", clusters.ErrUnsupported)
}
