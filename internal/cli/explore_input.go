package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/harness/explore"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// read checks the command line and reads the files that it names. It reports every mistake at once.
func (f *exploreFlags) read(cmd *cobra.Command, args []string) error {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args, f.input.Command = args[:dash], args[dash:]
	}
	switch {
	case len(args) > 1:
		return errors.New("name one scenario, and put a command after --, as in 'sparkgap explore -- kubectl apply -f app.yaml'")
	case len(args)+len(f.input.Command) == 0:
		return errors.New("name a scenario, as in 'sparkgap explore crash-after-pod', or give a command after --")
	}
	var scenarioErr, dirErr, faultsErr, shardErr error
	if len(args) == 1 {
		f.input.Scenario, scenarioErr = scenario.Load(args[0])
	}
	f.input.Dir, dirErr = os.Getwd()
	f.opts.Faults, faultsErr = explore.ParseFaults(f.faults)
	f.opts.Shard, shardErr = explore.ParseShard(f.shard)
	errs := []error{scenarioErr, dirErr, faultsErr, shardErr, f.cluster.check(), f.programs.Check()}
	for _, file := range f.apply {
		manifests, err := manifestsIn(file)
		if f.input.Manifests = append(f.input.Manifests, manifests...); err != nil {
			errs = append(errs, fmt.Errorf("--apply %s: %w", file, err))
		}
	}
	for _, name := range []string{"grace", "budget", "quiet", "slo"} {
		if d, _ := cmd.Flags().GetDuration(name); cmd.Flags().Changed(name) && d < time.Millisecond {
			errs = append(errs, fmt.Errorf("--%s must be above zero, such as 10s", name))
		}
	}
	if cmd.Flags().Changed("parallel") && f.opts.Runner.Parallel < 1 {
		errs = append(errs, errors.New("--parallel must be 1 or more"))
	}
	return errors.Join(errs...)
}

func manifestsIn(file string) (manifests []scenario.Manifest, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	objects, err := kube.ParseManifests(data)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, errors.New("the file holds no object")
	}
	for _, object := range objects {
		object.SetNamespace("") // Each run has its own.
		manifest, err := object.MarshalJSON()
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, manifest)
	}
	return manifests, nil
}
