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
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/internal/report"
	"github.com/sparkgap/sparkgap/verify"
)

// commandLine gives the command that runs one scenario as this one does, less the flags that only place output.
func commandLine(cmd *cobra.Command, argument string) []string {
	argv := []string{"sparkgap", "run", argument}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case slices.Contains([]string{"all", "out", "junit", "keep"}, flag.Name):
			case flag.Value.Type() == "bool" && value == "true":
				argv = append(argv, "--"+flag.Name)
			default:
				argv = append(argv, "--"+flag.Name+"="+value)
			}
		}
	})
	return redact.Args(argv)
}

func exitCode(runs []*rundir.Run) int {
	var results []rundir.Result
	for _, run := range runs {
		results = append(results, run.Result)
	}
	return rundir.ExitCode(results...)
}

func allSkipped(runs []*rundir.Run) bool {
	return !slices.ContainsFunc(runs, func(run *rundir.Run) bool { return !run.Result.Skipped() })
}

// saveUnstarted gives a run that could not start its files all the same, so that a CI job has something to show.
func (f *runFlags) saveUnstarted(cmd *cobra.Command, runs []*rundir.Run, cause error) error {
	var errs []error
	for _, run := range runs {
		for i, arm := range run.Result.Arms {
			run.Result.Arms[i] = rundir.Unrun(arm.Name, verify.Inconclusive, redact.Text(cause.Error()))
		}
		errs = append(errs, run.Save())
	}
	return errors.Join(append(errs, f.save(cmd, runs))...)
}

// save writes each report.md, the JUnit file, and what GitHub Actions shows.
func (f *runFlags) save(cmd *cobra.Command, runs []*rundir.Run) error {
	var errs []error
	for _, run := range runs {
		errs = append(errs, writeOutput(filepath.Join(run.Dir, rundir.ReportFile), func(w io.Writer) error { return report.Write(w, "markdown", run) }))
	}
	if f.junit != "" {
		errs = append(errs, writeOutput(f.junit, func(w io.Writer) error { return report.JUnit(w, runs...) }))
	}
	if path := os.Getenv("GITHUB_STEP_SUMMARY"); path != "" && os.Getenv("GITHUB_ACTIONS") == "true" {
		summary, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
		if err == nil {
			err = errors.Join(report.GitHub(cmd.OutOrStdout(), summary, runs...), summary.Close())
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func writeOutput(path string, write func(io.Writer) error) error {
	var text bytes.Buffer
	if err := errors.Join(write(&text), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}

func (f *runFlags) print(w io.Writer, runs []*rundir.Run) error {
	fmt.Fprintln(w)
	if len(runs) == 1 {
		err := report.Write(w, "text", runs[0])
		fmt.Fprintln(w, "Report:", filepath.Join(runs[0].Dir, rundir.ReportFile))
		return err
	}
	var errs []error
	passed, skipped := 0, 0
	for _, run := range runs {
		errs = append(errs, report.Brief(w, run))
		if run.Result.OK {
			passed++
		} else if run.Result.Skipped() {
			skipped++
		}
	}
	fmt.Fprintf(w, "\n%d as expected, %d not, %d skipped. Reports: %s\n", passed, len(runs)-passed-skipped, skipped, filepath.Join(f.out, "*", rundir.ReportFile))
	return errors.Join(errs...)
}
