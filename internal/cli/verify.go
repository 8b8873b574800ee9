package cli

import (
	"encoding/json"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/suite"
	"github.com/sparkgap/sparkgap/internal/host/cleanup"
	"github.com/sparkgap/sparkgap/internal/report"
	"github.com/sparkgap/sparkgap/internal/report/scrub"
)

func newVerify() *cobra.Command {
	var slo time.Duration
	var output string
	outputs := []string{"text", "json"}

	cmd := &cobra.Command{
		Use:   "verify RUN_DIR|BUNDLE",
		Short: "Judge a saved run again, with no cluster",
		Long: `Judge the histories of a saved run again, under its own SLO or another. No file is changed.

The argument is a run directory, a directory that was given to 'sparkgap run --out', or a bundle.
The exit code is 0 if every arm is as expected, 1 if one is not, and 3 if the histories cannot tell.`,
		Example: `  sparkgap verify out/crash-after-pod
  sparkgap verify out/crash-after-pod --slo 500ms
  sparkgap verify crash-after-pod.tar.gz -o json`,
		Args: oneSavedRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("slo") && slo <= 0 {
				return exit.Usagef("--slo must be more than zero, as in --slo 10s")
			}
			if err := suggest.Check("output", output, outputs); err != nil {
				return exit.With(exit.Usage, err)
			}

			var cleanups cleanup.Stack
			defer cleanups.Close()
			runs, err := openSaved(args[0], slo, &cleanups)
			if err != nil {
				return err
			}

			if err := writeVerdicts(cmd.OutOrStdout(), output, runs); err != nil {
				return badInput(err)
			}
			return exit.Silently(suite.ExitCode(runs))
		},
	}

	cmd.Flags().DurationVar(&slo, "slo", 0, "how long something may stay wrong (default: the run's own)")
	cmd.Flags().StringVarP(&output, "output", "o", "text", "text, or json: one document like result.json for each run")
	complete(cmd, "output", outputs...)
	return cmd
}

func writeVerdicts(w io.Writer, output string, runs []*rundir.Run) error {
	for _, run := range runs {
		var err error
		switch {
		case output == "json":
			err = writeResult(w, run)
		case len(runs) > 1:
			err = report.Brief(w, run)
		default:
			err = report.Write(w, "text", run)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func writeResult(w io.Writer, run *rundir.Run) error {
	public, err := scrub.New(run)
	if err != nil {
		return err
	}

	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(public.Result())
}
