package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/client-go/discovery"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/verify/history"
)

var ownerPhases = []history.Phase{
	history.Waiting, history.Running, history.Succeeded, history.Failed, history.Cancelled, history.Unknown,
}

func newOwner() *cobra.Command {
	var owner history.Owner
	cmd := &cobra.Command{
		Use:   "owner JOB PHASE",
		Short: "Tell a running scenario what a launcher says of its job",
		Long: `Tell a running scenario what a launcher says of its job, so that status-is-true can hold that against the driver.

It is for an actor's script, whose $KUBECONFIG leads to the scenario's proxy. JOB is the value of the scenario's
jobLabel on the driver. PHASE is waiting, running, succeeded, failed, cancelled, or unknown while the launcher is down.`,
		Example: `  sparkgap owner nightly-load running
  sparkgap owner nightly-load failed --state up_for_retry --message "the task was killed"`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 || args[0] == "" {
				return exit.Usagef("name a job and its phase, as in 'sparkgap owner nightly-load running'")
			}
			return suggest.Check("phase", history.Phase(args[1]), ownerPhases)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			owner.Job, owner.Phase = args[0], history.Phase(args[1])
			owner.State = cmp.Or(owner.State, args[1])
			return postOwner(cmd, owner)
		},
	}
	cmd.Flags().StringVar(&owner.State, "state", "", "the launcher's own `word` for it, such as FINISHED (default: the phase)")
	cmd.Flags().StringVar(&owner.Message, "message", "", "what the launcher adds to that, as `text`")
	return cmd
}

func postOwner(cmd *cobra.Command, owner history.Owner) error {
	const cure = "Only an actor of a running scenario can use this command"

	file := os.Getenv("KUBECONFIG")
	if file == "" {
		return exit.Usagef("KUBECONFIG is not set. %s", cure)
	}
	connection, err := kube.LoadConfig(kube.ConfigSource{File: file})
	if err != nil {
		return exit.Usagef("%w. %s", err, cure)
	}
	if connection.Context != kube.OwnContext {
		return exit.Usagef("%s does not lead to a scenario's proxy. %s", file, cure)
	}

	client, err := discovery.NewDiscoveryClientForConfig(connection.Config)
	if err != nil {
		return err
	}
	body, err := json.Marshal(owner)
	if err != nil {
		return err
	}
	if err := client.RESTClient().Post().AbsPath("/sparkgap/owner").Body(body).Do(cmd.Context()).Error(); err != nil {
		return fmt.Errorf("%w. %s", err, cure)
	}
	return nil
}
