package scenario

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sparkgap/sparkgap/chaos/chaosmesh"
)

// ChaosMeshFault runs a Chaos Mesh experiment in the arm's namespace.
type ChaosMeshFault struct {
	ChaosMesh Manifest `json:"chaosMesh"`
}

func (f *ChaosMeshFault) kind() schema.GroupKind {
	return schema.GroupKind{Group: "chaos-mesh.org", Kind: f.ChaosMesh.Head().Kind}
}

// Validate implements Fault.
func (f *ChaosMeshFault) Validate(c Checker) {
	const anyNamespace = "arm"
	_, err := chaosmesh.Parse(Values{Namespace: anyNamespace}.ExpandManifest(f.ChaosMesh), anyNamespace)
	c.Add("chaosMesh", err)
	c.validator.placeholders(c.path("chaosMesh"), f.ChaosMesh, armPlaceholders)
}

// Needs implements Fault.
func (f *ChaosMeshFault) Needs() Needs {
	return Needs{
		API:        f.kind(),
		WithoutAPI: "Chaos Mesh is not installed on this cluster: install it on one of your own and use --cluster existing",
	}
}

// Inject implements Fault.
func (f *ChaosMeshFault) Inject(ctx context.Context, _ string, stage Stage) (Effect, error) {
	experiment, err := chaosmesh.Parse(stage.Values.ExpandManifest(f.ChaosMesh), stage.Namespace)
	if err != nil {
		return Effect{}, err
	}
	if err := stage.Record(ctx, f.kind()); err != nil {
		return Effect{}, err
	}

	undo, err := experiment.Inject(ctx, stage.Config)
	return Effect{Action: "chaos-mesh", Target: f.kind().Kind, Undo: undo}, err
}
