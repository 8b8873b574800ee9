package cli

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/clusters/kind"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/harness/suite"
	"github.com/sparkgap/sparkgap/internal/host/engine"
	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/host/userns"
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

// clusterFlags choose a cluster of any kind.
type clusterFlags struct {
	binaryFlags
	kind       string
	kindOpts   kind.Options
	kindImages []string
	existing   existingFlags
}

func defaultCluster() string {
	if runtime.GOOS == "linux" {
		return "local"
	}
	return "kind"
}

func (f *clusterFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.kind, "cluster", defaultCluster(), "local, kind or existing; unless you name one, kind is used where only it can start")
	complete(cmd, "cluster", scenario.ClusterKinds...)
	f.binaryFlags.bind(cmd)
	flags.StringVar(&f.kindOpts.Image, "kind-image", "", "kind: the node `image` (default: the official one, pinned by digest)")
	flags.StringVar(&f.kindOpts.Name, "kind-name", "", "kind: the `name` of a kept cluster to reuse, or to create")
	flags.StringArrayVar(&f.kindImages, "kind-load", nil, "kind: a local `image` to load onto the nodes; repeatable")
	f.existing.bind(flags)
}

func (f *clusterFlags) check() error {
	errs := []error{
		suggest.Check("cluster", f.kind, scenario.ClusterKinds),
		f.binaryFlags.check(),
		f.existing.check(f.kind == "existing"),
	}

	hasKindFlags := f.kindOpts.Image != "" || f.kindOpts.Name != "" || f.kindImages != nil
	if hasKindFlags && f.kind != "kind" {
		errs = append(errs, errors.New("--kind-image, --kind-name and --kind-load go only with --cluster kind"))
	}
	if f.kind != "local" && f.binDir != "" || f.kind == "existing" && f.version != "" {
		errs = append(errs, fmt.Errorf("--cluster %s brings its own Kubernetes: leave out --kube-bin and --k8s-version", f.kind))
	}
	return exit.With(exit.Usage, errors.Join(errs...))
}

// fallBack chooses kind if the user named no cluster, and kind can start here while the local cluster cannot.
func (f *clusterFlags) fallBack(cmd *cobra.Command, say func(string)) {
	if f.kind != "local" || cmd.Flags().Changed("cluster") || f.binDir != "" {
		return
	}
	refusal := userns.Check()
	if refusal == nil {
		return
	}

	if found, err := engine.Find(cmd.Context()); err == nil {
		f.kind = "kind"
		say(fmt.Sprintf("using kind under %s, which is slower to start than the local cluster: %v", found, refusal))
	}
}

func (f *clusterFlags) choice() suite.ClusterChoice {
	return suite.ClusterChoice{
		Kind:        f.kind,
		Version:     f.version,
		BinDir:      f.binDir,
		KindOptions: f.kindOpts,
		KindImages:  f.kindImages,
		Connect:     f.existing.connect,
	}
}
