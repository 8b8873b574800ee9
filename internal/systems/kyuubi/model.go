package kyuubi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/systems/kyuubi/model"
	"github.com/sparkgap/sparkgap/internal/systems/sparksubmit"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// modelledVersion is the release that the model follows.
const modelledVersion = "1.10.3"

// modelProgram runs "sparkgap model kyuubi".
type modelProgram struct{}

func (modelProgram) Describe() system.Traits {
	return system.Traits{StandIn: true, Version: modelledVersion}
}

func (modelProgram) Part(string, []string) system.Part {
	return system.Part{
		Name:    partName,
		Version: modelledVersion,
		StandIn: true,
		Note:    "a model, with PR 7425's sweeper where an arm turns it on",
	}
}

// Available leaves it to the model to report arguments that are wrong.
func (modelProgram) Available(_ string, args []string) error {
	parsed, err := parseArguments(args)
	if err == nil && parsed.needRealServer() {
		return errors.New("only the real Kyuubi takes --cancel-at and --conf: pass " + realFlags)
	}

	return nil
}

func (modelProgram) Launch(actor system.Actor) (system.Launch, error) {
	var forSpark []string
	actor.Args, forSpark = splitArguments(actor.Args)

	server := actor.SparkgapCommand("model", "kyuubi")
	job := sparksubmit.JobArgs(actor, forSpark)

	return system.Launch{Command: slices.Concat(server, []string{"--"}, job)}, nil
}

func modelCommand() *cobra.Command {
	options := model.Options{Dir: "."}

	cmd := &cobra.Command{
		Use:   "kyuubi [flags] -- SPARK_SUBMIT_ARGUMENTS...",
		Short: "An Apache Kyuubi " + modelledVersion + " server with one batch, stored in the working directory",
		Example: `  sparkgap model kyuubi --namespace etl --sweeper -- --master k8s://https://127.0.0.1:6443 \
    --deploy-mode cluster --conf spark.kubernetes.container.image=spark --class Etl local:///etl.jar`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error { return runModel(cmd, args, options) },
	}
	bindOptions(cmd.Flags(), &options)

	return cmd
}

func runModel(cmd *cobra.Command, args []string, options model.Options) error {
	if err := checkOptions(options); err != nil {
		return exit.With(exit.Usage, err)
	}
	if len(args) == 0 {
		return exit.Usagef("the batch is missing: put spark-submit's arguments after --")
	}

	submit, err := findSparkSubmit()
	if err != nil {
		return exit.With(exit.Usage, err)
	}

	options.Submit = submit
	options.Args = args
	options.Output = cmd.ErrOrStderr()

	return system.RunModel(cmd, func(ctx context.Context, env system.ModelEnv) error {
		options.Config, options.Namespace, options.Log = env.Config, env.Namespace, env.Log
		return model.Run(ctx, options)
	})
}

func findSparkSubmit() (string, error) {
	home := os.Getenv("SPARK_HOME")
	if home == "" {
		return "", errors.New("SPARK_HOME is not set: set it to a directory that has bin/spark-submit")
	}

	path := filepath.Join(home, "bin", "spark-submit")
	if _, err := exec.LookPath(path); err != nil {
		return "", fmt.Errorf("SPARK_HOME must have an executable bin/spark-submit: %w", err)
	}

	return path, nil
}
