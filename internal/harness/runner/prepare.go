package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sparkgap/sparkgap/chaos/nodefault"
	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/harness/actors"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/spark"
	apache "github.com/sparkgap/sparkgap/internal/systems/apache/model"
)

const crdKind = "CustomResourceDefinition"

var crds = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// skip is the reason why a cluster cannot run a scenario.
type skip string

func (s skip) Error() string        { return string(s) }
func (s skip) Is(target error) bool { return target == clusters.ErrUnsupported }

// prepare installs the CRDs that a scenario needs. For one that the cluster cannot run, it returns a skip.
func (r *Runner) prepare(ctx context.Context, s *scenario.Scenario) error {
	ctx, cancel := context.WithTimeout(ctx, s.Patience())
	defer cancel()
	if reason := r.obstacle(ctx, s); reason != "" {
		return reason
	}
	if r.borrowed() != nil {
		return nil
	}
	for _, group := range actors.Groups(s) {
		if err := r.install(ctx, group); err != nil {
			return fmt.Errorf("installing the CRDs of %s: %w", group, err)
		}
	}
	return nil
}

func (r *Runner) obstacle(ctx context.Context, s *scenario.Scenario) skip {
	info := r.Cluster.Info()
	if s.Only != nil && !slices.Contains(s.Only.Clusters, info.Kind) {
		return skip(fmt.Sprintf("it runs only with --cluster %s: %s", strings.Join(s.Only.Clusters, " or "), s.Only.Because))
	}
	if hasWebhook(s) && info.Kind != "local" {
		return "it needs --cluster local: the webhook is confined to this machine's loopback, which other API servers cannot reach"
	}
	for _, arm := range s.ArmNames() {
		if s.FaultsNode(arm) && !info.NodeFaults {
			return "it breaks a node: pass --allow-node-faults and set nodes aside for that, or use --cluster local or kind"
		}
		for _, name := range s.FaultsOf(arm) {
			if chaos := s.Faults[name].ChaosMesh; chaos != nil && r.lacks("chaos-mesh.org", chaos.Head().Kind) {
				return "Chaos Mesh is not installed on this cluster: install it on one of your own and use --cluster existing"
			}
		}
	}
	if r.borrowed() != nil {
		return r.borrowedObstacle(ctx, s)
	}
	return ""
}

func (r *Runner) borrowedObstacle(ctx context.Context, s *scenario.Scenario) skip {
	for _, group := range actors.Groups(s) {
		if r.lacks(group, spark.ApplicationKind) {
			return skip("it needs the SparkApplication CRD of " + group + ", and sparkgap installs no CRD on your cluster")
		}
		if rival := r.borrowed().Rival(ctx, group); rival != "" {
			return skip("an installed operator would also act on it: " + rival)
		}
	}
	for _, fault := range s.Faults {
		if slices.Contains([]nodefault.Fault{nodefault.Stop, nodefault.Delete, nodefault.DiskPressure, nodefault.Partition}, fault.Node) {
			return skip("the node fault " + fault.Node + " needs access to the machine: use --cluster local or kind")
		}
	}
	for _, step := range s.Steps {
		head := step.Apply.Head()
		if mapping, err := r.mapper.RESTMapping(head.GroupVersionKind().GroupKind()); err == nil && mapping.Scope.Name() != meta.RESTScopeNameNamespace {
			return skip("it applies a " + head.Kind + ", and on your cluster sparkgap changes nothing outside its namespaces")
		}
	}
	return ""
}

func (r *Runner) lacks(group, kind string) bool {
	_, err := r.mapper.RESTMapping(schema.GroupKind{Group: group, Kind: kind})
	return meta.IsNoMatchError(err)
}

func hasWebhook(s *scenario.Scenario) bool {
	for _, actor := range s.Actors {
		if actor.Builtin == scenario.KubeflowWebhook {
			return true
		}
	}
	return false
}

// install installs an operator's CRDs once. The minimal Apache one never replaces one that is there.
func (r *Runner) install(ctx context.Context, group string) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	objects := r.Programs.CRDs
	switch {
	case r.installed[group] || group == spark.Apache.Group && !r.lacks(group, spark.ApplicationKind):
		return nil
	case group == spark.Apache.Group:
		if objects, err = kube.ParseManifests(apache.CRD); err != nil {
			return err
		}
	}
	for _, crd := range objects {
		if _, err := r.dynamic.Resource(crds).Apply(ctx, crd.GetName(), crd, applyOptions); err != nil {
			return err
		}
	}
	for _, crd := range objects {
		if err := r.awaitServed(ctx, crd); err != nil {
			return err
		}
	}
	r.installed[group] = true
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

// namespaced tells the proxy which lists it can narrow.
func (r *Runner) namespaced(group, resource string) bool {
	kind, err := r.mapper.KindFor(schema.GroupVersionResource{Group: group, Resource: resource})
	if err != nil {
		return false
	}
	mapping, err := r.mapper.RESTMapping(kind.GroupKind())
	return err == nil && mapping.Scope.Name() == meta.RESTScopeNameNamespace
}
