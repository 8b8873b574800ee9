package apache

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sparkgap/sparkgap/internal/systems/apache/model"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// modelledRelease is the release that the model follows.
const modelledRelease = "0.8.0"

// modelProgram is the model, which runs as a subcommand of sparkgap.
type modelProgram struct {
	crds []*unstructured.Unstructured
}

func (p modelProgram) Describe() system.Traits {
	return system.Traits{StandIn: true, Version: modelledRelease, CRDs: p.crds}
}

func (modelProgram) Part(_ string, args []string) system.Part {
	part := system.Part{Name: programName, Version: modelledRelease, StandIn: true, Note: "a model"}
	if parsed, err := parseArguments(args); err == nil && parsed.Fixed {
		part.Note = "a model, with the correction of PR 867"
	}
	return part
}

func (modelProgram) Launch(actor system.Actor) (system.Launch, error) {
	return system.Launch{Command: actor.SparkgapCommand("model", "apache-operator")}, nil
}

func modelCommand() *cobra.Command {
	var args arguments

	cmd := &cobra.Command{
		Use:     "apache-operator",
		Short:   "apache/spark-kubernetes-operator " + modelledRelease,
		Example: "  sparkgap model apache-operator --namespace etl --fixed",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return system.RunModel(cmd, func(ctx context.Context, env system.ModelEnv) error {
				return model.Run(ctx, env, args.Options)
			})
		},
	}
	args.bind(cmd.Flags())
	return cmd
}
