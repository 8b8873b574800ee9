package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	apache "github.com/sparkgap/sparkgap/internal/systems/apache/model"
	"github.com/sparkgap/sparkgap/internal/systems/kubeflow/pr2932"
	kyuubi "github.com/sparkgap/sparkgap/internal/systems/kyuubi/model"
	"github.com/sparkgap/sparkgap/internal/systems/loop"
)

func newModel() *cobra.Command {
	cmd := group("model", "Run a model of an upstream program, as scenarios do", newApacheModel(), newKyuubiModel(), &cobra.Command{
		Use:     "pr2932",
		Short:   "The adoption rule of kubeflow/spark-operator pull request 2932",
		Example: "  sparkgap model pr2932 --namespace etl",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runModel(cmd, pr2932.Run) },
	})
	cmd.Long = "Run a model of an upstream program in one namespace, with the credentials in $KUBECONFIG, until interrupted."
	cmd.Hidden = true
	cmd.PersistentFlags().StringP("namespace", "n", "", "the only namespace that the model watches and writes (required)")
	return cmd
}

func newApacheModel() *cobra.Command {
	var o apache.Options
	cmd := &cobra.Command{
		Use:     "apache-operator",
		Short:   "apache/spark-kubernetes-operator 0.8.0",
		Example: "  sparkgap model apache-operator --namespace etl --fixed",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return runModel(cmd, func(ctx context.Context, env loop.Env) error { return apache.Run(ctx, env, o) })
		},
	}
	cmd.Flags().BoolVar(&o.Fixed, "fixed", false, "read a driver's phase before its container statuses, as upstream's pull request 867 does")
	cmd.Flags().DurationVar(&o.Interval, "reconcile-interval", 2*time.Minute, "how often an idle application is checked for timeouts")
	return cmd
}

func newKyuubiModel() *cobra.Command {
	o := kyuubi.Options{Dir: "."}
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
			if err := checkKyuubiModel(o); err != nil {
				return exit.With(exit.Usage, err)
			}
			return runModel(cmd, func(ctx context.Context, env loop.Env) error {
				o.Config, o.Namespace, o.Log = env.Config, env.Namespace, env.Log
				return kyuubi.Run(ctx, o)
			})
		},
	}
	f := cmd.Flags()
	f.StringVar(&o.Batch, "batch", "00000000-0000-4000-8000-000000007424", "the batch's id, which is its driver's tag")
	f.DurationVar(&o.CheckInterval, "check-interval", 5*time.Second, "how often the batch looks at its application")
	f.DurationVar(&o.SubmitTimeout, "submit-timeout", 30*time.Second, "how long an application without a pod is UNKNOWN before it is NOT_FOUND")
	f.StringVar((*string)(&o.StateSource), "state-source", string(kyuubi.FromPod), "where an application's state comes from: POD or CONTAINER")
	f.BoolVar(&o.InformAtStart, "initialize-client", false, "start the informer with the server, even if no batch needs it")
	f.StringVar((*string)(&o.CleanupKind), "cleanup-kind", string(kyuubi.CleanupNone), "which ended drivers to delete: NONE, ALL or COMPLETED")
	f.DurationVar(&o.RetainPeriod, "retain-period", 5*time.Minute, "how long an ended application is kept")
	f.DurationVar(&o.CleanupInterval, "cleanup-interval", time.Minute, "how often the retain period is checked")
	f.BoolVar(&o.Sweeper, "sweeper", false, "run the FailedMount sweeper of upstream's pull request 7425")
	f.DurationVar(&o.SweeperInterval, "sweeper-interval", time.Hour, "the time before each sweep")
	f.Int32Var(&o.SweeperThreshold, "sweeper-threshold", 30, "the FailedMount count at which the sweeper deletes a pod")
	return cmd
}

func checkKyuubiModel(o kyuubi.Options) error {
	if err := errors.Join(
		suggest.Check("--state-source", o.StateSource, []kyuubi.StateSource{kyuubi.FromPod, kyuubi.FromContainer}),
		suggest.Check("--cleanup-kind", o.CleanupKind, []kyuubi.CleanupKind{kyuubi.CleanupNone, kyuubi.CleanupAll, kyuubi.CleanupCompleted}),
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

// runModel never falls back on the user's own kubeconfig: models have defects on purpose.
func runModel(cmd *cobra.Command, run func(context.Context, loop.Env) error) error {
	namespace := cmd.Flag("namespace").Value.String()
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return exit.Usagef("--namespace must name the namespace to work in, not %q", namespace)
	}
	var err error
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if d, notDuration := cmd.Flags().GetDuration(f.Name); notDuration == nil && d <= 0 {
			err = exit.Usagef("--%s must be more than 0", f.Name)
		}
	})
	if err != nil {
		return err
	}
	path := os.Getenv("KUBECONFIG")
	if path == "" {
		return exit.Usagef("KUBECONFIG is not set: set it to the kubeconfig of a test cluster")
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		return exit.Usagef("KUBECONFIG must name one readable kubeconfig: %w", err)
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return exit.Usagef("KUBECONFIG must name a kubeconfig with a current context: %w", err)
	}
	config.QPS = -1
	ctx, stop := exit.OnSignal(cmd.Context())
	defer stop()
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)).With("model", cmd.Name())
	return run(ctx, loop.Env{Config: config, Namespace: namespace, Log: log})
}
