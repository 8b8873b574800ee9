// Package kyuubi runs an Apache Kyuubi server with one batch: the real server, or its model. Both take the same
// arguments, so one scenario runs on either.
package kyuubi

import (
	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/systems/sparksubmit"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

const (
	partName  = "Kyuubi server"
	realFlags = "--kyuubi or --kyuubi-home"
)

// System is Kyuubi's row in the table.
var System = system.System{
	Name:      "kyuubi",
	RealFlags: realFlags,
	Builtins: []system.Builtin{{
		Name:             "kyuubi-model",
		Ready:            system.OnJobState,
		SparkSubmit:      true,
		HarmlessSwitches: []string{"--initialize-client", "--sweeper", "--verbose"},
		HarmlessOptions: append([]string{
			"--batch", "--cancel-at", "--check-interval", "--submit-timeout", "--state-source", "--cleanup-kind",
			"--retain-period", "--cleanup-interval", "--sweeper-interval", "--sweeper-threshold",
		}, sparksubmit.HarmlessOptions...),
	}},
	NewChoice: func() system.Choice { return &choice{site: fetch.ASFSite() + "/kyuubi"} },
	Models:    func() []*cobra.Command { return []*cobra.Command{modelCommand()} },
}
