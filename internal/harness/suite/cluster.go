package suite

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/clusters/kind"
	"github.com/sparkgap/sparkgap/clusters/local"
)

// clusterLogs has a dot in it, so that it is not the name of any scenario.
const clusterLogs = "cluster.logs"

const (
	// A kubelet reports on one pod at a time, so many arms get more local nodes.
	armsPerLocalNode = 10
	maxLocalNodes    = 3
	// maxKindWorkers keeps the node controller from taking the arms' lost nodes for an outage, in which it evicts
	// nothing.
	maxKindWorkers = 2
)

// ClusterChoice says which cluster to start.
type ClusterChoice struct {
	// Kind is one of scenario.ClusterKinds.
	Kind string
	// Version is that of Kubernetes, and BinDir holds the local cluster's binaries. Both may be empty.
	Version, BinDir string
	// KindOptions names kind's node image and cluster, and KindImages are loaded onto its nodes.
	KindOptions kind.Options
	KindImages  []string
	// Connect reaches the user's own cluster.
	Connect func(context.Context) (clusters.Cluster, error)
}

// ClusterNeeds is what a command asks of its cluster.
type ClusterNeeds struct {
	// Arms counts the runs of arms, and FaultNodes those of them that need a node of their own.
	Arms, FaultNodes int
	Keep             bool
	// SparkHome is the Spark with which a local cluster runs real jobs, if there are any.
	SparkHome string
	// Out is where the cluster's logs may go.
	Out string
}

// Start starts the cluster, or connects to it, and tells say of its progress.
func (c ClusterChoice) Start(ctx context.Context, needs ClusterNeeds, say func(string)) (clusters.Cluster, error) {
	began := time.Now()

	var cluster clusters.Cluster
	var err error
	switch c.Kind {
	case "local":
		cluster, err = c.startLocal(ctx, needs, say)
	case "kind":
		cluster, err = c.startKind(ctx, needs, say)
	default:
		cluster, err = c.Connect(ctx)
	}
	if err != nil {
		return nil, err
	}

	say(fmt.Sprintf("Kubernetes %s is ready (%s, %.1fs)", cluster.Info().Version, c.Kind, time.Since(began).Seconds()))
	return cluster, nil
}

func (c ClusterChoice) startLocal(ctx context.Context, needs ClusterNeeds, say func(string)) (clusters.Cluster, error) {
	say("starting a local cluster")
	return local.Start(ctx, local.Options{
		Version:  c.Version,
		BinDir:   c.BinDir,
		Nodes:    min(maxLocalNodes, 1+needs.Arms/armsPerLocalNode),
		LogDir:   filepath.Join(needs.Out, clusterLogs),
		Progress: say,

		SparkHome: needs.SparkHome,
	})
}

func (c ClusterChoice) startKind(ctx context.Context, needs ClusterNeeds, say func(string)) (clusters.Cluster, error) {
	opts := c.KindOptions
	opts.Version = c.Version
	opts.Keep = needs.Keep
	opts.LogDir = filepath.Join(needs.Out, clusterLogs)
	opts.Progress = say
	opts.Workers = min(needs.FaultNodes, maxKindWorkers)
	if needs.Keep {
		opts.Workers = maxKindWorkers // A later run may need them.
	}

	cluster, err := kind.Start(ctx, opts)
	if err != nil {
		return nil, err
	}
	for _, image := range c.KindImages {
		if err := cluster.LoadImage(ctx, image); err != nil {
			return nil, errors.Join(err, cluster.Close())
		}
	}
	return cluster, nil
}

// exportLogs saves the logs of a cluster that has them.
func exportLogs(cluster clusters.Cluster, out string, say func(string)) {
	source, hasLogs := cluster.(interface{ ExportLogs(string) error })
	if !hasLogs {
		return
	}

	dir := filepath.Join(out, clusterLogs)
	if err := source.ExportLogs(dir); err != nil {
		say("cannot save the cluster's logs: " + err.Error())
		return
	}
	say("the cluster's logs are in " + dir)
}
