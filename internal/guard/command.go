// Package guard is the command that runs the remedies in production, under one controller-runtime manager. It links no
// fault injection.
package guard

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
)

// Command returns the guard. path is how the user calls it, such as "sparkgap guard".
func Command(path string) *cobra.Command {
	var f flags
	words := strings.Fields(path)

	cmd := &cobra.Command{
		Use:   words[len(words)-1],
		Short: "Clear wedged drivers and repair wrong application states (a dry run unless --apply)",
		Long: `Runs the remedies against a cluster:

  reaper    clears a driver that never started because its submitter's ConfigMap is missing
  adopter   gives a Kubeflow application back the driver that its operator lost track of
  observer  shows the Apache operator that a driver has ended, where the operator cannot see it

Nothing is written to the cluster without --apply. The audit, one JSON object a line, goes to
standard output or to --audit; logs go to standard error. The annotation or label
sparkgap.dev/ignore=true on a pod, an application or a namespace keeps every remedy away from it
and from its pods.`,
		Example: strings.ReplaceAll(`  # What would be reaped right now?
  GUARD --once -A

  # Shadow a cluster, then sum the audit up
  GUARD --context prod -A --audit audit.jsonl
  GUARD summary audit.jsonl

  # Clear one pod
  GUARD --context prod -n etl --once --pod etl-driver --apply --action auto`, "GUARD", path),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.check(cmd.Flags()); err != nil {
				return exit.With(exit.Usage, err)
			}
			f.complete(cmd.Flags())

			ctx, stop := exit.OnSignal(cmd.Context())
			defer stop()

			return run(ctx, f, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}

	f.bind(cmd.Flags())
	cmd.AddCommand(summaryCommand(path))
	return cmd
}
