// Package apache runs the Apache Spark Kubernetes operator.
package apache

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/systems/apache/model"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// System is the Apache operator's row in the table.
var System = system.System{
	Name:  "apache",
	Group: spark.Apache.Group,
	Builtins: []system.Builtin{{
		Name:             "apache-model",
		Ready:            system.OnWatch("sparkapplications"),
		HarmlessSwitches: []string{"--fixed"},
		HarmlessOptions:  []string{"--reconcile-interval"},
	}},
	NewChoice: func() system.Choice { return choice{} },
	Models:    func() []*cobra.Command { return []*cobra.Command{modelCommand()} },
}

type choice struct{}

func (choice) Bind(*cobra.Command) {}

func (choice) Check() error { return nil }

func (choice) Fetch(context.Context, *fetch.Cache) (system.Program, error) {
	crds, err := kube.ParseManifests(model.CRD)
	return modelProgram{system.Traits{StandIn: true, Version: "0.8.0", CRDs: crds}}, err
}

type modelProgram struct{ traits system.Traits }

func (p modelProgram) Describe() system.Traits { return p.traits }

func (p modelProgram) Part(string, []string) system.Part {
	return system.Part{Name: "Apache operator", Version: p.traits.Version, StandIn: true, Note: "a model"}
}

func (modelProgram) Launch(actor system.Actor) (system.Launch, error) {
	return system.Launch{Command: actor.SparkgapCommand("model", "apache-operator")}, nil
}

func modelCommand() *cobra.Command {
	var o model.Options
	cmd := &cobra.Command{
		Use:     "apache-operator",
		Short:   "apache/spark-kubernetes-operator 0.8.0",
		Example: "  sparkgap model apache-operator --namespace etl --fixed",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return system.RunModel(cmd, func(ctx context.Context, env system.ModelEnv) error { return model.Run(ctx, env, o) })
		},
	}
	cmd.Flags().BoolVar(&o.Fixed, "fixed", false, "read a driver's phase before its container statuses, as upstream's pull request 867 does")
	cmd.Flags().DurationVar(&o.Interval, "reconcile-interval", 2*time.Minute, "how often an idle application is checked for timeouts")
	return cmd
}
