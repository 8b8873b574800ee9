package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/cleanup"
	"github.com/sparkgap/sparkgap/internal/report"
	"github.com/sparkgap/sparkgap/internal/report/bundle"
	"github.com/sparkgap/sparkgap/internal/report/scrub"
)

type reportFlags struct {
	format, bundle string
	finding        int
}

func newReport() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "report RUN_DIR|BUNDLE|EXPLORATION",
		Short: "Write a saved run as an upstream issue, a web page or a bundle",
		Long: `Write a report of a saved run to standard output. It needs no cluster.

A format that is named for a project follows its issue template, and jira is for Spark's tracker. On a directory that
'sparkgap explore' wrote, --finding chooses what to report; without it, html shows the grid of the plans. A bundle is
one file that 'sparkgap verify' judges and 'sparkgap run' replays on another machine.

All of them drop the values of variables, arguments, configuration and files, unless those are known to be harmless.
A secret that only a log has, with no name beside it, stays. So read what you post.

The exit code is 0 whatever the verdicts are, but 3 if a part of the run is missing or is another run's.`,
		Example: `  sparkgap report out/crash-after-pod --format markdown
  sparkgap report out/crash-after-pod --format html > report.html
  sparkgap report explored --finding 2 --format jira
  sparkgap report out --format junit > junit.xml
  sparkgap report out/crash-after-pod --bundle crash-after-pod.tar.gz`,
		Args: oneSavedRun,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}

	cmd.Flags().StringVar(&f.format, "format", "text", strings.Join(report.Formats, ", "))
	cmd.Flags().StringVar(&f.bundle, "bundle", "", "pack the run into this `file`, a .tar.gz")
	cmd.Flags().IntVar(&f.finding, "finding", 0, "in an exploration, report the finding with this `number`")
	complete(cmd, "format", report.Formats...)
	return cmd
}

func (f *reportFlags) run(cmd *cobra.Command, path string) error {
	if err := suggest.Check("format", f.format, report.Formats); err != nil {
		return exit.With(exit.Usage, err)
	}
	packs := cmd.Flags().Changed("bundle")
	if packs && (f.bundle == "" || f.bundle == "-") {
		return exit.Usagef("--bundle needs the name of a file, such as run.tar.gz")
	}

	namesFinding := cmd.Flags().Changed("finding")
	if isExploration(path) && f.format == "html" && !packs && !namesFinding {
		return badInput(writeGrid(cmd.OutOrStdout(), filepath.Join(path, report.ExploreFile)))
	}

	var cleanups cleanup.Stack
	defer cleanups.Close()
	runs, err := f.open(path, namesFinding, &cleanups)
	if err != nil {
		return err
	}

	if packs {
		if err := writeBundle(cmd.ErrOrStderr(), f.bundle, runs); err != nil {
			return badInput(err)
		}
	}
	if !packs || cmd.Flags().Changed("format") {
		// Nothing is printed unless all of it can be.
		var out bytes.Buffer
		if err := writeReports(&out, f.format, runs); err != nil {
			return badInput(err)
		}
		if _, err := out.WriteTo(cmd.OutOrStdout()); err != nil {
			return err
		}
	}
	return checkWhole(runs)
}

func isExploration(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, report.ExploreFile))
	return err == nil
}

func (f *reportFlags) open(path string, namesFinding bool, cleanups *cleanup.Stack) ([]*rundir.Run, error) {
	if namesFinding {
		return openFinding(path, f.finding, cleanups)
	}

	runs, err := openSaved(path, 0, cleanups)
	if err != nil && isExploration(path) {
		return nil, exit.Usagef("%s holds an exploration: choose a finding, as in --finding 1, "+
			"or see all its plans with --format html", plain.Line(path))
	}
	return runs, err
}

// openFinding returns the run that confirmed a finding.
func openFinding(dir string, number int, cleanups *cleanup.Stack) ([]*rundir.Run, error) {
	if !isExploration(dir) {
		return nil, exit.Usagef("--finding is for a directory that 'sparkgap explore' wrote, and %s has no %s",
			plain.Line(dir), report.ExploreFile)
	}
	explored, err := plain.ReadFile(filepath.Join(dir, report.ExploreFile), report.MaxExploreSize)
	if err != nil {
		return nil, badInput(err)
	}
	finding, err := report.FindingOf(explored, number)
	if err != nil {
		return nil, badInput(err)
	}

	runs, err := openSaved(filepath.Join(dir, finding.Run), 0, cleanups)
	for _, run := range runs {
		finding.Explain(run)
	}
	return runs, err
}

// checkWhole keeps a script from taking a report of a damaged run for one of a whole run.
func checkWhole(runs []*rundir.Run) error {
	for _, run := range runs {
		if run.Damaged {
			return exit.With(exit.Inconclusive, fmt.Errorf(
				"a part of the run of %s is missing or is another run's: the report says which", run.Scenario.Name))
		}
	}
	return nil
}

func writeGrid(w io.Writer, file string) error {
	explored, err := plain.ReadFile(file, report.MaxExploreSize)
	if err != nil {
		return err
	}
	return report.Grid(w, explored)
}

func needsOneRun(what string, runs []*rundir.Run) error {
	return fmt.Errorf("%s is of one run, and this directory holds %d: name one, such as %s", what, len(runs), runs[0].Dir)
}

func writeBundle(log io.Writer, file string, runs []*rundir.Run) error {
	if len(runs) > 1 {
		return needsOneRun("a bundle", runs)
	}
	if err := bundle.Write(file, runs[0]); err != nil {
		return err
	}

	public, err := scrub.New(runs[0])
	if err != nil {
		return err
	}

	fmt.Fprintf(log, "Wrote %s. 'sparkgap verify' judges it and 'sparkgap run' replays it.\n", plain.Line(file))
	warnOfLacks(log, file, public.Scenario())
	return nil
}

func warnOfLacks(log io.Writer, file string, public *scenario.Scenario) {
	if lacks := report.Lacks(public); lacks != nil {
		fmt.Fprintf(log, "%s lacks what a replay may need:\n  %s\n"+
			"To add that, unpack it with tar, complete its scenario.yaml, and run that file.\n",
			plain.Line(file), strings.Join(lacks, "\n  "))
	}
}

func writeReports(w io.Writer, format string, runs []*rundir.Run) error {
	switch {
	case format == "junit":
		return report.JUnit(w, runs...)
	case len(runs) > 1 && format != "text" && format != "markdown":
		return needsOneRun("a report in the format "+format, runs)
	}

	for i, run := range runs {
		if i > 0 {
			fmt.Fprintln(w)
		}
		if err := report.Write(w, format, run); err != nil {
			return err
		}
	}
	return nil
}
