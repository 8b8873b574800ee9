// Package kube holds the small pieces of client work that every kind of cluster needs.
package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/sparkgap/sparkgap/clusters"
)

// LabelManaged marks the namespaces and the kind clusters that the harness made.
const LabelManaged = "sparkgap.dev/managed"

// Until calls check until it returns nil. When ctx ends first, the error has the cause and check's last complaint.
func Until(ctx context.Context, check func(context.Context) error) error {
	const firstPause, longestPause = 10 * time.Millisecond, 250 * time.Millisecond

	var last error
	for pause := firstPause; ; pause = min(pause+pause/32, longestPause) {
		err := check(ctx)
		if err == nil {
			return nil
		}
		// A check that was interrupted says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}

		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", last, context.Cause(ctx))
		case <-time.After(pause):
		}
	}
}

// ManagedNamespace returns a Namespace with the label that marks it as the harness's.
func ManagedNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{LabelManaged: "true"}}}
}

// CreateNamespace creates a labelled namespace and waits until pods can be created in it. The returned function
// starts its deletion.
func CreateNamespace(ctx context.Context, client kubernetes.Interface, name string) (func(context.Context) error, error) {
	namespaces := client.CoreV1().Namespaces()
	if _, err := namespaces.Create(ctx, ManagedNamespace(name), metav1.CreateOptions{}); err != nil {
		return nil, err
	}

	remove := func(ctx context.Context) error {
		return IgnoreNotFound(namespaces.Delete(ctx, name, metav1.DeleteOptions{}))
	}
	if err := Until(ctx, func(ctx context.Context) error { return NamespaceUsable(ctx, client, name) }); err != nil {
		return nil, errors.Join(err, remove(context.WithoutCancel(ctx)))
	}
	return remove, nil
}

// NamespaceUsable returns nil once the controllers have given a namespace what every pod mounts.
func NamespaceUsable(ctx context.Context, client kubernetes.Interface, name string) error {
	if _, err := client.CoreV1().ServiceAccounts(name).Get(ctx, "default", metav1.GetOptions{}); err != nil {
		return err
	}
	_, err := client.CoreV1().ConfigMaps(name).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
	return err
}

// NodeUsable returns nil once a node is Ready and has no taint but the one with the tolerated key.
func NodeUsable(ctx context.Context, client kubernetes.Interface, name, tolerated string) error {
	node, err := client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}

	if NodeCondition(node, corev1.NodeReady) != corev1.ConditionTrue {
		return fmt.Errorf("node %s is not Ready", name)
	}
	for _, taint := range node.Spec.Taints {
		if taint.Key != tolerated {
			return fmt.Errorf("node %s has the taint %s", name, taint.ToString())
		}
	}
	return nil
}

// Dedicate gives a node the label and the taint that set it aside for faults.
func Dedicate(node *corev1.Node) {
	metav1.SetMetaDataLabel(&node.ObjectMeta, clusters.DedicatedKey, "true")

	taint := corev1.Taint{Key: clusters.DedicatedKey, Effect: corev1.TaintEffectNoSchedule}
	if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == taint.Key }) {
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
}

// EnsureNode creates a Node unless there is one of that name.
func EnsureNode(ctx context.Context, client kubernetes.Interface, node *corev1.Node) error {
	if _, err := client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// NodeCondition returns the status of one of a node's conditions.
func NodeCondition(node *corev1.Node, condition corev1.NodeConditionType) corev1.ConditionStatus {
	for _, c := range node.Status.Conditions {
		if c.Type == condition {
			return c.Status
		}
	}
	return corev1.ConditionUnknown
}

// IgnoreNotFound returns nil for the API server's "not found".
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
