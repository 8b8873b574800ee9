package cli

import (
	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/host/confine"
)

func newConfine() *cobra.Command {
	return &cobra.Command{
		Use:    "confine -- COMMAND...",
		Short:  "Run a command inside the network namespace that the scenario runner made for it",
		Hidden: true,
		Args:   cobra.MinimumNArgs(1),
		RunE:   func(_ *cobra.Command, args []string) error { return confine.Run(args) },
	}
}
