package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/clusters/kind"
	"github.com/sparkgap/sparkgap/clusters/local"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/fetch"
)

// binaryFlags choose the local cluster's Kubernetes.
type binaryFlags struct{ version, binDir string }

func (f *binaryFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.version, "k8s-version", "", "Kubernetes `version` (default "+fetch.DefaultKubernetes+")")
	cmd.Flags().StringVar(&f.binDir, "kube-bin", "", "local cluster: a `directory` with kube-apiserver, kube-controller-manager, kube-scheduler and kubelet")
	complete(cmd, "k8s-version", fetch.KubernetesReleases.Known...)
}

func (f *binaryFlags) check() (err error) {
	switch {
	case f.binDir != "" && f.version != "":
		err = exit.Usagef("give --k8s-version or --kube-bin, not both")
	case f.binDir != "":
		_, err = fetch.CheckKubeBin(f.binDir)
	case f.version != "":
		_, err = fetch.KubernetesReleases.Parse(f.version)
	}
	return err
}

// clusterFlags choose and start a cluster of any kind.
type clusterFlags struct {
	binaryFlags
	kind       string
	kindOpts   kind.Options
	kindImages []string
	existing   existingFlags
}

// clusterNeeds is what a command asks of its cluster.
type clusterNeeds struct {
	// arms counts the runs of arms, and faultNodes those of them that need a node of their own.
	arms, faultNodes int
	keep             bool
	// out is where the cluster's logs may go.
	out string
}

func defaultCluster() string {
	if runtime.GOOS == "linux" {
		return "local"
	}
	return "kind"
}

func (f *clusterFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.kind, "cluster", defaultCluster(), "local, kind or existing")
	complete(cmd, "cluster", scenario.ClusterKinds...)
	f.binaryFlags.bind(cmd)
	flags.StringVar(&f.kindOpts.Image, "kind-image", "", "kind: the node `image` (default: the official one, pinned by digest)")
	flags.StringVar(&f.kindOpts.Name, "kind-name", "", "kind: the `name` of a kept cluster to reuse, or to create")
	flags.StringArrayVar(&f.kindImages, "kind-load", nil, "kind: a local `image` to load onto the nodes; repeatable")
	f.existing.bind(flags)
}

func (f *clusterFlags) check() error {
	errs := []error{suggest.Check("cluster", f.kind, scenario.ClusterKinds), f.binaryFlags.check(), f.existing.check(f.kind == "existing")}
	if f.kind != "kind" && (f.kindOpts.Image != "" || f.kindOpts.Name != "" || f.kindImages != nil) {
		errs = append(errs, errors.New("--kind-image, --kind-name and --kind-load go only with --cluster kind"))
	}
	if f.kind != "local" && f.binDir != "" || f.kind == "existing" && f.version != "" {
		errs = append(errs, fmt.Errorf("--cluster %s brings its own Kubernetes: leave out --kube-bin and --k8s-version", f.kind))
	}
	return exit.With(exit.Usage, errors.Join(errs...))
}

func (f *clusterFlags) start(ctx context.Context, needs clusterNeeds, say func(string)) (cluster clusters.Cluster, err error) {
	began := time.Now()
	logs := filepath.Join(needs.out, clusterLogs)
	switch f.kind {
	case "local":
		say("starting a local cluster")
		// A kubelet reports on one pod at a time, so many arms get up to three.
		cluster, err = local.Start(ctx, local.Options{Version: f.version, BinDir: f.binDir, Nodes: min(3, 1+needs.arms/10), Progress: say})
	case "kind":
		cluster, err = f.startKind(ctx, needs, logs, say)
	default:
		cluster, err = f.existing.connect(ctx)
	}
	if err != nil {
		return nil, err
	}
	say(fmt.Sprintf("Kubernetes %s is ready (%s, %.1fs)", cluster.Info().Version, f.kind, time.Since(began).Seconds()))
	return cluster, nil
}

// clusterLogs has a dot in it, so that it is not the name of any scenario.
const clusterLogs = "cluster.logs"

// maxKindWorkers keeps the node controller from taking the arms' lost nodes for an outage, in which it evicts nothing.
const maxKindWorkers = 2

func (f *clusterFlags) startKind(ctx context.Context, needs clusterNeeds, logs string, say func(string)) (clusters.Cluster, error) {
	opts := f.kindOpts
	opts.Version, opts.Keep, opts.LogDir, opts.Progress = f.version, needs.keep, logs, say
	opts.Workers = min(needs.faultNodes, maxKindWorkers)
	if needs.keep {
		opts.Workers = maxKindWorkers // A later run may need them.
	}
	cluster, err := kind.Start(ctx, opts)
	if err != nil {
		return nil, err
	}
	for _, image := range f.kindImages {
		if err := cluster.LoadImage(ctx, image); err != nil {
			return nil, errors.Join(err, cluster.Close())
		}
	}
	return cluster, nil
}

// exportLogs saves the logs of a cluster that has them.
func exportLogs(cluster clusters.Cluster, out string, say func(string)) {
	if source, ok := cluster.(interface{ ExportLogs(string) error }); ok {
		dir := filepath.Join(out, clusterLogs)
		if err := source.ExportLogs(dir); err != nil {
			say("cannot save the cluster's logs: " + err.Error())
			return
		}
		say("the cluster's logs are in " + dir)
	}
}
