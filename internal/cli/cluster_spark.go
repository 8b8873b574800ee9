package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/clusters/local"
	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/systems/sparkjob"
	"github.com/sparkgap/sparkgap/internal/systems/sparksubmit"
)

// startForUsers starts the cluster of "cluster up". If a Spark was chosen, it makes the default namespace ready for
// real jobs, and says how to submit one.
func startForUsers(ctx context.Context, choice *sparksubmit.Choice, opts local.Options) (*local.Cluster, error) {
	cache, err := fetch.Open(opts.Progress)
	if err != nil {
		return nil, err
	}
	spark, err := choice.Fetch(ctx, cache)
	if err != nil {
		return nil, err
	}
	opts.SparkHome = spark.(sparksubmit.Program).Home

	opts.Progress("starting a local cluster")
	cluster, err := local.Start(ctx, opts)
	if err != nil || opts.SparkHome == "" {
		return cluster, err
	}

	if err := sparkjob.PrepareNamespace(ctx, cluster.Config(), metav1.NamespaceDefault); err != nil {
		return nil, errors.Join(err, cluster.Close())
	}

	submit := []string{"env", "SPARK_HOME=" + opts.SparkHome, filepath.Join(opts.SparkHome, "bin", "spark-submit")}
	submit = append(submit, sparkjob.ExampleArgs(cluster.Config().Host, cluster.Info().SparkImage)...)
	opts.Progress(fmt.Sprintf("the image %s really runs. With $KUBECONFIG set, this submits a job:\n  %s",
		cluster.Info().SparkImage, proc.Quote(submit...)))
	return cluster, nil
}
