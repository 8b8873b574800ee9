package runner

import (
	"bytes"
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// PrepareDeletions installs the scenarios' CRDs and has the garbage collector learn of them, so that a deleted custom
// resource takes its dependants with it at once. It does nothing where the cluster cannot restart its controllers, and
// no arm may be running.
func (r *Runner) PrepareDeletions(ctx context.Context, scenarios ...*scenario.Scenario) error {
	cluster, canRestart := r.Cluster.(interface{ RestartControllerManager() error })
	if !canRestart {
		return nil
	}

	hasCRDs := false
	for _, s := range scenarios {
		own := appliedCRDs(s)
		hasCRDs = hasCRDs || len(own) > 0 || len(s.Groups()) > 0

		if err := r.installAll(ctx, s, own); err != nil {
			return err
		}
	}

	if !hasCRDs {
		return nil
	}
	return cluster.RestartControllerManager()
}

func (r *Runner) installAll(ctx context.Context, s *scenario.Scenario, own []*unstructured.Unstructured) error {
	ctx, cancel := context.WithTimeout(ctx, s.WaitLimit())
	defer cancel()

	if err := r.installCRDs(ctx, s); err != nil {
		return err
	}
	return r.install(ctx, system.Traits{CRDs: own})
}

// appliedCRDs returns the CRDs that a scenario's steps apply and that are the same in every arm.
func appliedCRDs(s *scenario.Scenario) []*unstructured.Unstructured {
	var crds []*unstructured.Unstructured
	for _, step := range s.Steps {
		manifests, _ := s.Manifests(step) // The step says why a file cannot be read.
		for _, manifest := range manifests {
			crd := &unstructured.Unstructured{}
			if crd.UnmarshalJSON(manifest) == nil && crd.GetKind() == crdKind && !bytes.Contains(manifest, []byte("{{")) {
				crds = append(crds, crd)
			}
		}
	}
	return crds
}
