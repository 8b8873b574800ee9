package runner

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// skip is the reason why a scenario or an arm cannot run on this cluster, or with these programs.
type skip string

func (s skip) Error() string { return string(s) }

func (s skip) Is(target error) bool { return target == clusters.ErrUnsupported }

// scenarioSkip returns a skip, or nil. A fault that cannot be had skips every arm: the others show nothing without it.
func (r *Runner) scenarioSkip(ctx context.Context, s *scenario.Scenario) error {
	if err := r.excluded(s.Only); err != nil {
		return err
	}
	if s.HasWebhook() && !r.Cluster.Info().ReachesLoopback {
		return skip("it needs --cluster local: " +
			"the webhook is confined to this machine's loopback, which other API servers cannot reach")
	}

	for _, arm := range s.ArmNames() {
		for _, name := range s.FaultsOf(arm) {
			if err := r.faultSkip(s.Faults[name].Needs()); err != nil {
				return err
			}
		}
	}

	if r.borrowed() != nil {
		return r.borrowedSkip(ctx, s)
	}
	return nil
}

// armSkip returns a skip for an arm that does not apply to the chosen programs, or nil.
func (r *Runner) armSkip(s *scenario.Scenario, arm string) error {
	if err := r.excluded(s.Arms[arm].Only); err != nil {
		return err
	}

	for _, actor := range s.ActorsOf(arm) {
		program, isPartial := r.programOf(actor).(system.Partial)
		if !isPartial {
			continue
		}
		if err := program.Available(string(actor.Builtin), actor.Args); err != nil {
			return skip(err.Error())
		}
	}
	return r.jobSkip(s, arm)
}

func (r *Runner) excluded(only *scenario.Only) error {
	traitsOf := func(name string) system.Traits { return r.Programs.Of(name).Describe() }
	if reason := only.Excludes(r.Cluster.Info().Kind, traitsOf); reason != "" {
		return skip(reason)
	}
	return nil
}

func (r *Runner) faultSkip(needs scenario.Needs) error {
	switch {
	case needs.Node && !r.Cluster.Info().NodeFaults:
		return skip("it breaks a node: pass --allow-node-faults and set nodes aside for that, or use --cluster local or kind")
	case needs.Machine && r.borrowed() != nil:
		return skip("its node fault needs access to the machine: use --cluster local or kind")
	case !needs.API.Empty() && r.lacks(needs.API):
		return skip(needs.WithoutAPI)
	default:
		return nil
	}
}

func (r *Runner) borrowedSkip(ctx context.Context, s *scenario.Scenario) error {
	for _, group := range s.Groups() {
		if r.lacks(schema.GroupKind{Group: group, Kind: spark.ApplicationKind}) {
			return skip("it needs the SparkApplication CRD of " + group + ", and sparkgap installs no CRD on your cluster")
		}
		if rival := r.borrowed().Rival(ctx, group); rival != "" {
			return skip("an installed operator would also act on it: " + rival)
		}
	}

	for _, step := range s.Steps {
		manifests, _ := s.Manifests(step) // The step says why a file cannot be read.
		for _, manifest := range manifests {
			head := manifest.Head()
			mapping, err := r.mapper.RESTMapping(head.GroupVersionKind().GroupKind())
			if err == nil && mapping.Scope.Name() != meta.RESTScopeNameNamespace {
				return skip("it applies a " + head.Kind + ", and on your cluster sparkgap changes nothing outside its namespaces")
			}
		}
	}
	return nil
}

// lacks reports whether the cluster does not serve a kind.
func (r *Runner) lacks(kind schema.GroupKind) bool {
	_, err := r.mapper.RESTMapping(kind)
	return meta.IsNoMatchError(err)
}
