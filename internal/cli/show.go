package cli

import (
	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

func newShow() *cobra.Command {
	return &cobra.Command{
		Use:               "show NAME",
		Short:             "Print a scenario of the catalogue, to read it or to change a copy",
		Example:           "  sparkgap show crash-after-pod\n  sparkgap show lost-status-write > mine.yaml",
		ValidArgsFunction: completeScenarios,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return exit.Usagef("name one scenario, as in 'sparkgap show crash-after-pod'. 'sparkgap list' shows them all")
			}
			if err := suggest.Check("scenario", args[0], scenario.Names()); err != nil {
				return exit.With(exit.Usage, err)
			}

			s, err := scenario.Load(args[0])
			if err != nil {
				return err
			}
			_, err = cmd.OutOrStdout().Write(s.Source)
			return err
		},
	}
}
