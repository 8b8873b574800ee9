package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/explore"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/verify"
)

type exploreFlags struct {
	input         explore.Input
	opts          explore.Options
	faults, apply []string
	shard         string
	merge         bool
	cluster       clusterFlags
	programs      systems.Choices
	// own names the flags that 'sparkgap run' does not share.
	own []string
}

func newExplore() *cobra.Command {
	var f exploreFlags
	cmd := &cobra.Command{
		Use:   "explore [SYSTEM|NAME|FILE] [-- COMMAND...]",
		Short: "Find the races in any program, by trying each fault at each of its writes",
		Long: `Run a program cleanly to learn its writes. Then try crashes, errors and a user's actions at each of them.

The subject is a system with the workloads that ship for it: ` + strings.Join(explore.Systems(), ", ") + `. Or it is a
command, the programs and workload of a scenario's control arm, or both. A command is run many times, with $KUBECONFIG
leading to a proxy. No shell reads it. In it, {{master}} is the proxy's URL, {{namespace}} the run's own namespace,
{{kubeconfig}} that file, and {{image}} an image that the cluster can run.

Exit codes: 0 nothing found, 1 a violation, 2 bad usage or input, 3 inconclusive.`,
		Example: `  sparkgap explore ` + explore.Systems()[0] + ` --budget 10m
  sparkgap explore --merge shard-1 shard-2 --out all
  sparkgap explore crash-after-pod --with reaper
  sparkgap explore lost-status-write --faults crash --ignore all
  sparkgap explore -- kubectl apply -f manifests/
  sparkgap explore --apply crd.yaml --apply sample.yaml -- ./controller
  sparkgap explore -- spark-submit --master 'k8s://{{master}}' --deploy-mode cluster \
      --conf 'spark.kubernetes.namespace={{namespace}}' --conf 'spark.kubernetes.container.image={{image}}' \
      --class org.example.Job local:///job.jar`,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
			scenarios, directive := completeScenarios(cmd, args, begun)
			return append(explore.Systems(), scenarios...), directive
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.merge {
				return f.runMerge(cmd, args)
			}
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

	flags.StringSliceVar(&f.faults, "faults", nil,
		"try only this `list`: "+strings.Join(explore.FaultNames(), ", "))
	flags.BoolVar(&f.opts.Pairs, "pairs", false, "then try a second fault at each write that only the recovery from a first one makes")
	flags.StringSliceVar(&f.input.Workloads, "workload", nil, "explore only this `list` of a system's workloads")
	flags.StringSliceVar(&f.input.Actors, "actor", nil, "put faults only on the writes of these `actors` (default: all)")
	flags.StringArrayVar(&f.apply, "apply", nil,
		"a `file` of manifests to apply before the subject starts; repeatable")
	flags.StringSliceVar(&f.input.With, "with", nil,
		"run this `list` of remedies too: "+strings.Join(explore.Remedies, ", ")+", or a scenario's own")
	flags.DurationVar(&f.input.Grace, "grace", 2*time.Second,
		"the grace of the remedies; a crashed controller stays down for twice as long")
	flags.StringSliceVar(&f.input.Ignore, "ignore", nil,
		"switch off this `list` of invariants, or all; end states are still compared")
	flags.StringSliceVar(&f.opts.IgnoreFields, "ignore-field", nil,
		"leave this `path`, such as status.attempts, out of the comparison of end states; repeatable")

	flags.StringVar(&f.shard, "shard", "", "run only part `i/n` of the plans, such as 2/5")
	flags.BoolVar(&f.merge, "merge", false, "run nothing, and merge the shards whose directories are named into --out")
	flags.DurationVar(&f.opts.Budget, "budget", 0,
		"stop this long after the cluster is ready, and skip the plans that are left; what was seen is still confirmed")
	flags.DurationVar(&f.opts.Quiet, "quiet", 0, "a run is done when nothing has changed for this long (default: learnt)")
	flags.DurationVar(&f.opts.SLO, "slo", 0, "how long something may stay wrong (default: learnt)")
	flags.IntVar(&f.opts.Runner.Parallel, "parallel", 0, "the most `plans` to run at once (default 64, or 12 with --spark)")

	// The flags so far are the explorer's own.
	flags.VisitAll(func(flag *pflag.Flag) { f.own = append(f.own, flag.Name) })

	flags.StringVar(&f.opts.Out, "out", "",
		"the `directory` for explore.json, the findings and the runs (default sparkgap-runs/TIME)")
	f.programs.Bind(cmd)
	f.cluster.bind(cmd)

	complete(cmd, "faults", explore.FaultNames()...)
	complete(cmd, "with", explore.Remedies...)
	complete(cmd, "ignore", append(verify.Invariants(), explore.AllInvariants)...)
}

func (f *exploreFlags) run(ctx context.Context, cmd *cobra.Command) error {
	bar := newPlanBar(cmd.ErrOrStderr())
	f.opts.Say, f.opts.Done, f.opts.Runner.Warn = bar.say, bar.done, bar.warn
	f.opts.Replay = func(file string) []string { return f.replay(cmd, file) }

	f.cluster.fallBack(cmd, bar.say)
	exploration := explore.Exploration{Input: f.input, Programs: &f.programs, Cluster: f.cluster.choice(), Options: f.opts}
	result, runErr := exploration.Run(ctx)

	// What was found before a cluster broke is still worth showing.
	if runErr == nil || result != nil && len(result.Plans) > 0 {
		if err := result.Print(cmd.OutOrStdout(), exploration.Options.Out, f.opts.Replay); err != nil {
			return err
		}
	}

	if runErr != nil {
		// The error can quote a subject's output.
		return exit.With(exit.Code(runErr, exit.Inconclusive), errors.New(plain.Text(runErr.Error())))
	}
	return exit.Silently(result.ExitCode())
}

// runMerge prints the merged result as an exploration prints its own, and has its exit code.
func (f *exploreFlags) runMerge(cmd *cobra.Command, dirs []string) error {
	if len(dirs) == 0 || f.opts.Out == "" {
		return exit.Usagef("name the shards' directories and a new one, as in 'sparkgap explore --merge shard-1 shard-2 --out all'")
	}

	result, err := explore.Merge(f.opts.Out, dirs)
	if err != nil {
		return exit.With(exit.Usage, errors.New(plain.Text(err.Error())))
	}

	if err := result.Print(cmd.OutOrStdout(), f.opts.Out, func(file string) []string { return f.replay(cmd, file) }); err != nil {
		return err
	}
	if result.Reason != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "The result is incomplete:", plain.Text(result.Reason))
	}
	return exit.Silently(result.ExitCode())
}

// replay gives the command that runs a file with this command's cluster and programs.
func (f *exploreFlags) replay(cmd *cobra.Command, file string) []string {
	return slices.DeleteFunc(commandLine(cmd, file), func(arg string) bool {
		flag, _, _ := strings.Cut(arg, "=")
		return slices.ContainsFunc(f.own, func(name string) bool { return flag == "--"+name })
	})
}
