package control

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
)

// Object is any Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Source is a collection of O that can be listed and watched.
type Source[O Object] struct {
	what     string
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

func newSource[O Object, L runtime.Object](c *Client, what string, example O, from collection[L]) Source[O] {
	return Source[O]{
		what: what, example: example, clock: c.clock, watch: from.Watch,
		list: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return from.List(ctx, o) },
	}
}

// Pods is the pods that match a label selector. Here and below, the empty namespace means all of them.
func (c *Client) Pods(namespace, selector string) Source[*corev1.Pod] {
	source := newSource(c, "pods", &corev1.Pod{}, c.Core.Pods(namespace))
	source.selector = selector
	return source
}

// configMaps is the ConfigMaps without their contents. Spark puts no label on its own, so no selector can narrow them.
func (c *Client) configMaps(namespace string) Source[*metav1.PartialObjectMetadata] {
	return newSource(c, "configmaps", &metav1.PartialObjectMetadata{}, c.meta.Resource(core("configmaps")).Namespace(namespace))
}

// Applications is one operator's SparkApplications.
func (c *Client) Applications(version schema.GroupVersion, namespace string) Source[*unstructured.Unstructured] {
	resource := version.WithResource(applications)
	return newSource(c, resource.GroupResource().String(), &unstructured.Unstructured{}, c.dynamic.Resource(resource).Namespace(namespace))
}

// Decode reads an application into one of package spark's types.
func Decode(object *unstructured.Unstructured, into any) error {
	data, err := object.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("read SparkApplication %q: %w", object.GetName(), err)
	}
	return nil
}

// explain adds the cure to an error from a list.
func (s Source[O]) explain(err error) error {
	cure := "check that the API server is reachable with these credentials"
	switch {
	case err == nil:
		return nil
	case apierrors.IsNotFound(err):
		return fmt.Errorf("the cluster does not serve %s: install the operator's CRD, or turn this remedy off", s.what)
	case apierrors.IsForbidden(err):
		cure = "grant get, list and watch on " + s.what + ", or choose another namespace"
	}
	return fmt.Errorf("list %s: %w; %s", s.what, err, cure)
}
