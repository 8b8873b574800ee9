package control

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// Object is any Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Source is a collection of O that can be listed and watched.
type Source[O Object] struct {
	resource string
	selector string
	example  O
	clock    *serverClock
	list     func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch    func(context.Context, metav1.ListOptions) (watch.Interface, error)
}

type collection[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func newSource[O Object, L runtime.Object](c *Client, resource string, example O, from collection[L]) Source[O] {
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return from.List(ctx, options)
	}
	return Source[O]{resource: resource, example: example, clock: c.clock, list: list, watch: from.Watch}
}

// Pods is the pods that match a label selector. Here and below, the empty namespace means all of them.
func (c *Client) Pods(namespace, selector string) Source[*corev1.Pod] {
	source := newSource(c, "pods", &corev1.Pod{}, c.Core.Pods(namespace))
	source.selector = selector
	return source
}

// configMaps is the ConfigMaps without their contents. Spark puts no label on its own, so no selector can narrow them.
func (c *Client) configMaps(namespace string) Source[*metav1.PartialObjectMetadata] {
	configMaps := c.meta.Resource(coreResource("configmaps")).Namespace(namespace)
	return newSource(c, "configmaps", &metav1.PartialObjectMetadata{}, configMaps)
}

// Applications is one operator's applications.
func (c *Client) Applications(operator *spark.Dialect, namespace string) Source[*unstructured.Unstructured] {
	applications := c.dynamic.Resource(operator.Resource).Namespace(namespace)
	return newSource(c, operator.Resource.GroupResource().String(), &unstructured.Unstructured{}, applications)
}

// explain adds the cure to an error from a list.
func (s Source[O]) explain(err error) error {
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("the cluster does not serve %s: install the operator's CRD, or turn this remedy off", s.resource)
	}

	cure := "check that the API server is reachable with these credentials"
	if apierrors.IsForbidden(err) {
		cure = "grant get, list and watch on " + s.resource + ", or choose another namespace"
	}
	return fmt.Errorf("list %s: %w; %s", s.resource, err, cure)
}
