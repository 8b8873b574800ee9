// Package apache runs the Apache Spark Kubernetes operator: a release, a build of the user's, or by default its model.
package apache

import (
	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

const programName = "Apache operator"

// System is the Apache operator's row in the table.
var System = system.System{
	Name:      "apache",
	Group:     spark.Apache.Group,
	RealFlags: "--apache VERSION, or --apache-jar and --apache-crds",
	Builtins: []system.Builtin{{
		Name:             "apache-model",
		Ready:            system.OnWatch("sparkapplications"),
		HarmlessSwitches: []string{"--fixed"},
		HarmlessOptions:  []string{"--reconcile-interval", "--missing-driver-grace"},
	}},
	NewChoice: func() system.Choice { return &choice{} },
	Models:    func() []*cobra.Command { return []*cobra.Command{modelCommand()} },
}
