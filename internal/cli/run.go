package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/actors"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/runner"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

type runFlags struct {
	selection
	cluster          clusterFlags
	programs         actors.Choice
	repeat, parallel int
	out, junit       string
	keep             bool
}

func newRun() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run NAME|FILE... | --all",
		Short: "Run scenarios on a real cluster and judge them",
		Long: `Run scenarios from the catalogue, from files or from bundles. A scenario file can run any program, as a script can.

Exit codes: 0 as expected, 1 not as expected, 2 bad usage or input, 3 inconclusive.`,
		Example: `  sparkgap run crash-after-pod
  sparkgap run crash-after-pod --spark 3.5.3 --repeat 5
  sparkgap run --all --cluster kind --junit junit.xml
  sparkgap run lost-status-write --expect fixed --operator-bin ./spark-operator --operator-crds config/crd/bases`,
		ValidArgsFunction: completeScenarios,
		RunE: func(cmd *cobra.Command, args []string) error {
			defer f.selection.close()
			selected, err := f.selection.load(args)
			if err := errors.Join(err, f.check(cmd)); err != nil {
				return badInput(err)
			}
			ctx, stop := exit.OnSignal(cmd.Context())
			defer stop()
			return f.run(ctx, cmd, selected)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.selection.bind(cmd)
	flags.IntVar(&f.repeat, "repeat", 1, "run each arm this many `times`")
	flags.IntVar(&f.parallel, "parallel", 0, "the most `arms` to run at once (default 64, or 12 with real Spark)")
	flags.StringVar(&f.out, "out", "", "the `directory` for the run directories (default sparkgap-runs/TIME)")
	flags.StringVar(&f.junit, "junit", "", "also write the results to this JUnit `file`")
	flags.BoolVar(&f.keep, "keep", false, "keep the cluster and the arms' namespaces; a local cluster lasts until Ctrl-C")
	bindPrograms(cmd, &f.programs)
	f.cluster.bind(cmd)
	return cmd
}

func (f *runFlags) check(cmd *cobra.Command) error {
	errs := []error{f.cluster.check(), f.programs.Check()}
	if f.repeat < 1 {
		errs = append(errs, errors.New("--repeat must be 1 or more"))
	}
	if cmd.Flags().Changed("parallel") && f.parallel < 1 {
		errs = append(errs, errors.New("--parallel must be 1 or more"))
	}
	if cmd.Flags().Changed("slo") && f.slo <= 0 {
		errs = append(errs, errors.New("--slo must be above zero, such as 10s"))
	}
	return errors.Join(errs...)
}

func defaultOut() string { return filepath.Join("sparkgap-runs", time.Now().Format("20060102-150405")) }

func (f *runFlags) run(ctx context.Context, cmd *cobra.Command, selected []chosen) error {
	if f.out == "" {
		f.out = defaultOut()
	}
	progress := newProgress(cmd.ErrOrStderr())
	var all []*scenario.Scenario
	for _, s := range selected {
		all = append(all, s.Scenario)
	}
	programs, fetchErr := f.programs.Fetch(ctx, progress.say, all...)
	if exit.Code(fetchErr, exit.Inconclusive) == exit.Usage {
		return fetchErr
	}
	runs, err := f.createRuns(cmd, selected)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	var cluster clusters.Cluster
	if err = fetchErr; err == nil {
		cluster, err = f.cluster.start(ctx, f.needs(all), progress.say)
	}
	if err != nil {
		return errors.Join(err, f.saveUnstarted(cmd, runs, err))
	}
	defer func() {
		if err := cluster.Close(); err != nil {
			progress.warn(err)
		}
	}()

	opts := runner.Options{Cluster: cluster, Programs: programs, Parallel: f.parallel, Keep: f.keep, Warn: progress.warn, Judged: progress.judgedMany}
	progress.total = f.needs(all).arms
	if len(runs) == 1 && f.repeat == 1 {
		opts.Observe, opts.Judged = progress.observe, progress.judgedOne
	}
	r, err := runner.New(opts)
	if err != nil {
		return err
	}
	if err := errors.Join(r.RunAll(ctx, f.repeat, runs...), f.save(cmd, runs), f.print(cmd.OutOrStdout(), runs)); err != nil {
		return err
	}
	code := exitCode(runs)
	if code != exit.OK && ctx.Err() == nil && !allSkipped(runs) {
		exportLogs(cluster, f.out, progress.say)
	}
	if f.keep {
		if err := keepCluster(ctx, cluster, progress.say); err != nil {
			return err
		}
	}
	return exit.Silently(code)
}

func (f *runFlags) needs(all []*scenario.Scenario) clusterNeeds {
	needs := clusterNeeds{keep: f.keep, out: f.out}
	for _, s := range all {
		needs.arms += len(s.Arms) * f.repeat
		for arm := range s.Arms {
			if s.FaultsNode(arm) {
				needs.faultNodes += f.repeat
			}
		}
	}
	return needs
}

func (f *runFlags) createRuns(cmd *cobra.Command, selected []chosen) ([]*rundir.Run, error) {
	var runs []*rundir.Run
	for _, s := range selected {
		run, err := rundir.Create(f.out, s.Scenario, rundir.Result{
			Command: commandLine(cmd, s.argument), Expect: s.expect, Started: time.Now().UTC(), Environment: rundir.NewEnvironment(f.cluster.kind),
		})
		if err != nil {
			return nil, fmt.Errorf("cannot write the results: %w", err)
		}
		runs = append(runs, run)
	}
	return runs, nil
}
