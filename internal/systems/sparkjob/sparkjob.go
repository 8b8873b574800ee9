// Package sparkjob runs Spark jobs for real: the spark-submit of a job whose pods really run, and what its driver
// needs in order to be an actor.
package sparkjob

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/systems/sparksubmit"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// The builtins. Job is the real spark-submit with the built-in job or the user's. Driver is the drivers of real jobs,
// whoever submits them.
const (
	Job    = "job"
	Driver = "driver"
)

// System is the row of real jobs in the table.
var System = system.System{
	Name:   "job",
	PartOf: sparksubmit.System.Name,
	Builtins: []system.Builtin{
		// The job really runs, so its class is no harmless option.
		{Name: Job, HarmlessOptions: []string{"--name", "--driver-memory", "--executor-memory", "--num-executors"}},
		{Name: Driver, InPods: true},
	},
	NewChoice: func() system.Choice { return &Choice{} },
}

// Choice is how the user wants real jobs to run.
type Choice struct {
	// Spark is the choice of spark-submit. A job takes a default release in place of fakesubmit.
	Spark *sparksubmit.Choice
	// OnlyIfChosen has real jobs skipped, and no default release fetched, unless a Spark was chosen.
	OnlyIfChosen bool

	image string
}

// Bind implements system.Choice.
func (c *Choice) Bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.image, "spark-image", "",
		"kind and existing: the Spark `image` in which real jobs run; its version should be that of --spark")
}

// Check implements system.Choice.
func (*Choice) Check() error { return nil }

// Fetch implements system.Choice.
func (c *Choice) Fetch(ctx context.Context, cache *fetch.Cache) (system.Program, error) {
	if c.OnlyIfChosen && !c.Spark.IsReal() {
		return Program{}, nil
	}

	spark, err := c.Spark.OrDefault().Fetch(ctx, cache)
	if err != nil {
		return nil, err
	}
	return Program{Spark: spark.(sparksubmit.Program), image: c.image}, nil
}

// Program runs real jobs with one Spark. The zero value runs none.
type Program struct {
	Spark sparksubmit.Program
	image string
}

// Image returns the image in which jobs run, given the cluster's own. It is empty if there is none.
func (p Program) Image(clusters string) string { return cmp.Or(clusters, p.image) }

// Available implements system.Partial.
func (p Program) Available(string, []string) error {
	if p.Spark.Home == "" {
		return errors.New("it runs a real Spark job, which needs Java 17 and a download of Spark: " +
			"name the scenario, or add --spark " + sparksubmit.DefaultRelease)
	}
	return nil
}

// Describe implements system.Program. The runner paces real jobs apart from other JVMs.
func (p Program) Describe() system.Traits { return system.Traits{Version: p.Spark.Version} }

// Part implements system.Program.
func (p Program) Part(builtin string, _ []string) system.Part {
	switch {
	case builtin == Job:
		return p.Spark.Part(sparksubmit.Submit, nil)
	case p.image != "":
		return system.Part{Name: "Spark's driver and executors", Note: "the image " + p.image}
	default:
		return system.Part{
			Name: "Spark's driver and executors", Version: p.Spark.Version, Supplied: p.Spark.Supplied,
			Note: system.Origin(p.Spark.Supplied) + ", run on the host's Java outside their image",
		}
	}
}

// Launch implements system.Program, for Job. The kubelet starts a Driver.
func (p Program) Launch(actor system.Actor) (system.Launch, error) {
	args, err := submitArgs(actor)
	if err != nil {
		return system.Launch{}, err
	}
	return system.Launch{
		Command: append(p.Spark.Command(actor.Self), args...),
		Env:     []string{"SPARK_HOME=" + p.Spark.Home, "JAVA_TOOL_OPTIONS=" + QuickJVM},
	}, nil
}
