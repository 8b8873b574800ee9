package nodefault

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// drain returns once every eviction is accepted, which is before the pods are gone. A drain that evicts nothing has
// not taken hold: an arm's pods name their node, so the cordon alone does not touch them.
func (t target) drain(ctx context.Context) (clusters.Undo, error) {
	undo := t.undoBy(func(spec *corev1.NodeSpec) { spec.Unschedulable = false })
	if err := t.edit(ctx, func(spec *corev1.NodeSpec) { spec.Unschedulable = true }); err != nil {
		return undo, err
	}

	onNode := metav1.ListOptions{FieldSelector: "spec.nodeName=" + t.Name()}
	pods, err := t.client.CoreV1().Pods(t.namespace).List(ctx, onNode)
	if err != nil {
		return undo, err
	}

	evictedAny := false
	for _, pod := range pods.Items {
		evicted, err := t.evict(ctx, &pod)
		if err != nil {
			return undo, fmt.Errorf("evicting %s: %w", pod.Name, err)
		}
		evictedAny = evictedAny || evicted
	}

	if !evictedAny {
		return undo, fmt.Errorf("the namespace %s has no pod there to evict: await the pod before the drain", t.namespace)
	}
	return undo, nil
}

// evict tries until no budget forbids the eviction. It reports false for a pod that is gone, or going, anyway.
func (t target) evict(ctx context.Context, pod *corev1.Pod) (evicted bool, err error) {
	if pod.DeletionTimestamp != nil {
		return false, nil
	}

	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	err = kube.Until(ctx, func(ctx context.Context) error {
		// A budget refuses with 429 and a Retry-After, which client-go would sit out in silence.
		err := t.client.PolicyV1().RESTClient().Post().
			AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
			Body(eviction).MaxRetries(0).Do(ctx).Error()
		if apierrors.IsNotFound(err) {
			return nil
		}

		evicted = err == nil
		return err
	})
	return evicted, err
}
