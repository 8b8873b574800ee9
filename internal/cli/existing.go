package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/clusters/existing"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
)

// existingFlags are the flags of --cluster existing.
type existingFlags struct {
	opts existing.Options
	// own holds these flags, and all the whole command's.
	own, all *pflag.FlagSet
}

func (f *existingFlags) bind(flags *pflag.FlagSet) {
	f.own = pflag.NewFlagSet("existing", pflag.ContinueOnError)
	f.own.StringVar(&f.opts.Context, "context", "",
		"existing cluster: the kubeconfig `context` to use (required; never the current one)")
	f.own.StringVar(&f.opts.Kubeconfig, "kubeconfig", "",
		"existing cluster: the `file` that has the context (default $KUBECONFIG or ~/.kube/config)")
	f.own.StringVar(&f.opts.Namespace, "namespace", "",
		"existing cluster: a ready-made `namespace` for the arms to use in turn (default: a new one each)")
	f.own.StringVar(&f.opts.Image, "image", "",
		"existing cluster: your build of the stand-in `image` (required)")
	f.own.StringVar(&f.opts.PullSecret, "pull-secret", "",
		"existing cluster: the image's pull secret, as `[NAMESPACE/]NAME`")
	f.own.StringVar(&f.opts.PodTemplate, "pod-template", "",
		"existing cluster: a `file` with a Pod to merge into every pod")
	f.own.BoolVar(&f.opts.AllowNodeFaults, "allow-node-faults", false,
		"existing cluster: taint and drain the nodes that are labelled and tainted "+clusters.DedicatedKey)

	flags.AddFlagSet(f.own)
	f.all = flags
}

// check reports the usage errors that the command line alone shows. selected says whether --cluster is existing.
func (f *existingFlags) check(selected bool) error {
	var given []string
	var errs []error
	f.own.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed {
			return
		}
		given = append(given, "--"+flag.Name)
		// An unset shell variable must not turn into a default.
		if flag.Value.String() == "" {
			errs = append(errs, errors.New("--"+flag.Name+" is empty: give it a value"))
		}
	})

	if !selected {
		if len(given) > 0 {
			return exit.Usagef("%s can be used only with --cluster existing", strings.Join(given, ", "))
		}
		return nil
	}

	if !f.own.Changed("context") {
		errs = append(errs, errors.New("--cluster existing needs --context: the current context is never used. "+
			"'kubectl config get-contexts' lists them"))
	}
	if !f.own.Changed("image") {
		errs = append(errs, errors.New("--cluster existing needs --image, "+
			"a build of the stand-in container that the cluster can pull: see docs/existing-clusters.md"))
	}
	if f.keep() && f.opts.Namespace != "" {
		errs = append(errs, errors.New("--keep does not go with --namespace, which is emptied for each arm: "+
			"leave one of them out"))
	}
	return exit.With(exit.Usage, errors.Join(errs...))
}

// keep reports whether the command has a --keep flag that is set.
func (f *existingFlags) keep() bool {
	keep, _ := f.all.GetBool("keep")
	return keep
}

func (f *existingFlags) connect(ctx context.Context) (clusters.Cluster, error) {
	f.opts.Keep = f.keep()
	cluster, err := existing.Connect(ctx, f.opts)
	if err != nil {
		return nil, err
	}
	return cluster, nil
}
