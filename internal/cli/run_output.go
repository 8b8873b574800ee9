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

// writeReports writes each report.md, the JUnit file, and what GitHub Actions shows. One that fails stops no other.
func (f *runFlags) writeReports(cmd *cobra.Command, runs []*rundir.Run) error {
	var errs []error
	for _, run := range runs {
		markdown := func(w io.Writer) error { return report.Write(w, "markdown", run) }
		errs = append(errs, writeOutput(filepath.Join(run.Dir, rundir.ReportFile), markdown))
	}
	if f.junit != "" {
		errs = append(errs, writeOutput(f.junit, func(w io.Writer) error { return report.JUnit(w, runs...) }))
	}
	if path := os.Getenv("GITHUB_STEP_SUMMARY"); path != "" && os.Getenv("GITHUB_ACTIONS") == "true" {
		errs = append(errs, writeStepSummary(cmd.OutOrStdout(), path, runs))
	}
	return errors.Join(errs...)
}

func writeStepSummary(annotations io.Writer, path string, runs []*rundir.Run) error {
	summary, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	writeErr := report.GitHub(annotations, summary, runs...)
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
