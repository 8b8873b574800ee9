package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/host/proc"
)

func newNew() *cobra.Command {
	return &cobra.Command{
		Use:   "new [NAME|FILE]",
		Short: "Write a commented scenario to start from",
		Long: `Write a commented scenario that runs as it is, to NAME.yaml or FILE, or with no argument to standard output.
It never replaces a file.`,
		Example: `  sparkgap new my-race
  sparkgap run my-race.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || args[0] == "-" {
				_, err := fmt.Fprintf(cmd.OutOrStdout(), starter, "my-race")
				return err
			}

			file, err := writeStarter(args[0])
			if err != nil {
				return exit.With(exit.Usage, err)
			}

			message := fmt.Sprintf("Wrote %s. Run it with: %s", file, proc.Quote("sparkgap", "run", file))
			fmt.Fprintln(cmd.OutOrStdout(), plain.Line(message))
			return nil
		},
	}
}

func writeStarter(file string) (string, error) {
	if extension := filepath.Ext(file); extension != ".yaml" && extension != ".yml" {
		file += ".yaml"
	}
	name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	if len(validation.IsDNS1123Label(name)) > 0 {
		return "", fmt.Errorf("%q cannot name a scenario: use 1 to 63 lower-case letters, digits and hyphens, such as my-race", name)
	}

	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	switch {
	case errors.Is(err, fs.ErrExist):
		return "", fmt.Errorf("%q exists: choose another name, or remove it", file)
	case err != nil:
		return "", fmt.Errorf("%w: name a file in a directory that you can write to", err)
	}

	_, err = fmt.Fprintf(f, starter, name)
	return file, errors.Join(err, f.Close())
}

const starter = `# A scenario file runs programs, as a script does: read one from somebody else before you run it.
# Check it with 'sparkgap validate FILE', and run it with 'sparkgap run FILE'.
# For completion in an editor, point it at docs/scenario.schema.json in sparkgap's source.
formatVersion: 2
name: %s
summary: A submitter dies before it writes the ConfigMap that its driver mounts.

# How long something may stay wrong. A duration needs its unit: 500ms, 5s, 2m.
slo: 5s

# The programs. Each reaches the API server through a proxy, by $KUBECONFIG or {{master}}.
actors:
  submitter:
    builtin: submit # fakesubmit, or the real spark-submit with --spark VERSION
    # Any program will do in its place. A command is a list of arguments, and no shell reads it:
    # command: [kubectl, apply, --namespace, "{{namespace}}", -f, app.yaml]
    # A program that keeps running says when it is ready:
    # ready: {verb: watch, resource: pods}

# What goes wrong.
faults:
  crash:
    request: {actor: submitter, verb: write, resource: configmaps}
    do: kill-before # or kill-after, sigterm, drop-reply, fake-success, hold, or answer with a code

# What happens, in order. An arm passes over a step that names something it does not use.
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {owner: me}}
  - inject: crash
  - start: submitter
  - await: {fired: crash}

# Invariants of your own, beside the built-in ones. They must hold when an arm has come to rest.
expect:
  settings-kept: {kind: ConfigMap, name: settings, cel: "self.data.owner == 'me'"}

# The versions of the experiment. The run is ok if each breaks exactly what it lists, and reaches its end.
arms:
  control:
    use: [submitter]
    end: {kind: Pod, cel: "self.status.phase == 'Running'"}
  fault:
    use: [submitter, crash]
    violates: [no-pod-wedged]
`
