package control

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// DeletePod deletes exactly this version of a pod, with the pod's own grace period.
func (c *Client) DeletePod(ctx context.Context, pod metav1.Object) error {
	options := &metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: new(pod.GetUID()), ResourceVersion: new(pod.GetResourceVersion())},
	}

	request := c.Core.RESTClient().Delete().Namespace(pod.GetNamespace()).Resource("pods").Name(pod.GetName())
	return sendOnce(ctx, request.Body(options))
}

// PatchPod applies a JSON merge patch, which must carry its own preconditions.
func (c *Client) PatchPod(ctx context.Context, key Key, patch []byte) error {
	return sendOnce(ctx, c.mergePatch("pods", key, patch))
}

// PatchPodStatus is PatchPod for the status. The server records fieldManager as the owner of what the patch sets.
func (c *Client) PatchPodStatus(ctx context.Context, key Key, fieldManager string, patch []byte) error {
	request := c.mergePatch("pods", key, patch).SubResource("status").Param("fieldManager", fieldManager)
	return sendOnce(ctx, request)
}

// PatchApplicationStatus applies a JSON merge patch, which must carry its own preconditions.
func (c *Client) PatchApplicationStatus(ctx context.Context, operator *spark.Dialect, key Key, patch []byte) error {
	request := c.mergePatch(operator.Resource.Resource, key, patch).
		AbsPath("/apis", operator.Resource.Group, operator.Resource.Version).
		SubResource("status").
		SetHeader("Accept", runtime.ContentTypeJSON)
	return sendOnce(ctx, request)
}

// ErrStale is the error of a write that was not sent, because the live reads behind it no longer hold.
var ErrStale = errors.New("the live reads are out of date")

// Overtaken reports whether a write failed because its object changed or went away after the live read, or may have.
func Overtaken(err error) bool {
	return errors.Is(err, ErrStale) || apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}

func (c *Client) mergePatch(resource string, key Key, patch []byte) *rest.Request {
	request := c.Core.RESTClient().Patch(types.MergePatchType)
	return request.Namespace(key.Namespace).Resource(resource).Name(key.Name).Body(patch)
}

// sendOnce sends a write a single time. client-go would repeat it after a 429, when the reads behind it are old.
func sendOnce(ctx context.Context, request *rest.Request) error {
	return request.MaxRetries(0).Do(ctx).Error()
}
