package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/systems"
)

type fetchFlags struct {
	all      bool
	cluster  string
	binaries binaryFlags
	programs systems.Choices
}

func newFetch() *cobra.Command {
	var f fetchFlags
	cmd := &cobra.Command{
		Use:   "fetch [NAME|FILE... | --all]",
		Short: "Download Kubernetes and the programs that scenarios need, ahead of time",
		Long: `Put the local cluster's Kubernetes, and the programs that the named scenarios need, into the cache. 'sparkgap run'
does that by itself when it has a network. For a machine that has none, copy the cache there and name it in ` + fetch.EnvCache + `.`,
		Example:           "  sparkgap fetch\n  SPARKGAP_CACHE=./cache sparkgap fetch --all --spark 3.5.3",
		ValidArgsFunction: completeScenarios,
		RunE:              f.run,
	}

	cmd.Flags().BoolVar(&f.all, "all", false, "fetch what 'run --all' needs")
	cmd.Flags().StringVar(&f.cluster, "cluster", defaultCluster(), "local, kind or existing; only the first needs Kubernetes")
	complete(cmd, "cluster", scenario.ClusterKinds...)
	f.binaries.bind(cmd)
	f.programs.Bind(cmd)
	return cmd
}

func (f *fetchFlags) run(cmd *cobra.Command, names []string) error {
	if f.all {
		names, f.programs.JobsOnlyIfChosen = scenario.Names(), true
	}
	chosen, loadErr := scenario.LoadAll(names)
	if err := errors.Join(loadErr, suggest.Check("cluster", f.cluster, scenario.ClusterKinds), f.binaries.check()); err != nil {
		return badInput(err)
	}

	say := newProgress(cmd.ErrOrStderr()).say
	if _, err := f.programs.Fetch(cmd.Context(), say, scenario.Systems(chosen...)...); err != nil {
		return err
	}
	if f.cluster != "local" || f.binaries.binDir != "" {
		return nil
	}

	cache, err := fetch.Open(say)
	if err != nil {
		return err
	}
	if _, err := cache.Kubernetes(cmd.Context(), cmp.Or(f.binaries.version, fetch.DefaultKubernetes)); err != nil {
		return err
	}
	say("all is in " + cache.Dir)
	return nil
}
