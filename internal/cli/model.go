package cli

import (
	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/systems"
)

func newModel() *cobra.Command {
	cmd := group("model", "Run a model of an upstream program, as scenarios do", systems.Models()...)
	cmd.Long = "Run a model of an upstream program in one namespace, with the credentials in $KUBECONFIG, until interrupted."
	cmd.Hidden = true
	cmd.PersistentFlags().StringP("namespace", "n", "", "the only namespace that the model watches and writes (required)")
	return cmd
}
