package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/clusters/kind"
	"github.com/sparkgap/sparkgap/clusters/local"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/systems/sparksubmit"
)

type clusterUpFlags struct {
	binaries   binaryFlags
	kubeconfig string
	nodes      int
	spark      sparksubmit.Choice
}

func newCluster() *cobra.Command {
	var f clusterUpFlags
	up := &cobra.Command{
		Use:   "up",
		Short: "Run a local cluster in the foreground, until it is interrupted",
		Example: `  sparkgap cluster up --kubeconfig-out ./kubeconfig
  kubectl --kubeconfig ./kubeconfig run job --restart Never --image hollow/run-for-5s/exit-code-1
  sparkgap cluster up --spark 3.5.3`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}

	up.Flags().StringVar(&f.kubeconfig, "kubeconfig-out", "",
		"write the kubeconfig to this `file` once the cluster is ready, and remove it at the end")
	up.Flags().IntVar(&f.nodes, "nodes", 1, "the `number` of nodes")
	f.binaries.bind(up)

	f.spark.Bind(up)
	up.Flag("spark").Usage = "really run Spark's containers, with this `version` of Spark, fetched once, and the host's Java"
	up.Flag("spark-home").Usage = "really run Spark's containers, with the Spark in this `directory`"
	return group("cluster", "Run a local cluster for kubectl and other tools", up)
}

func (f *clusterUpFlags) run(cmd *cobra.Command) error {
	if f.nodes < 1 {
		return exit.Usagef("--nodes must be 1 or more")
	}
	if err := errors.Join(f.binaries.check(), exit.With(exit.Usage, f.spark.Check()), checkReplaceable(f.kubeconfig)); err != nil {
		return err
	}

	ctx, stop := exit.OnSignal(cmd.Context())
	defer stop()

	progress := newProgress(cmd.ErrOrStderr())
	cluster, err := startForUsers(ctx, &f.spark, local.Options{
		Version: f.binaries.version, BinDir: f.binaries.binDir, Nodes: f.nodes, Progress: progress.say,
	})
	if err != nil {
		return err
	}

	serveErr := serve(ctx, cluster, f.kubeconfig, func(text string) { fmt.Fprintln(cmd.OutOrStdout(), text) })
	return errors.Join(serveErr, cluster.Close())
}

// checkReplaceable refuses to overwrite anything but an empty file or the kubeconfig of an earlier local cluster.
func checkReplaceable(path string) error {
	if path == "" {
		return nil
	}

	data, err := os.ReadFile(path)
	absent := errors.Is(err, fs.ErrNotExist)
	if absent || err == nil && (len(data) == 0 || isOurKubeconfig(data)) {
		return nil
	}
	return exit.Usagef("%s exists and sparkgap did not write it: give --kubeconfig-out another file", path)
}

func isOurKubeconfig(data []byte) bool {
	config, err := clientcmd.Load(data)
	return err == nil && len(config.Contexts) == 1 && config.Contexts[kube.OwnContext] != nil
}

// serve writes a kubeconfig and waits for an interrupt.
func serve(ctx context.Context, cluster *local.Cluster, path string, say func(string)) error {
	if path == "" {
		dir, remove, err := proc.TempDir("sparkgap-kubeconfig-")
		if err != nil {
			return err
		}
		defer func() { _ = remove() }()
		path = filepath.Join(dir, "kubeconfig")
	}

	if err := writeKubeconfig(cluster, path); err != nil {
		return err
	}
	defer os.Remove(path)

	say(fmt.Sprintf("Kubernetes %s is running until Ctrl-C. In another terminal:\n  export KUBECONFIG=%s",
		cluster.Info().Version, proc.Quote(path)))
	return cluster.Wait(ctx)
}

// writeKubeconfig makes the file appear whole, since a script may be waiting for it.
func writeKubeconfig(cluster clusters.Cluster, path string) error {
	data, err := kube.Kubeconfig(cluster.Config(), "")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}

	// WriteFile would keep the permissions of an earlier file, and this one holds credentials.
	file, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o600), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()

	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// keepCluster says how to reach what --keep has left. A local cluster cannot outlive the harness, so it waits.
func keepCluster(ctx context.Context, cluster clusters.Cluster, say func(string)) error {
	switch c := cluster.(type) {
	case *local.Cluster:
		return serve(ctx, c, "", say)
	case *kind.Cluster:
		say(fmt.Sprintf("kept the cluster. Reuse it with --kind-name %s, and remove it with: kind delete cluster --name %[1]s",
			c.Name()))
	default:
		say("kept the arms' namespaces. Remove them with: kubectl delete namespace -l " + kube.LabelManaged)
	}
	return nil
}
