package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

var applyOptions = metav1.ApplyOptions{FieldManager: "sparkgap", Force: true}

// keepFinalizer is the finalizer with which a scenario keeps a pod visible. The harness removes it afterwards.
const keepFinalizer = "sparkgap.dev/keep"

func (t *trial) applyAll(ctx context.Context, step scenario.Step) error {
	manifests, err := t.scenario.Manifests(step)
	if err != nil {
		return err
	}
	for _, manifest := range manifests {
		if err := t.apply(ctx, manifest); err != nil {
			return err
		}
	}
	return nil
}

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

	if err := t.resolveOwners(ctx, object); err != nil {
		return err
	}
	if err := t.adapt(object); err != nil {
		return err
	}
	if err := t.watcher.Add(ctx, mapping.Resource, ""); err != nil {
		return err
	}

	_, err = t.dynamic.Resource(mapping.Resource).Namespace(t.namespace).Apply(ctx, object.GetName(), object, applyOptions)
	return err
}

// applyToCluster applies a cluster-scoped object. One whose name has the arm's namespace in it is the arm's own,
// and is recorded and later removed. Any other is shared by all arms, and stays.
func (t *trial) applyToCluster(
	ctx context.Context, resource schema.GroupVersionResource, object *unstructured.Unstructured,
) error {
	if t.borrowed() != nil {
		return errors.New("on your cluster sparkgap changes nothing outside its namespaces")
	}

	client, name := t.dynamic.Resource(resource), object.GetName()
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

// adapt fits a pod to the rules of a cluster that is the user's.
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

func (t *trial) patch(ctx context.Context, patch scenario.Patch) (int, error) {
	merge := t.values.ExpandManifest(patch.Merge)
	return t.changeEach(ctx, patch.Kind, patch.Name, func(client dynamic.ResourceInterface, name string) error {
		_, err := client.Patch(ctx, name, types.MergePatchType, merge, metav1.PatchOptions{})
		return err
	})
}

func (t *trial) delete(ctx context.Context, target scenario.Delete) (int, error) {
	policy := metav1.DeletePropagationBackground
	if target.Orphan {
		policy = metav1.DeletePropagationOrphan
	}
	return t.changeEach(ctx, target.Kind, target.Name, func(client dynamic.ResourceInterface, name string) error {
		return client.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: &policy})
	})
}

// changeEach waits for recorded objects of a kind and name, and changes them. It returns how many were still there.
func (t *trial) changeEach(
	ctx context.Context, kind, name string, change func(client dynamic.ResourceInterface, name string) error,
) (int, error) {
	wanted := scenario.Condition{Kind: kind, Name: name}
	if err := t.await(ctx, wanted); err != nil {
		return 0, fmt.Errorf("waiting for %s: %w", wanted, err)
	}

	changed := 0
	for _, object := range t.matching(wanted) {
		err := change(t.clientFor(*object), object.Name)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return changed, err
		}
		changed++
	}
	return changed, nil
}

func (t *trial) clientFor(object history.Object) dynamic.ResourceInterface {
	resource := schema.FromAPIVersionAndKind(object.APIVersion, object.Kind).GroupVersion().WithResource(object.Resource)
	if t.namespaced(resource.Group, resource.Resource) {
		return t.dynamic.Resource(resource).Namespace(t.namespace)
	}
	return t.dynamic.Resource(resource)
}

// dropFinalizers lets the namespace's deletion finish. It removes the scenario's own from pods, and all from
// applications, whose operator has ended with the arm.
func (t *trial) dropFinalizers(ctx context.Context) error {
	if t.Keep {
		return nil
	}
	h, _ := t.recorder.Snapshot()

	var errs []error
	for _, object := range h.Objects() {
		isApplication := spark.DialectOf(object.APIVersion, object.Kind) != nil
		isKeptPod := object.Kind == "Pod" && slices.Contains(kube.MetaOf(object.Body).Finalizers, keepFinalizer)
		if isApplication || isKeptPod {
			drop := func(finalizer string) bool { return isApplication || finalizer == keepFinalizer }
			errs = append(errs, removeFinalizers(ctx, t.clientFor(object), object.Name, drop))
		}
	}
	return errors.Join(errs...)
}

func removeFinalizers(ctx context.Context, client dynamic.ResourceInterface, name string, drop func(string) bool) error {
	return kube.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object, err := client.Get(ctx, name, metav1.GetOptions{})
		if err != nil || !slices.ContainsFunc(object.GetFinalizers(), drop) {
			return err
		}
		object.SetFinalizers(slices.DeleteFunc(object.GetFinalizers(), drop))
		_, err = client.Update(ctx, object, metav1.UpdateOptions{})
		return err
	}))
}
