package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

func newValidate() *cobra.Command {
	return &cobra.Command{
		Use:   "validate NAME|FILE...",
		Short: "Check scenario files, without a cluster",
		Long: `Check scenario files, and print every mistake with its file and line. Nothing is run.
It also refuses likely slips, such as 'kind: Pdo', of which run only warns.

Exit codes: 0 all are valid, 2 one is not.`,
		Example: `  sparkgap validate my-race.yaml
  sparkgap validate scenarios/*.yaml`,
		ValidArgsFunction: completeScenarios,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return exit.Usagef("name a scenario file, as in 'sparkgap validate my-race.yaml'. 'sparkgap new' writes one")
			}

			var errs []error
			for _, name := range args {
				s, err := scenario.Load(name)
				if err == nil {
					err = s.Slips()
				}

				if err != nil {
					errs = append(errs, err)
				} else {
					fmt.Fprintln(cmd.OutOrStdout(), plain.Line(name)+": valid")
				}
			}
			return badInput(errors.Join(errs...))
		},
	}
}
