package runner

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

const crdKind = "CustomResourceDefinition"

var crdResource = schema.GroupVersionResource{
	Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions",
}

// installCRDs installs those of the scenario's systems, once each. A cluster of the user's gets none.
func (r *Runner) installCRDs(ctx context.Context, s *scenario.Scenario) error {
	if r.borrowed() != nil {
		return nil
	}
	r.installing.Lock()
	defer r.installing.Unlock()

	for _, name := range scenario.Systems(s) {
		if r.installed[name] {
			continue
		}
		if err := r.install(ctx, r.Programs.Of(name).Describe()); err != nil {
			return fmt.Errorf("installing the CRDs of %s: %w", name, err)
		}
		r.installed[name] = true
	}
	return nil
}

func (r *Runner) install(ctx context.Context, program system.Traits) error {
	client := r.dynamic.Resource(crdResource)
	for _, crd := range program.CRDs {
		if program.StandIn {
			if _, err := client.Get(ctx, crd.GetName(), metav1.GetOptions{}); err == nil {
				continue // A model's minimal CRD never replaces the real one.
			}
		}
		if _, err := client.Apply(ctx, crd.GetName(), crd, applyOptions); err != nil {
			return err
		}
	}

	for _, crd := range program.CRDs {
		if err := r.awaitServed(ctx, crd); err != nil {
			return err
		}
	}
	return nil
}

// awaitServed waits until a CRD's objects can be listed.
func (r *Runner) awaitServed(ctx context.Context, crd *unstructured.Unstructured) error {
	plural, group, _ := strings.Cut(crd.GetName(), ".")
	return kube.Until(ctx, func(ctx context.Context) error {
		resource, err := r.mapper.ResourceFor(schema.GroupVersionResource{Group: group, Resource: plural})
		if err != nil {
			r.mapper.Reset()
			return err
		}
		_, err = r.dynamic.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
		return err
	})
}

// namespaced reports whether the cluster has such a resource, and keeps it in namespaces.
func (r *Runner) namespaced(group, resource string) bool {
	kind, err := r.mapper.KindFor(schema.GroupVersionResource{Group: group, Resource: resource})
	if err != nil {
		return false
	}
	mapping, err := r.mapper.RESTMapping(kind.GroupKind())
	return err == nil && mapping.Scope.Name() == meta.RESTScopeNameNamespace
}
