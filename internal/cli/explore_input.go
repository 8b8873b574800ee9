package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/explore"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// maxManifestFile is the limit for a file of --apply. The largest known CRDs of a Spark operator are under 3 MiB.
const maxManifestFile = 16 << 20

// read checks the command line and reads the files that it names. It reports every mistake at once.
func (f *exploreFlags) read(cmd *cobra.Command, args []string) error {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args, f.input.Command = args[:dash], args[dash:]
	}

	switch {
	case len(args) > 1:
		return errors.New("name one scenario, and put a command after --, as in 'sparkgap explore -- kubectl apply -f app.yaml'")
	case len(args)+len(f.input.Command) == 0:
		return fmt.Errorf("name a scenario, as in 'sparkgap explore crash-after-pod', or a system (%s), or give a command after --",
			strings.Join(explore.Systems(), ", "))
	}

	// Each of these is independent of the others.
	var scenarioErr, dirErr, faultsErr, shardErr error
	switch {
	case len(args) == 0:
	case slices.Contains(explore.Systems(), args[0]):
		f.input.System = args[0]
	default:
		f.input.Scenario, scenarioErr = scenario.Load(args[0])
	}
	f.input.Dir, dirErr = os.Getwd()
	f.opts.Faults, faultsErr = explore.ParseFaults(f.faults)
	f.opts.Shard, shardErr = explore.ParseShard(f.shard)
	mistakes := []error{scenarioErr, dirErr, faultsErr, shardErr, f.cluster.check(), f.programs.Check()}

	for _, file := range f.apply {
		manifests, err := manifestsIn(file)
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("--apply %s: %w", file, err))
		}
		f.input.Manifests = append(f.input.Manifests, manifests...)
	}

	return errors.Join(append(mistakes, f.checkNumbers(cmd)...)...)
}

func (f *exploreFlags) checkNumbers(cmd *cobra.Command) []error {
	flags := cmd.Flags()

	var mistakes []error
	for _, name := range []string{"grace", "budget", "quiet", "slo"} {
		if d, _ := flags.GetDuration(name); flags.Changed(name) && d < time.Millisecond {
			mistakes = append(mistakes, fmt.Errorf("--%s must be above zero, such as 10s", name))
		}
	}

	if flags.Changed("parallel") && f.opts.Runner.Parallel < 1 {
		mistakes = append(mistakes, errors.New("--parallel must be 1 or more"))
	}
	return mistakes
}

func manifestsIn(file string) ([]scenario.Manifest, error) {
	data, err := plain.ReadFile(file, maxManifestFile)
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

	var manifests []scenario.Manifest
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
