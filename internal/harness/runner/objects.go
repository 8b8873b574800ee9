package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/kube"
)

var applyOptions = metav1.ApplyOptions{FieldManager: "sparkgap", Force: true}

// keepFinalizer is the finalizer with which a scenario keeps a pod visible. The harness removes it afterwards.
const keepFinalizer = "sparkgap.dev/keep"

func (t *trial) apply(ctx context.Context, manifest scenario.Manifest) error {
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(t.values.ExpandManifest(manifest)); err != nil {
		return err
	}
	kind := object.GroupVersionKind()
	mapping, err := t.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return fmt.Errorf("%w: check apiVersion and kind, or apply the CRD in an earlier step", err)
	}
	if mapping.Scope.Name() != meta.RESTScopeNameNamespace {
		return t.applyToCluster(ctx, mapping.Resource, object)
	}
	if err := errors.Join(t.resolveOwners(ctx, object), t.adapt(object), t.watcher.Add(ctx, mapping.Resource, "")); err != nil {
		return err
	}
	_, err = t.dynamic.Resource(mapping.Resource).Namespace(t.namespace).Apply(ctx, object.GetName(), object, applyOptions)
	return err
}

// applyToCluster applies a cluster-scoped object. One whose name has the arm's namespace in it is the arm's own,
// and is recorded and later removed. Any other is shared by all arms, and stays.
func (t *trial) applyToCluster(ctx context.Context, resource schema.GroupVersionResource, object *unstructured.Unstructured) error {
	client, name := t.dynamic.Resource(resource), object.GetName()
	if t.borrowed() != nil {
		return errors.New("on your cluster sparkgap changes nothing outside its namespaces")
	}
	if _, err := client.Apply(ctx, name, object, applyOptions); err != nil {
		return err
	}
	if object.GetKind() == crdKind {
		return t.awaitServed(ctx, object)
	}
	if !strings.Contains(name, t.namespace) {
		return nil
	}
	t.onCleanUp(func(ctx context.Context) error {
		return kube.IgnoreNotFound(client.Delete(ctx, name, metav1.DeleteOptions{}))
	})
	return t.watcher.Add(ctx, resource, name)
}

// resolveOwners fills in the UID of each owner reference that has none, which a file cannot know.
func (t *trial) resolveOwners(ctx context.Context, object *unstructured.Unstructured) error {
	owners := object.GetOwnerReferences()
	for i, owner := range owners {
		if owner.UID != "" {
			continue
		}
		wanted := scenario.Condition{Kind: owner.Kind, Name: owner.Name}
		if err := t.await(ctx, wanted); err != nil {
			return fmt.Errorf("waiting for the owner, %s: %w", wanted, err)
		}
		for _, found := range t.matching(wanted) {
			owners[i].Name, owners[i].UID = found.Name, types.UID(found.UID)
		}
		object.SetOwnerReferences(owners)
	}
	return nil
}

func (t *trial) adapt(object *unstructured.Unstructured) (err error) {
	if t.borrowed() == nil || object.GetKind() != "Pod" {
		return nil
	}
	var pod corev1.Pod
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &pod); err != nil {
		return err
	}
	if err := t.borrowed().AdaptPod(&pod); err != nil {
		return err
	}
	object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&pod)
	return err
}

// each waits for recorded objects of a kind and name, and calls do on them.
func (t *trial) each(ctx context.Context, kind, name string, do func(client dynamic.ResourceInterface, name string) error) error {
	wanted := scenario.Condition{Kind: kind, Name: name}
	if err := t.await(ctx, wanted); err != nil {
		return fmt.Errorf("waiting for %s: %w", wanted, err)
	}
	for _, object := range t.matching(wanted) {
		resource := schema.FromAPIVersionAndKind(object.APIVersion, kind).GroupVersion().WithResource(object.Resource)
		var client dynamic.ResourceInterface = t.dynamic.Resource(resource)
		if t.namespaced(resource.Group, resource.Resource) {
			client = t.dynamic.Resource(resource).Namespace(t.namespace)
		}
		if err := do(client, object.Name); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) patch(ctx context.Context, patch scenario.Patch) error {
	return t.each(ctx, patch.Kind, patch.Name, func(client dynamic.ResourceInterface, name string) error {
		_, err := client.Patch(ctx, name, types.MergePatchType, t.values.ExpandManifest(patch.Merge), metav1.PatchOptions{})
		return kube.IgnoreNotFound(err)
	})
}

func (t *trial) delete(ctx context.Context, target scenario.Delete) error {
	policy := metav1.DeletePropagationBackground
	if target.Orphan {
		policy = metav1.DeletePropagationOrphan
	}
	return t.each(ctx, target.Kind, target.Name, func(client dynamic.ResourceInterface, name string) error {
		return kube.IgnoreNotFound(client.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: &policy}))
	})
}

// dropFinalizers lets the namespace's deletion finish.
func (t *trial) dropFinalizers(ctx context.Context) error {
	if t.Keep || !strings.Contains(string(t.scenario.Source), keepFinalizer) {
		return nil
	}
	pods := t.client.CoreV1().Pods(t.namespace)
	list, err := pods.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata": {"$deleteFromPrimitiveList/finalizers": [%q]}}`, keepFinalizer)
	for _, pod := range list.Items {
		if slices.Contains(pod.Finalizers, keepFinalizer) {
			_, patchErr := pods.Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
			err = errors.Join(err, kube.IgnoreNotFound(patchErr))
		}
	}
	return err
}
