package exit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
)

// Main runs root and returns the exit code. An error that carries no code is Usage when it comes from parsing the
// command line, and Inconclusive when it comes from a command that had started its work.
func Main(root *cobra.Command, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(explainFlag)
	markRunErrors(root)

	err := root.ExecuteContext(context.Background())
	if err != nil && !isSilent(err) {
		fmt.Fprintf(stderr, "%s: %v\n", root.Name(), err)
	}
	return Code(err, Usage)
}

func isSilent(err error) bool {
	c, isCoded := errors.AsType[coded](err)
	return isCoded && c.err == nil
}

// OnSignal returns a context that the first SIGINT, SIGTERM or SIGHUP cancels. A second one ends the process.
func OnSignal(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func markRunErrors(cmd *cobra.Command) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			err := run(cmd, args)
			if _, ok := errors.AsType[coded](err); ok {
				return err
			}
			return With(Inconclusive, err)
		}
	}

	for _, sub := range cmd.Commands() {
		markRunErrors(sub)
	}
}

func explainFlag(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				names = append(names, "--"+f.Name)
			}
		})

		typed := "--" + unknown.GetSpecifiedName()
		if letters := unknown.GetSpecifiedShortnames(); letters != "" {
			typed = "-" + letters
		}
		err = suggest.Unknown("flag", typed, names)
	}

	return fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath())
}
