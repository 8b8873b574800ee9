// Package control holds the parts of a remedy's control loop: mirrors that keep a few fields of each watched object,
// the loop that reconciles them, live reads, and conditional writes that are never retried behind the caller's back.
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

	"github.com/sparkgap/sparkgap/internal/spark"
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
	sight   *sight
}

// Connect makes no request. It turns client-side throttling off: a throttled read is no longer a live one.
func Connect(config *rest.Config) (*Client, error) {
	clock, sight := &serverClock{}, &sight{}

	config = rest.CopyConfig(config)
	config.QPS = -1
	config.RateLimiter = nil
	config.Timeout = 0
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return clockReader{next, clock} })
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return sightReader{next, sight} })

	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}

	meta, err := metadata.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}

	custom, err := dynamic.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}

	config.ContentType = runtime.ContentTypeProtobuf
	core, err := corev1client.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}

	return &Client{Core: core, meta: meta, dynamic: custom, clock: clock, sight: sight}, nil
}

// Metadata reads an object of the core group without its contents. It returns nil if there is no such object.
func (c *Client) Metadata(ctx context.Context, resource string, key Key) (*metav1.PartialObjectMetadata, error) {
	objects := c.meta.Resource(coreResource(resource)).Namespace(key.Namespace)

	object, err := objects.Get(ctx, key.Name, metav1.GetOptions{})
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

// Application is a live read of an application's JSON. It returns nil unless there is one with this name and, if one is
// given, this UID. A cluster without the operator's CRD has none.
func (c *Client) Application(ctx context.Context, operator *spark.Dialect, key Key, uid types.UID) ([]byte, error) {
	for _, version := range operator.Versions() {
		applications := c.dynamic.Resource(operator.Resource.GroupResource().WithVersion(version))

		object, err := applications.Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
		switch {
		case isGone(err, key.Name):
			return nil, nil
		case apierrors.IsNotFound(err):
			continue // This version is not served.
		case err != nil:
			return nil, fmt.Errorf("get %s %q: %w", operator.Kind, key.Name, err)
		case uid != "" && object.GetUID() != uid:
			return nil, nil
		default:
			return object.MarshalJSON()
		}
	}
	return nil, nil
}

// Namespace is a live read. The result is empty if there is no such namespace.
func (c *Client) Namespace(ctx context.Context, name string) (metav1.ObjectMeta, error) {
	namespace, err := c.Metadata(ctx, "namespaces", Key{Name: name})
	if err != nil || namespace == nil {
		return metav1.ObjectMeta{}, err
	}
	return namespace.ObjectMeta, nil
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

func coreResource(resource string) schema.GroupVersionResource {
	return corev1.SchemeGroupVersion.WithResource(resource)
}
