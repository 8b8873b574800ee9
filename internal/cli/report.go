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
	"github.com/sparkgap/sparkgap/internal/report"
	"github.com/sparkgap/sparkgap/internal/report/bundle"
)

func newReport() *cobra.Command {
	var format, bundleFile string
	cmd := &cobra.Command{
		Use:   "report RUN_DIR|BUNDLE",
		Short: "Write a saved run as an upstream issue, a web page or a bundle",
		Long: `Write a report of a saved run to standard output. It needs no cluster.

The formats kyuubi, kubeflow, apache and jira follow those projects' issue templates. On a directory that
'sparkgap explore' wrote, html shows the grid of its plans. A bundle is one file that 'sparkgap verify' judges
and 'sparkgap run' replays on another machine.

Secrets and home paths are removed from all of them. A secret with no telling name or shape stays, so read
what you post.`,
		Example: `  sparkgap report out/crash-after-pod --format kyuubi
  sparkgap report out/crash-after-pod --format html > report.html
  sparkgap report out --format junit > junit.xml
  sparkgap report out/crash-after-pod --bundle crash-after-pod.tar.gz`,
		Args: oneSavedRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := suggest.Check("format", format, report.Formats); err != nil {
				return exit.With(exit.Usage, err)
			}
			packs := cmd.Flags().Changed("bundle")
			if packs && (bundleFile == "" || bundleFile == "-") {
				return exit.Usagef("--bundle needs the name of a file, such as run.tar.gz")
			}
			explored, unexplored := os.ReadFile(filepath.Join(args[0], report.ExploreFile))
			if unexplored == nil && format == "html" && !packs {
				return badInput(report.Grid(cmd.OutOrStdout(), explored))
			}
			runs, remove, err := openSaved(args[0], 0)
			if err != nil && unexplored == nil {
				return exit.Usagef("%w. This directory holds an exploration, which --format html shows", err)
			}
			if err != nil {
				return err
			}
			defer remove()
			if packs {
				if err := writeBundle(cmd.ErrOrStderr(), bundleFile, runs); err != nil || !cmd.Flags().Changed("format") {
					return badInput(err)
				}
			}
			var out bytes.Buffer
			if err := writeReports(&out, format, runs); err != nil {
				return badInput(err)
			}
			_, err = out.WriteTo(cmd.OutOrStdout())
			return err
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", strings.Join(report.Formats, ", "))
	cmd.Flags().StringVar(&bundleFile, "bundle", "", "pack the run into this `file`, a .tar.gz")
	complete(cmd, "format", report.Formats...)
	return cmd
}

// badInput makes an error fit for a terminal, since it may quote a stranger's file.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return exit.Usagef("%s", plain.Text(err.Error()))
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
	_, err := fmt.Fprintf(log, "Wrote %s. 'sparkgap verify' judges it and 'sparkgap run' replays it.\n", plain.Line(file))
	return err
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
