package system

import (
	"context"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// ModelEnv is where a model runs.
type ModelEnv struct {
	Config    *rest.Config
	Namespace string
	Log       *slog.Logger
}

// RunModel is the body of a subcommand of "sparkgap model". It runs the model until it is interrupted.
func RunModel(cmd *cobra.Command, run func(context.Context, ModelEnv) error) error {
	namespace := cmd.Flag("namespace").Value.String()
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return exit.Usagef("--namespace must name the namespace to work in, not %q", namespace)
	}
	if err := CheckDurations(cmd.Flags()); err != nil {
		return err
	}

	config, err := modelConfig()
	if err != nil {
		return err
	}

	ctx, stop := exit.OnSignal(cmd.Context())
	defer stop()
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)).With("model", cmd.Name())
	return run(ctx, ModelEnv{Config: config, Namespace: namespace, Log: log})
}

// CheckDurations refuses a duration flag that was set to 0 or less.
func CheckDurations(flags *pflag.FlagSet) (mistake error) {
	flags.Visit(func(flag *pflag.Flag) {
		if duration, err := flags.GetDuration(flag.Name); err == nil && duration <= 0 {
			mistake = exit.Usagef("--%s must be more than 0", flag.Name)
		}
	})
	return mistake
}

// modelConfig never falls back on the user's own kubeconfig: models have defects on purpose.
func modelConfig() (*rest.Config, error) {
	path := os.Getenv("KUBECONFIG")
	if path == "" {
		return nil, exit.Usagef("KUBECONFIG is not set: set it to the kubeconfig of a test cluster")
	}
	connection, err := kube.LoadConfig(kube.ConfigSource{File: path})
	if err != nil {
		return nil, exit.Usagef("KUBECONFIG must name one readable kubeconfig with a current context: %w", err)
	}
	connection.Config.QPS = -1
	return connection.Config, nil
}
