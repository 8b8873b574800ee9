// Package chaosmesh runs a Chaos Mesh experiment inside one namespace.
package chaosmesh

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/chaos-mesh/chaos-mesh/api/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// Experiment is a valid experiment that can select only pods of its own namespace.
type Experiment struct {
	object chaosObject
}

type chaosObject interface {
	client.Object
	v1alpha1.InnerObjectWithSelector
}

// Parse reads a manifest strictly and checks it with Chaos Mesh's own rules. It refuses an experiment that reaches
// outside the namespace: to other namespaces, other clusters, cloud accounts or physical machines.
func Parse(manifest []byte, namespace string) (*Experiment, error) {
	var head metav1.TypeMeta
	if err := yaml.Unmarshal(manifest, &head); err != nil {
		return nil, err
	}
	kinds := v1alpha1.AllKinds()
	if err := suggest.Check("Chaos Mesh kind", head.Kind, slices.Sorted(maps.Keys(kinds))); err != nil {
		return nil, err
	}
	object, ok := kinds[head.Kind].SpawnObject().(chaosObject)
	if !ok {
		return nil, fmt.Errorf("%s selects no pods, so it cannot be confined to a namespace", head.Kind)
	}
	if err := yaml.UnmarshalStrict(manifest, object); err != nil {
		return nil, err
	}
	if object.GetNamespace() != "" && object.GetNamespace() != namespace {
		return nil, errors.New("leave metadata.namespace out: the experiment goes into the arm's namespace")
	}
	object.SetNamespace(namespace)
	if object.GetName() == "" {
		object.SetGenerateName("sparkgap-")
	}
	if err := errors.Join(object.Default(context.Background(), object), confine(object)); err != nil {
		return nil, err
	}
	if _, err := object.ValidateCreate(context.Background(), object); err != nil {
		return nil, err
	}
	return &Experiment{object}, nil
}

func confine(object chaosObject) error {
	if remote, ok := object.(interface{ GetRemoteCluster() string }); ok && remote.GetRemoteCluster() != "" {
		return errors.New("remove remoteCluster: an experiment stays in the arm's namespace")
	}
	for field, spec := range object.GetSelectorSpecs() {
		var pods *v1alpha1.PodSelectorSpec
		switch s := spec.(type) {
		case *v1alpha1.PodSelector:
			if s == nil {
				continue
			}
			pods = &s.Selector
		case *v1alpha1.ContainerSelector:
			pods = &s.Selector
		case *v1alpha1.ContainerNodeVolumePathSelector:
			pods = &s.Selector
		default:
			return fmt.Errorf("%s acts outside Kubernetes pods, so it cannot be confined to a namespace", reflect.TypeOf(object).Elem().Name())
		}
		for _, named := range slices.Concat(pods.Namespaces, slices.Collect(maps.Keys(pods.Pods))) {
			if named != object.GetNamespace() {
				return fmt.Errorf("the selector at %s names the namespace %q: leave it out, or write {{namespace}}", field, named)
			}
		}
		pods.Namespaces = []string{object.GetNamespace()}
	}
	return nil
}

// Inject creates the experiment and returns once Chaos Mesh reports AllInjected. Undoing it deletes the experiment
// and waits until Chaos Mesh has recovered its targets. If Inject fails, the experiment has been deleted.
func (e *Experiment) Inject(ctx context.Context, config *rest.Config) (clusters.Undo, error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	c, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}
	object := e.object.DeepCopyObject().(chaosObject)
	if err := c.Create(ctx, object); err != nil {
		return nil, err
	}
	refresh := func(ctx context.Context) error { return c.Get(ctx, client.ObjectKeyFromObject(object), object) }
	remove := func(ctx context.Context) error { return client.IgnoreNotFound(c.Delete(ctx, object)) }
	err = kube.Until(ctx, func(ctx context.Context) error {
		if err := refresh(ctx); err != nil {
			return err
		}
		return injected(object.GetStatus())
	})
	if err != nil {
		return nil, errors.Join(err, remove(context.WithoutCancel(ctx)))
	}
	return func(ctx context.Context) error {
		if err := remove(ctx); err != nil {
			return err
		}
		return kube.Until(ctx, func(ctx context.Context) error {
			if err := refresh(ctx); !apierrors.IsNotFound(err) {
				return errors.Join(fmt.Errorf("Chaos Mesh has not let go of %s", object.GetName()), err)
			}
			return nil
		})
	}, nil
}

// injected also asks for a record, since AllInjected is true of an experiment that selected nothing.
func injected(status *v1alpha1.ChaosStatus) error {
	for _, c := range status.Conditions {
		if c.Type == v1alpha1.ConditionAllInjected && c.Status == corev1.ConditionTrue && len(status.Experiment.Records) > 0 {
			return nil
		}
	}
	text, _ := json.Marshal(status)
	return fmt.Errorf("Chaos Mesh does not report AllInjected (is its controller running, and does the selector match?): %s", text)
}
