package cli

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/explore"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/runner"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/harness/suite"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/verify"
)

type exploreFlags struct {
	input         explore.Input
	opts          explore.Options
	faults, apply []string
	shard         string
	cluster       clusterFlags
	programs      systems.Choices
	// own names the flags that 'sparkgap run' does not share.
	own []string
}

func newExplore() *cobra.Command {
	var f exploreFlags
	cmd := &cobra.Command{
		Use:   "explore [NAME|FILE] [-- COMMAND...]",
		Short: "Find the races in any program, by trying each fault at each of its writes",
		Long: `Run a program cleanly to learn its writes, then try a crash, an error and a lost reply at each of them.

The subject is a command, the programs and workload of a scenario's control arm, or both. It is run many times, with
$KUBECONFIG leading to a proxy. No shell reads it. In it, {{master}} is the proxy's URL, {{namespace}} the run's own
namespace, {{kubeconfig}} that file, and {{image}} an image that the cluster can run.

Exit codes: 0 nothing found, 1 a violation, 2 bad usage or input, 3 inconclusive.`,
		Example: `  sparkgap explore crash-after-pod --with reaper
  sparkgap explore lost-status-write --faults crash --ignore all
  sparkgap explore -- kubectl apply -f manifests/
  sparkgap explore --apply crd.yaml --apply sample.yaml -- ./controller
  sparkgap explore -- spark-submit --master 'k8s://{{master}}' --deploy-mode cluster \
      --conf 'spark.kubernetes.namespace={{namespace}}' --conf 'spark.kubernetes.container.image={{image}}' \
      --class org.example.Job local:///job.jar`,
		ValidArgsFunction: completeScenarios,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.read(cmd, args); err != nil {
				return exit.With(exit.Usage, err)
			}
			ctx, stop := exit.OnSignal(cmd.Context())
			defer stop()
			return f.run(ctx, cmd)
		},
	}
	f.bind(cmd)
	return cmd
}

func (f *exploreFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	own := func(name string) string {
		f.own = append(f.own, name)
		return name
	}
	flags.StringSliceVar(&f.faults, own("faults"), nil, "try only this `list`: crash, error, crash-before, crash-after, error-500, error-409, error-429, lost-reply, frozen-watch")
	flags.StringArrayVar(&f.apply, own("apply"), nil, "a `file` of manifests to apply before the subject starts; repeatable")
	flags.StringSliceVar(&f.input.With, own("with"), nil, "run this `list` of remedies too: reaper, adopter, observer, or a scenario's own")
	flags.DurationVar(&f.input.Grace, own("grace"), 2*time.Second, "the grace of the remedies; a crashed controller stays down for twice as long")
	flags.StringSliceVar(&f.input.Ignore, own("ignore"), nil, "switch off this `list` of invariants, or all; end states are still compared")
	flags.StringSliceVar(&f.opts.IgnoreFields, own("ignore-field"), nil, "leave this `path`, such as status.attempts, out of the comparison of end states; repeatable")
	flags.StringVar(&f.shard, own("shard"), "", "run only part `i/n` of the plans, such as 2/5")
	flags.DurationVar(&f.opts.Budget, own("budget"), 0, "stop this long after the cluster is ready, and skip the plans that are left")
	flags.DurationVar(&f.opts.Quiet, own("quiet"), 0, "a run is done when nothing has changed for this long (default: learnt)")
	flags.DurationVar(&f.opts.SLO, own("slo"), 0, "how long something may stay wrong (default: learnt)")
	flags.IntVar(&f.opts.Runner.Parallel, own("parallel"), 0, "the most `plans` to run at once (default 64, or 12 with --spark)")
	flags.StringVar(&f.opts.Out, "out", "", "the `directory` for explore.json, the findings and the runs (default sparkgap-runs/TIME)")
	complete(cmd, "faults", explore.FaultNames()...)
	complete(cmd, "with", explore.Remedies...)
	complete(cmd, "ignore", append(verify.Invariants(), explore.AllInvariants)...)
	f.programs.Bind(cmd)
	f.cluster.bind(cmd)
}

func (f *exploreFlags) run(ctx context.Context, cmd *cobra.Command) error {
	bar := newPlanBar(cmd.ErrOrStderr())
	f.opts.Out = cmp.Or(f.opts.Out, filepath.Join(rundir.DefaultParent, time.Now().Format("20060102-150405")))
	f.opts.Say, f.opts.Done, f.opts.Runner.Warn = bar.say, bar.done, bar.warn
	f.opts.Replay = func(file string) []string { return f.replay(cmd, file) }
	subject, err := f.subject(ctx, bar.say)
	if err != nil {
		return err
	}
	result, err := explore.Create(f.opts.Out, subject)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	if err := f.setUp(ctx, subject, &f.opts.Runner, bar.say); err != nil {
		result.Reason = redact.Text(err.Error())
		return errors.Join(err, result.Save(f.opts.Out))
	}
	defer func() {
		if err := f.opts.Runner.Cluster.Close(); err != nil {
			bar.warn(err)
		}
	}()
	if err := explore.Run(ctx, subject, result, f.opts); err != nil {
		return errors.New(plain.Text(err.Error()))
	}
	if err := result.Print(cmd.OutOrStdout(), f.opts.Out, f.opts.Replay); err != nil {
		return err
	}
	return exit.Silently(result.ExitCode())
}

// subject takes a bare spark-submit to mean that of --spark or --spark-home.
func (f *exploreFlags) subject(ctx context.Context, say func(string)) (*explore.Subject, error) {
	if argv := f.input.Command; len(argv) > 0 && argv[0] == "spark-submit" {
		programs, err := f.programs.Fetch(ctx, say)
		if err != nil {
			return nil, err
		}
		if home := programs.Spark().Home; home != "" {
			argv[0] = filepath.Join(home, "bin", "spark-submit")
			f.input.Env = map[string]string{"SPARK_HOME": home}
		}
	}
	subject, err := explore.NewSubject(f.input)
	if err != nil {
		return nil, badInput(err)
	}
	return subject, nil
}

func (f *exploreFlags) setUp(ctx context.Context, subject *explore.Subject, opts *runner.Options, say func(string)) (err error) {
	if opts.Programs, err = f.programs.Fetch(ctx, say, scenario.Systems(subject.Scenario())...); err != nil {
		return err
	}
	opts.Cluster, err = f.cluster.choice().Start(ctx, suite.ClusterNeeds{Out: f.opts.Out}, say)
	return err
}

// replay gives the command that runs a file with this command's cluster and programs.
func (f *exploreFlags) replay(cmd *cobra.Command, file string) []string {
	return slices.DeleteFunc(commandLine(cmd, file), func(arg string) bool {
		return slices.ContainsFunc(f.own, func(name string) bool { return strings.HasPrefix(arg, "--"+name+"=") })
	})
}
