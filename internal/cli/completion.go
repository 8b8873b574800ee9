package cli

import (
	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
)

// newCompletion replaces cobra's own, which answers a misspelt shell with its help and success, for a shell to source.
func newCompletion() *cobra.Command {
	shells := []string{"bash", "zsh", "fish", "powershell"}
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a shell's completion script, which knows the scenarios' names",
		Long:  "Print a shell's completion script, which knows the scenarios' names. That for bash needs the package bash-completion.",
		Example: `  source <(sparkgap completion bash)
  sparkgap completion zsh > "${fpath[1]}/_sparkgap"
  sparkgap completion fish > ~/.config/fish/completions/sparkgap.fish`,
		ValidArgs: shells,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return exit.Usagef("name one shell, as in 'sparkgap completion bash'")
			}

			switch root, out := cmd.Root(), cmd.OutOrStdout(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(out)
			}
			return exit.With(exit.Usage, suggest.Unknown("shell", args[0], shells))
		},
	}
}

// complete has a shell offer these values for a flag.
func complete(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}
