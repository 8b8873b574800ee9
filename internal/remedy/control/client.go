// Package control is how the remedies reach the API server: live reads, writes that are never retried behind the caller's
// back, and mirrors that keep a few fields of each watched object.
package control

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// Timeout bounds one round of live reads and the write that follows them.
const Timeout = 15 * time.Second

// Key names a namespaced object.
type Key = types.NamespacedName

// Client is a connection to one API server.
type Client struct {
	Core corev1client.CoreV1Interface

	meta    metadata.Interface
	dynamic dynamic.Interface
	clock   *serverClock
}

// Connect makes no request. It turns client-side throttling off: a throttled read is no longer a live one.
func Connect(config *rest.Config) (*Client, error) {
	c := &Client{clock: &serverClock{}}
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter, config.Timeout = -1, nil, 0
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return clockReader{next, c.clock} })
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	if c.meta, err = metadata.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	if c.Core, err = corev1client.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	return c, nil
}

// Metadata reads an object of the core group without its contents. It returns nil if there is no such object.
func (c *Client) Metadata(ctx context.Context, resource string, key Key) (*metav1.PartialObjectMetadata, error) {
	object, err := c.meta.Resource(core(resource)).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if isGone(err, key.Name) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("get %s %q: %w", resource, key.Name, err)
	}
	return object, nil
}

// Pod is a live read. It returns nil if there is no such pod.
func (c *Client) Pod(ctx context.Context, key Key) (*corev1.Pod, error) {
	pod, err := c.Core.Pods(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if isGone(err, key.Name) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("get pod %q: %w", key.Name, err)
	}
	return pod, nil
}

// isGone reports whether err is the API server's own word that the named object does not exist. A bare 404 from a
// gateway in front of it is not.
func isGone(err error, name string) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) {
		return false
	}
	details := status.Status().Details
	return details != nil && details.Name == name
}

// NamespaceAnnotations is a live read.
func (c *Client) NamespaceAnnotations(ctx context.Context, name string) (map[string]string, error) {
	namespace, err := c.Metadata(ctx, "namespaces", Key{Name: name})
	if namespace == nil {
		return nil, err
	}
	return namespace.Annotations, nil
}

// DeletePod deletes exactly this version of a pod, with the pod's own grace period.
func (c *Client) DeletePod(ctx context.Context, pod metav1.Object) error {
	uid, version := pod.GetUID(), pod.GetResourceVersion()
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid, ResourceVersion: &version}}
	return once(ctx, c.Core.RESTClient().Delete().Namespace(pod.GetNamespace()).Resource("pods").Name(pod.GetName()).Body(options))
}

// PatchPod applies a JSON merge patch, which must carry its own preconditions.
func (c *Client) PatchPod(ctx context.Context, key Key, patch []byte) error {
	return once(ctx, c.Core.RESTClient().Patch(types.MergePatchType).Namespace(key.Namespace).Resource("pods").Name(key.Name).Body(patch))
}

// Application reads a SparkApplication into one of package spark's types, and reports whether it exists.
func (c *Client) Application(ctx context.Context, version schema.GroupVersion, key Key, into any) (bool, error) {
	object, err := c.dynamic.Resource(version.WithResource(applications)).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if isGone(err, key.Name) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("get SparkApplication %q: %w", key.Name, err)
	}
	return true, Decode(object, into)
}

// PatchApplicationStatus applies a JSON merge patch, which must carry its own preconditions.
func (c *Client) PatchApplicationStatus(ctx context.Context, version schema.GroupVersion, key Key, patch []byte) error {
	return once(ctx, c.Core.RESTClient().Patch(types.MergePatchType).AbsPath("/apis", version.Group, version.Version).
		Namespace(key.Namespace).Resource(applications).Name(key.Name).SubResource("status").
		SetHeader("Accept", runtime.ContentTypeJSON).Body(patch))
}

// once sends a write a single time. client-go would repeat it after a 429, when the reads behind it are old.
func once(ctx context.Context, request *rest.Request) error {
	return request.MaxRetries(0).Do(ctx).Error()
}

const applications = "sparkapplications"

func core(resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Version: "v1", Resource: resource}
}
