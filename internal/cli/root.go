// Package cli is sparkgap's command line: one file per command, each a thin layer over the package that does the work.
package cli

import (
	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
)

// Root returns the sparkgap command.
func Root() *cobra.Command {
	root := &cobra.Command{
		Use:   "sparkgap",
		Short: "Reproduce Spark-on-Kubernetes races on demand, and prove that a fix clears them",
		Example: `  sparkgap list
  sparkgap run crash-after-pod
  sparkgap run crash-after-pod --spark 3.5.3`,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			// Libraries log through controller-runtime, which complains if it has no logger. The guard sets its own.
			if cmd.Name() != "guard" {
				log.SetLogger(logr.Discard())
			}
		},
	}
	root.AddCommand(
		newList(), newShow(), newRun(), newGate(), newExplore(), newNew(), newValidate(), newVerify(), newReport(),
		newOwner(), newDiagnose(), newGuard(), newSubmit(), newCluster(), newBench(), newDoctor(), newVersion(),
		newCompletion(), newModel(), newConfine(), newFetch(),
	)
	refuseUnknownTopics(root)
	return root
}

// refuseUnknownTopics makes 'help NAME' fail as NAME alone would. Cobra would report success.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, args []string) error {
		_, _, err := root.Find(args)
		return err
	}
}

// group returns a command that only holds others. Cobra would take a misspelt one as a request for help.
func group(name, short string, subcommands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Example: subcommands[0].Example}
	var names []string
	for _, sub := range subcommands {
		cmd.AddCommand(sub)
		names = append(names, sub.Name())
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return exit.With(exit.Usage, suggest.Unknown(name+" command", args[0], names))
	}
	return cmd
}
