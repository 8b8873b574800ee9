package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/harness/gate"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/harness/suite"
	"github.com/sparkgap/sparkgap/internal/report"
)

// commentFile is the before-and-after comment, in the directory of --out.
const commentFile = "gate.md"

type gateFlags struct {
	runFlags
	baselineFile, newBaselineFile string
	mustFix                       []string

	baseline *gate.Baseline
}

func newGate() *cobra.Command {
	var f gateFlags
	f.expect, f.withControl = rundir.ExpectFixed, true

	cmd := &cobra.Command{
		Use:   "gate SYSTEM [NAME|FILE...]",
		Short: "Say what a build of a system has fixed, left open and newly broken",
		Long: `Run every scenario of the catalogue that can judge a build of a system, or else those that you name, and compare
the results with a baseline. The systems are ` + strings.Join(gate.Systems(), ", ") + `.

Each scenario runs without its fault and with it. With no baseline, the bug that a scenario describes counts as known.
A comment for the pull request is written to ` + commentFile + ` in the directory of --out.

Exit codes: 0 nothing is newly broken, 1 something is or a --must-fix is open, 2 bad usage or input, 3 inconclusive.`,
		Example: `  sparkgap gate spark --spark-home ./dist --write-baseline races.json
  sparkgap gate spark --spark-home ./dist --baseline races.json --junit junit.xml
  sparkgap gate spark --spark-home ./dist --baseline races.json --must-fix crash-after-pod`,
		ValidArgsFunction: completeGate,
		RunE: func(cmd *cobra.Command, args []string) error {
			defer f.unpacked.Close()

			selected, loadErr := f.load(args)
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
	flags.StringVar(&f.baselineFile, "baseline", "", "compare with the known bugs in this `file`")
	flags.StringVar(&f.newBaselineFile, "write-baseline", "", "write the results to this `file`, as a baseline")
	flags.StringArrayVar(&f.mustFix, "must-fix", nil, "fail unless the scenario of this `name` passes; repeatable")
	f.bind(cmd)
	return cmd
}

func completeGate(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return gate.Systems(), cobra.ShellCompDirectiveNoFileComp
	}
	return completeScenarios(cmd, args, typed)
}

// load reads the baseline, and returns the scenarios as regression tests.
func (f *gateFlags) load(args []string) (selected []chosen, err error) {
	if len(args) == 0 {
		return nil, fmt.Errorf("name the system to judge: %s", strings.Join(gate.Systems(), ", "))
	}
	system, names := args[0], args[1:]
	if err := suggest.Check("system", system, gate.Systems()); err != nil {
		return nil, err
	}

	f.baseline = gate.NewBaseline(system)
	if f.baselineFile != "" {
		if f.baseline, err = gate.ReadBaseline(f.baselineFile, system); err != nil {
			return nil, err
		}
	}

	if len(names) == 0 {
		f.programs.JobsOnlyIfChosen = true
		if names, err = gate.Scenarios(system); err != nil {
			return nil, err
		}
	}
	if selected, err = f.selection.load(names); err != nil {
		return nil, err
	}

	for _, c := range selected {
		if !gate.Exercises(c.Scenario, system) {
			return nil, fmt.Errorf("the fault arm of %s does not run %s, so it would pass any build: leave it out", c.argument, system)
		}
	}
	return selected, f.resolveMustFix(selected)
}

// asInGate returns the flags with which run does what a gate does with a regression test.
func asInGate(test *scenario.Scenario) []string {
	return []string{"--expect=" + rundir.ExpectFixed, "--arm=" + strings.Join(test.ArmNames(), ",")}
}

// resolveMustFix checks the values of --must-fix, and replaces a file with the name of its scenario.
func (f *gateFlags) resolveMustFix(selected []chosen) error {
	var names []string
	for _, c := range selected {
		names = append(names, c.Name)
	}

	var errs []error
	for i, value := range f.mustFix {
		if at := slices.IndexFunc(selected, func(c chosen) bool { return c.argument == value }); at >= 0 {
			f.mustFix[i] = names[at]
		}
		errs = append(errs, suggest.Check("--must-fix scenario", f.mustFix[i], names))
	}
	return errors.Join(errs...)
}

// report is the reporter of gate. An output that cannot be written stops no other.
func (f *gateFlags) report(cmd *cobra.Command, s *suite.Suite) (int, error) {
	comparison, err := gate.Compare(f.baseline, s.Runs, f.mustFix)
	if err != nil {
		return 0, err
	}

	var baselineErr error
	if f.newBaselineFile != "" {
		comparison, baselineErr = f.writeBaseline(comparison, s.Runs)
	}

	g, err := report.NewGate(comparison)
	if err != nil {
		return 0, err
	}
	out, comment := cmd.OutOrStdout(), filepath.Join(s.Out, commentFile)
	errs := []error{
		baselineErr,
		f.writeReports(s.Runs, g.JUnit),
		writeOutput(comment, g.Markdown),
		writeStepSummary(func(summary io.Writer) error { return errors.Join(g.Annotations(out), g.Markdown(summary)) }),
	}

	if s.Started != nil {
		errs = append(errs, g.Text(out))
		fmt.Fprintln(out, "Comment:", comment)
	}
	return comparison.ExitCode(), errors.Join(errs...)
}

// writeBaseline returns the comparison to report. A first baseline accepts whatever it finds, so nothing is new then.
func (f *gateFlags) writeBaseline(c gate.Comparison, runs []*rundir.Run) (gate.Comparison, error) {
	written, err := f.baseline.With(c)
	if err != nil {
		return c, err
	}
	if err := writeOutput(f.newBaselineFile, written.Write); err != nil {
		return c, err
	}

	if f.baselineFile != "" {
		return c, nil
	}
	return gate.Compare(written, runs, f.mustFix)
}
