// Package nodefault breaks a node that belongs to one arm. It writes no pod status and no event: what follows a fault
// is the work of the kubelet and the controller manager.
package nodefault

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// Fault names a way to break a node.
type Fault string

// The faults.
const (
	// Stop kills the kubelet. Undoing it restarts the kubelet.
	Stop Fault = "stop"
	// Delete kills the kubelet and deletes the Node, as when a machine is taken away.
	Delete Fault = "delete"
	// DiskPressure fills the kubelet's disk, and returns once the Node reports the condition.
	DiskPressure Fault = "disk-pressure"
	// Partition cuts the kubelet off from the API server.
	Partition Fault = "partition"
	// Taint adds a NoExecute taint that nothing tolerates.
	Taint Fault = "taint"
	// OutOfService adds the taint that declares a dead node fenced.
	OutOfService Fault = "out-of-service"
	// Drain cordons the node and evicts its pods through the Eviction API. It waits while a budget forbids that,
	// and fails if there is no pod to evict.
	Drain Fault = "drain"
)

// target is a node, with the client and the namespace of its arm.
type target struct {
	clusters.Node
	client    kubernetes.Interface
	namespace string
}

// faults return their Undo even with an error, if they may have done part of their work.
var faults = map[Fault]func(target, context.Context) (clusters.Undo, error){
	Stop:         target.Stop,
	Delete:       target.delete,
	DiskPressure: target.diskPressure,
	Partition:    target.Partition,
	Taint:        taintWith("sparkgap.dev/fault"),
	OutOfService: taintWith(corev1.TaintNodeOutOfService),
	Drain:        target.drain,
}

// Validate reports an unknown fault.
func (f Fault) Validate() error {
	return suggest.Check("node fault", f, slices.Sorted(maps.Keys(faults)))
}

// Inject returns once the fault has taken effect. If it fails, what it did has been undone. A drain evicts only the
// pods of the given namespace.
func (f Fault) Inject(
	ctx context.Context, client kubernetes.Interface, node clusters.Node, namespace string,
) (clusters.Undo, error) {
	if err := f.Validate(); err != nil {
		return nil, err
	}

	undo, err := faults[f](target{node, client, namespace}, ctx)
	if err == nil {
		return undo, nil
	}

	if undo != nil {
		err = errors.Join(err, undo(context.WithoutCancel(ctx)))
	}
	return nil, fmt.Errorf("%s on node %s: %w", f, node.Name(), err)
}

func (t target) delete(ctx context.Context) (clusters.Undo, error) {
	undo, err := t.Stop(ctx)
	if err != nil {
		return undo, err
	}

	return undo, t.client.CoreV1().Nodes().Delete(ctx, t.Name(), metav1.DeleteOptions{})
}

func (t target) diskPressure(ctx context.Context) (clusters.Undo, error) {
	undo, err := t.FillDisk(ctx)
	if err != nil {
		return undo, err
	}

	return undo, kube.Until(ctx, func(ctx context.Context) error {
		node, err := t.client.CoreV1().Nodes().Get(ctx, t.Name(), metav1.GetOptions{})
		if err != nil {
			return err
		}

		if kube.NodeCondition(node, corev1.NodeDiskPressure) != corev1.ConditionTrue {
			return errors.New("the kubelet does not report DiskPressure")
		}
		return nil
	})
}

// taintWith returns the fault that adds a NoExecute taint with the key.
func taintWith(key string) func(target, context.Context) (clusters.Undo, error) {
	remove := func(spec *corev1.NodeSpec) {
		spec.Taints = slices.DeleteFunc(spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
	}
	add := func(spec *corev1.NodeSpec) {
		remove(spec)
		spec.Taints = append(spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute})
	}

	return func(t target, ctx context.Context) (clusters.Undo, error) {
		return t.undoBy(remove), t.edit(ctx, add)
	}
}

// edit changes the Node's spec, on top of whatever the kubelet and the controllers write meanwhile.
func (t target) edit(ctx context.Context, change func(*corev1.NodeSpec)) error {
	nodes := t.client.CoreV1().Nodes()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := nodes.Get(ctx, t.Name(), metav1.GetOptions{})
		if err != nil {
			return err
		}

		change(&node.Spec)
		_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
}

func (t target) undoBy(change func(*corev1.NodeSpec)) clusters.Undo {
	return func(ctx context.Context) error { return kube.IgnoreNotFound(t.edit(ctx, change)) }
}
