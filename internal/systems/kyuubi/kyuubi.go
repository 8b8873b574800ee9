// Package kyuubi runs an Apache Kyuubi server.
package kyuubi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/systems/kyuubi/model"
	"github.com/sparkgap/sparkgap/internal/systems/sparksubmit"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// System is Kyuubi's row in the table.
var System = system.System{
	Name: "kyuubi",
	Builtins: []system.Builtin{{
		Name:             "kyuubi-model",
		Ready:            system.OnJobState,
		SparkSubmit:      true,
		HarmlessSwitches: []string{"--initialize-client", "--sweeper", "--verbose"},
		HarmlessOptions: append([]string{
			"--batch", "--check-interval", "--submit-timeout", "--state-source", "--cleanup-kind", "--retain-period",
			"--cleanup-interval", "--sweeper-interval", "--sweeper-threshold",
		}, sparksubmit.HarmlessOptions...),
	}},
	NewChoice: system.Always(modelProgram{}),
	Models:    func() []*cobra.Command { return []*cobra.Command{modelCommand()} },
}

type modelProgram struct{}

func (modelProgram) Describe() system.Traits { return system.Traits{StandIn: true, Version: "1.10.3"} }

func (modelProgram) Part(string, []string) system.Part {
	return system.Part{
		Name: "Kyuubi server", Version: "1.10.3", StandIn: true,
		Note: "a model, with PR 7425's sweeper where an arm turns it on",
	}
}

// Launch gives what follows "--" in the actor's arguments to spark-submit.
func (modelProgram) Launch(actor system.Actor) (system.Launch, error) {
	var forSpark []string
	if i := slices.Index(actor.Args, "--"); i >= 0 {
		actor.Args, forSpark = actor.Args[:i], actor.Args[i+1:]
	}
	command := slices.Concat(actor.SparkgapCommand("model", "kyuubi"), []string{"--"}, sparksubmit.JobArgs(actor, forSpark))
	return system.Launch{Command: command}, nil
}

func modelCommand() *cobra.Command {
	o := model.Options{Dir: "."}
	cmd := &cobra.Command{
		Use:   "kyuubi [flags] -- SPARK_SUBMIT_ARGUMENTS...",
		Short: "An Apache Kyuubi 1.10.3 server with one batch, stored in the working directory",
		Example: `  sparkgap model kyuubi --namespace etl --sweeper -- --master k8s://https://127.0.0.1:6443 \
    --deploy-mode cluster --conf spark.kubernetes.container.image=spark --class Etl local:///etl.jar`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Args, o.Output = args, cmd.ErrOrStderr()
			if home := os.Getenv("SPARK_HOME"); home != "" {
				o.Submit = filepath.Join(home, "bin", "spark-submit")
			}
			if err := checkModel(o); err != nil {
				return exit.With(exit.Usage, err)
			}
			return system.RunModel(cmd, func(ctx context.Context, env system.ModelEnv) error {
				o.Config, o.Namespace, o.Log = env.Config, env.Namespace, env.Log
				return model.Run(ctx, o)
			})
		},
	}
	f := cmd.Flags()
	f.StringVar(&o.Batch, "batch", "00000000-0000-4000-8000-000000007424", "the batch's id, which is its driver's tag")
	f.DurationVar(&o.CheckInterval, "check-interval", 5*time.Second, "how often the batch looks at its application")
	f.DurationVar(&o.SubmitTimeout, "submit-timeout", 30*time.Second, "how long an application without a pod is UNKNOWN before it is NOT_FOUND")
	f.StringVar((*string)(&o.StateSource), "state-source", string(model.FromPod), "where an application's state comes from: POD or CONTAINER")
	f.BoolVar(&o.InformAtStart, "initialize-client", false, "start the informer with the server, even if no batch needs it")
	f.StringVar((*string)(&o.CleanupKind), "cleanup-kind", string(model.CleanupNone), "which ended drivers to delete: NONE, ALL or COMPLETED")
	f.DurationVar(&o.RetainPeriod, "retain-period", 5*time.Minute, "how long an ended application is kept")
	f.DurationVar(&o.CleanupInterval, "cleanup-interval", time.Minute, "how often the retain period is checked")
	f.BoolVar(&o.Sweeper, "sweeper", false, "run the FailedMount sweeper of upstream's pull request 7425")
	f.DurationVar(&o.SweeperInterval, "sweeper-interval", time.Hour, "the time before each sweep")
	f.Int32Var(&o.SweeperThreshold, "sweeper-threshold", 30, "the FailedMount count at which the sweeper deletes a pod")
	return cmd
}

func checkModel(o model.Options) error {
	if err := errors.Join(
		suggest.Check("--state-source", o.StateSource, []model.StateSource{model.FromPod, model.FromContainer}),
		suggest.Check("--cleanup-kind", o.CleanupKind, []model.CleanupKind{model.CleanupNone, model.CleanupAll, model.CleanupCompleted}),
	); err != nil {
		return err
	}
	switch {
	case len(o.Args) == 0:
		return exit.Usagef("the batch is missing: put spark-submit's arguments after --")
	case len(validation.IsDNS1123Label(o.Batch)) > 0:
		return fmt.Errorf("--batch %q cannot be a tag: use up to 63 lower-case letters, digits and inner hyphens", o.Batch)
	case o.SweeperThreshold < 1:
		return exit.Usagef("--sweeper-threshold must be at least 1")
	case o.Submit == "":
		return exit.Usagef("SPARK_HOME is not set: set it to a directory that has bin/spark-submit")
	}
	if _, err := exec.LookPath(o.Submit); err != nil {
		return fmt.Errorf("SPARK_HOME must have an executable bin/spark-submit: %w", err)
	}
	return nil
}
