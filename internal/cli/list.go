package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

// listed is a scenario in the JSON of sparkgap list.
type listed struct {
	Name     string            `json:"name"`
	Summary  string            `json:"summary"`
	Upstream []string          `json:"upstream"`
	SLO      scenario.Duration `json:"slo"`
	Arms     []string          `json:"arms"`
}

func newList() *cobra.Command {
	var output string
	outputs := []string{"text", "json"}

	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the scenarios of the catalogue",
		Example: "  sparkgap list\n  sparkgap list -o json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := suggest.Check("output", output, outputs); err != nil {
				return exit.With(exit.Usage, err)
			}

			all, err := scenario.LoadAll(scenario.Names())
			if err != nil {
				return err
			}
			if output == "json" {
				return listJSON(cmd.OutOrStdout(), all)
			}
			return listText(cmd.OutOrStdout(), all)
		},
	}

	cmd.Flags().StringVarP(&output, "output", "o", "text", "text or json")
	complete(cmd, "output", outputs...)
	return cmd
}

func listText(w io.Writer, all []*scenario.Scenario) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, s := range all {
		fmt.Fprintf(table, "%s\t%s\n", s.Name, s.Summary)
	}
	return table.Flush()
}

func listJSON(w io.Writer, all []*scenario.Scenario) error {
	var items []listed
	for _, s := range all {
		items = append(items, listed{s.Name, s.Summary, s.Upstream, s.SLO, s.ArmNames()})
	}

	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(items)
}
