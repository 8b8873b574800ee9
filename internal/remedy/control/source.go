package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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

// Scope is the namespaces to watch. The empty name stands for all of them.
type Scope []string

// ScopeOf reads names with commas between. If there is none, the scope is all namespaces.
func ScopeOf(namespaces string) Scope {
	if namespaces == "" {
		return Scope{metav1.NamespaceAll}
	}

	// A stray comma must not widen the scope.
	names := strings.FieldsFunc(namespaces, func(r rune) bool { return r == ',' })
	slices.Sort(names)
	return slices.Compact(names)
}

// Source is a collection of O that can be listed and watched, in each namespace of a scope.
type Source[O Object] struct {
	resource string
	selector string
	scope    Scope
	example  O
	clock    *serverClock
	list     func(ctx context.Context, namespace string, options metav1.ListOptions) (runtime.Object, error)
	watch    func(ctx context.Context, namespace string, options metav1.ListOptions) (watch.Interface, error)
}

type collection[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func newSource[O Object, L runtime.Object, C collection[L]](
	c *Client, resource string, scope Scope, example O, in func(namespace string) C,
) Source[O] {
	return Source[O]{
		resource: resource,
		scope:    scope,
		example:  example,
		clock:    c.clock,
		list: func(ctx context.Context, namespace string, options metav1.ListOptions) (runtime.Object, error) {
			return in(namespace).List(ctx, options)
		},
		watch: func(ctx context.Context, namespace string, options metav1.ListOptions) (watch.Interface, error) {
			return in(namespace).Watch(ctx, options)
		},
	}
}

// Pods is the pods that match a label selector.
func (c *Client) Pods(scope Scope, selector string) Source[*corev1.Pod] {
	source := newSource(c, "pods", scope, &corev1.Pod{}, c.Core.Pods)
	source.selector = selector
	return source
}

// configMaps is the ConfigMaps without their contents. Spark puts no label on its own, so no selector can narrow them.
func (c *Client) configMaps(scope Scope) Source[*metav1.PartialObjectMetadata] {
	configMaps := c.meta.Resource(coreResource("configmaps"))
	return newSource(c, "configmaps", scope, &metav1.PartialObjectMetadata{}, configMaps.Namespace)
}

// Applications is one operator's applications.
func (c *Client) Applications(operator *spark.Dialect, scope Scope) Source[*unstructured.Unstructured] {
	resource := operator.Resource.GroupResource().String()
	return newSource(c, resource, scope, &unstructured.Unstructured{}, c.dynamic.Resource(operator.Resource).Namespace)
}

// ErrNotServed is in the error of a remedy whose operator's CRD is not installed.
var ErrNotServed = errors.New("the cluster does not serve")

// explain adds the cure to an error from a list.
func (s Source[O]) explain(err error) error {
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%w %s: install the operator's CRD, or turn this remedy off", ErrNotServed, s.resource)
	}

	cure := "check that the API server is reachable with these credentials"
	if apierrors.IsForbidden(err) {
		cure = "grant get, list and watch on " + s.resource + ", or choose another namespace"
	}
	return fmt.Errorf("list %s: %w; %s", s.resource, err, cure)
}
