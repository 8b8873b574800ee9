package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/suite"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/internal/report"
)

// notReplayed are the flags that do not change how a scenario runs.
var notReplayed = []string{"all", "out", "junit", "keep", "other-programs", "baseline", "write-baseline", "must-fix"}

// commandLine gives the command that runs one scenario as this one does.
func commandLine(cmd *cobra.Command, argument string) []string {
	argv := []string{"sparkgap", "run", argument}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case slices.Contains(notReplayed, flag.Name):
			case flag.Value.Type() == "bool" && value == "true":
				argv = append(argv, "--"+flag.Name)
			default:
				argv = append(argv, "--"+flag.Name+"="+value)
			}
		}
	})
	return redact.Args(argv)
}

// report is the reporter of run. An output that cannot be written stops no other.
func (f *runFlags) report(cmd *cobra.Command, s *suite.Suite) (int, error) {
	errs := []error{
		f.writeReports(s.Runs, func(w io.Writer) error { return report.JUnit(w, s.Runs...) }),
		writeStepSummary(func(summary io.Writer) error { return report.GitHub(cmd.OutOrStdout(), summary, s.Runs...) }),
	}
	if s.Started != nil {
		errs = append(errs, printResults(cmd.OutOrStdout(), s.Out, s.Runs))
	}
	return suite.ExitCode(s.Runs), errors.Join(errs...)
}

// writeReports writes each report.md, and the JUnit file if one was asked for.
func (f *runFlags) writeReports(runs []*rundir.Run, junit func(io.Writer) error) error {
	var errs []error
	for _, run := range runs {
		markdown := func(w io.Writer) error { return report.Write(w, "markdown", run) }
		errs = append(errs, writeOutput(filepath.Join(run.Dir, rundir.ReportFile), markdown))
	}

	if f.junit != "" {
		errs = append(errs, writeOutput(f.junit, junit))
	}
	return errors.Join(errs...)
}

// writeStepSummary adds to the summary of a GitHub Actions step. It does nothing anywhere else.
func writeStepSummary(write func(io.Writer) error) error {
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" || os.Getenv("GITHUB_ACTIONS") != "true" {
		return nil
	}

	summary, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	writeErr := write(summary)
	return errors.Join(writeErr, summary.Close())
}

// writeOutput touches no file unless write succeeds.
func writeOutput(path string, write func(io.Writer) error) error {
	var text bytes.Buffer
	if err := write(&text); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}

func printResults(w io.Writer, out string, runs []*rundir.Run) error {
	fmt.Fprintln(w)
	if len(runs) == 1 {
		if err := report.Write(w, "text", runs[0]); err != nil {
			return err
		}
		fmt.Fprintln(w, "Report:", filepath.Join(runs[0].Dir, rundir.ReportFile))
		return nil
	}

	passed, skipped := 0, 0
	for _, run := range runs {
		if err := report.Brief(w, run); err != nil {
			return err
		}
		switch {
		case run.Result.OK:
			passed++
		case run.Result.Skipped():
			skipped++
		}
	}

	fmt.Fprintf(w, "\n%d as expected, %d not, %d skipped. Reports: %s\n",
		passed, len(runs)-passed-skipped, skipped, filepath.Join(out, "*", rundir.ReportFile))
	return nil
}
