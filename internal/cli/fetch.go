package cli

import (
	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/systems"
)

// newFetch is for the Makefile, which runs kind where there is no network.
func newFetch() *cobra.Command {
	var programs systems.Choices
	var all bool
	cmd := &cobra.Command{
		Use:    "fetch NAME|FILE... | --all",
		Short:  "Put the programs that scenarios need into the cache",
		Hidden: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if all {
				args, programs.JobsOnlyIfChosen = scenario.Names(), true
			}
			chosen, err := scenario.LoadAll(args)
			if err != nil {
				return exit.With(exit.Usage, err)
			}
			_, err = programs.Fetch(cmd.Context(), newProgress(cmd.ErrOrStderr()).say, scenario.Systems(chosen...)...)
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "fetch what 'run --all' needs")
	programs.Bind(cmd)
	return cmd
}
