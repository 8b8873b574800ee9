package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/runner"
	"github.com/sparkgap/sparkgap/internal/harness/suite"
	"github.com/sparkgap/sparkgap/internal/systems"
)

type runFlags struct {
	selection
	cluster          clusterFlags
	programs         systems.Choices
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
			defer f.unpacked.Close()
			f.programs.JobsOnlyIfChosen = f.all

			selected, loadErr := f.selection.load(args)
			if err := errors.Join(loadErr, f.check(cmd)); err != nil {
				return badInput(err)
			}

			ctx, stop := exit.OnSignal(cmd.Context())
			defer stop()
			return f.run(ctx, cmd, selected, f.report)
		},
	}

	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&f.all, "all", false, "run the whole catalogue on one cluster")
	flags.StringVar(&f.expect, "expect", "",
		`"fixed" expects what a correct program does, and runs only the fault arm unless you give --arm`)
	complete(cmd, "expect", rundir.ExpectFixed)
	f.bind(cmd)
	return cmd
}

// bind adds the flags that run shares with gate.
func (f *runFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.selection.bind(cmd)
	flags.IntVar(&f.repeat, "repeat", 1, "run each arm this many `times`")
	flags.IntVar(&f.parallel, "parallel", 0, "the most `arms` to run at once (default 64, or 12 with programs that run on Java)")
	flags.StringVar(&f.out, "out", "", "the `directory` for the run directories (default sparkgap-runs/TIME)")
	flags.StringVar(&f.junit, "junit", "", "also write the results to this JUnit `file`")
	flags.BoolVar(&f.keep, "keep", false, "keep the cluster and the arms' namespaces; a local cluster lasts until Ctrl-C")
	f.programs.Bind(cmd)
	f.cluster.bind(cmd)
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

// reporter writes and prints what came of a suite, and returns the command's exit code.
type reporter func(*cobra.Command, *suite.Suite) (int, error)

func (f *runFlags) run(ctx context.Context, cmd *cobra.Command, selected []chosen, report reporter) error {
	progress := newProgress(cmd.ErrOrStderr())
	for _, c := range selected {
		if err := c.Slips(); err != nil {
			progress.warn(err)
		}
	}

	f.cluster.fallBack(cmd, progress.say)
	s := f.suite(cmd, selected, progress)
	defer func() {
		if err := s.Close(); err != nil {
			progress.warn(err)
		}
	}()

	// A run that could not start gets its reports too.
	runErr := s.Run(ctx)
	if s.Runs == nil {
		return runErr
	}
	code, err := report(cmd, s)
	if err := errors.Join(runErr, err); err != nil {
		return err
	}

	if f.keep {
		if err := keepCluster(ctx, s.Started, progress.say); err != nil {
			return err
		}
	}
	return exit.Silently(code)
}

func (f *runFlags) suite(cmd *cobra.Command, selected []chosen, progress *progress) *suite.Suite {
	s := &suite.Suite{
		Repeat:   f.repeat,
		Programs: &f.programs,
		Cluster:  f.cluster.choice(),
		Out:      f.out,
		Runner:   runner.Options{Parallel: f.parallel, Keep: f.keep, Warn: progress.warn, Judged: progress.judgedMany},
		Say:      progress.say,
	}
	for _, c := range selected {
		command := commandLine(cmd, c.argument)
		if f.withControl {
			command = append(command, asInGate(c.Scenario)...)
		}
		s.Entries = append(s.Entries, suite.Entry{Scenario: c.Scenario, Command: command, Expect: c.expect, Recorded: c.recorded})

		if c.bundled {
			warnOfLacks(cmd.ErrOrStderr(), c.argument, c.Scenario)
		}
	}

	progress.total = s.Needs().Arms
	if len(selected) == 1 && f.repeat == 1 {
		s.Runner.Observe, s.Runner.Judged = progress.observe, progress.judgedOne
	}
	return s
}
