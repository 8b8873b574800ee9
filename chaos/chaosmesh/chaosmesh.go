// Package chaosmesh runs a Chaos Mesh experiment inside one namespace.
package chaosmesh

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/chaos-mesh/chaos-mesh/api/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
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
	object, err := decode(manifest)
	if err != nil {
		return nil, err
	}

	if object.GetNamespace() != "" && object.GetNamespace() != namespace {
		return nil, errors.New("leave metadata.namespace out: the experiment goes into the arm's namespace")
	}
	object.SetNamespace(namespace)
	if object.GetName() == "" {
		object.SetGenerateName("sparkgap-")
	}

	if err := object.Default(context.Background(), object); err != nil {
		return nil, err
	}
	if err := confine(object); err != nil {
		return nil, err
	}
	if _, err := object.ValidateCreate(context.Background(), object); err != nil {
		return nil, err
	}

	return &Experiment{object}, nil
}

// decode reads a manifest into the type of its kind.
func decode(manifest []byte) (chaosObject, error) {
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
	return object, nil
}

// confine restricts every selector of the experiment to its own namespace.
func confine(object chaosObject) error {
	if remote, ok := object.(interface{ GetRemoteCluster() string }); ok && remote.GetRemoteCluster() != "" {
		return errors.New("remove remoteCluster: an experiment stays in the arm's namespace")
	}

	for field, spec := range object.GetSelectorSpecs() {
		var pods *v1alpha1.PodSelectorSpec
		switch s := spec.(type) {
		case *v1alpha1.PodSelector:
			if s == nil {
				continue // An optional selector, such as a target, was left out.
			}
			pods = &s.Selector
		case *v1alpha1.ContainerSelector:
			pods = &s.Selector
		case *v1alpha1.ContainerNodeVolumePathSelector:
			pods = &s.Selector
		default:
			kind := reflect.TypeOf(object).Elem().Name()
			return fmt.Errorf("%s acts outside Kubernetes pods, so it cannot be confined to a namespace", kind)
		}

		if err := confineSelector(pods, object.GetNamespace()); err != nil {
			return fmt.Errorf("the selector at %s %w", field, err)
		}
	}
	return nil
}

func confineSelector(pods *v1alpha1.PodSelectorSpec, namespace string) error {
	named := slices.Concat(pods.Namespaces, slices.Collect(maps.Keys(pods.Pods)))
	for _, other := range named {
		if other != namespace {
			return fmt.Errorf("names the namespace %q: leave it out, or write {{namespace}}", other)
		}
	}

	pods.Namespaces = []string{namespace}
	return nil
}
