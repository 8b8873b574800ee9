// Package guard is the command that runs the remedies in production, under one controller-runtime manager. It links no
// fault injection.
package guard

import (
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
	"github.com/sparkgap/sparkgap/reaper"
)

type flags struct {
	enable, rules []string
	apply, once   bool
	pod, action   string
	grace         time.Duration
	adoptAfter    time.Duration
	repairFailed  bool
	rate          float64
	burst         int

	kubeconfig, context, namespace string
	allNamespaces                  bool

	audit, logFormat              string
	metricsAddress, healthAddress string
	leaderElect                   bool
	leaseName, leaseNamespace     string
	leaseDuration                 time.Duration
}

// Command returns the guard. path is how the user calls it, such as "sparkgap guard".
func Command(path string) *cobra.Command {
	var f flags
	words := strings.Fields(path)
	cmd := &cobra.Command{
		Use:   words[len(words)-1],
		Short: "Clear wedged drivers and repair wrong application states (a dry run unless --apply)",
		Long: `Runs the remedies against a cluster:

  reaper    clears a driver that never started because its submitter's ConfigMap is missing
  adopter   gives a Kubeflow application back the driver that its operator lost track of
  observer  tells an Apache application that its driver has ended, where the operator cannot see it

Nothing is written to the cluster without --apply. The audit, one JSON object a line, goes to
standard output or to --audit; logs go to standard error. The annotation sparkgap.dev/ignore=true
on a pod or a namespace keeps every remedy away from it. On an application it stops the adopter
and the observer, but not the reaper.`,
		Example: strings.ReplaceAll(`  # What would be reaped right now?
  GUARD --once -A

  # Shadow a cluster, then sum the audit up
  GUARD --context prod -A --audit audit.jsonl
  GUARD summary audit.jsonl

  # Clear one pod
  GUARD --context prod -n etl --once --pod etl-driver --apply`, "GUARD", path),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.check(cmd.Flags()); err != nil {
				return exit.With(exit.Usage, err)
			}
			ctx, stop := exit.OnSignal(cmd.Context())
			defer stop()
			return run(ctx, f, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	f.bind(cmd.Flags())
	cmd.AddCommand(summaryCommand(path))
	return cmd
}

func (f *flags) bind(set *pflag.FlagSet) {
	set.SortFlags = false
	set.StringSliceVar(&f.enable, "enable", []string{"reaper"}, "remedies to run: reaper, adopter, observer")
	set.BoolVar(&f.apply, "apply", false, "write to the cluster; outside a pod this needs --context or --kubeconfig")
	set.BoolVar(&f.once, "once", false, "make one pass and exit")
	set.StringVar(&f.pod, "pod", "", "with --once, look only at this pod")
	set.DurationVar(&f.grace, "grace", reaper.DefaultGrace, "how long a submitter or operator is given before a remedy steps in")
	set.StringVar(&f.action, "action", "", "what the reaper does: delete, annotate or fail (default: fail for Kyuubi's pods, else delete)")
	set.StringSliceVar(&f.rules, "also-reap", nil, "opt-in rules: missing-secret (needs get on Secrets), orphaned-executor")
	set.DurationVar(&f.adoptAfter, "adopt-after", 5*time.Second, "how long after a complete submission the adopter steps in; an explicit --grace replaces the default")
	set.BoolVar(&f.repairFailed, "repair-failed", false, `let the adopter revive an application that failed with "driver pod already exist"`)
	set.Float64Var(&f.rate, "rate", journal.DefaultRate, "actions a second, for each remedy")
	set.IntVar(&f.burst, "burst", journal.DefaultBurst, "actions that may be taken at once before --rate applies")

	set.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig file")
	set.StringVar(&f.context, "context", "", "kubeconfig context")
	set.StringVarP(&f.namespace, "namespace", "n", "", "namespace to guard (default: the context's, or the pod's own)")
	set.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "guard every namespace")

	set.StringVar(&f.audit, "audit", "-", "file to append the audit to, or - for standard output")
	set.StringVar(&f.logFormat, "log-format", "text", "text or json")
	set.StringVar(&f.metricsAddress, "metrics-address", "", "serve /metrics on this host:port (default: off)")
	set.StringVar(&f.healthAddress, "health-address", "", "serve /healthz and /readyz on this host:port (default: off)")
	set.BoolVar(&f.leaderElect, "leader-elect", false, "act only while holding a Lease, so that several replicas can run")
	set.StringVar(&f.leaseName, "lease-name", "sparkgap-guard", "name of the Lease")
	set.StringVar(&f.leaseNamespace, "lease-namespace", "", "namespace of the Lease (default: --namespace, or the context's)")
	set.DurationVar(&f.leaseDuration, "lease-duration", 15*time.Second, "how long a standby waits for a silent leader")
}

// check reports all that is wrong at once, and settles the defaults that depend on other flags.
func (f *flags) check(set *pflag.FlagSet) error {
	var problems []error
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	f.enable = slices.Compact(slices.Sorted(slices.Values(f.enable)))
	for _, name := range f.enable {
		problems = append(problems, suggest.Check("remedy", name, []string{"reaper", "adopter", "observer"}))
	}
	for _, name := range f.rules {
		problems = append(problems, suggest.Check("rule", reaper.Cause(name), []reaper.Cause{reaper.MissingSecret, reaper.OrphanedExecutor}))
	}
	if set.Changed("action") {
		problems = append(problems, suggest.Check("action", reaper.Action(f.action), []reaper.Action{reaper.Delete, reaper.Annotate, reaper.Fail}))
	}
	problems = append(problems, suggest.Check("log format", f.logFormat, []string{"text", "json"}))
	refuse(len(f.enable) == 0, "--enable names no remedy: choose from reaper, adopter, observer")
	refuse(f.grace <= 0, "--grace must be positive: every healthy driver lacks its ConfigMap for a moment")
	refuse(f.adoptAfter <= 0, "--adopt-after must be positive, or the adopter would race every submission")
	refuse(!(f.rate > 0) || math.IsInf(f.rate, 0) || f.burst < 1, "--rate must be a positive number and --burst at least 1")
	refuse(f.leaseDuration < time.Second, "--lease-duration must be at least 1s")
	refuse(f.allNamespaces && f.namespace != "", "--namespace and --all-namespaces contradict each other: give one")
	refuse(f.namespace != "" && len(validation.IsDNS1123Label(f.namespace)) > 0,
		"%q is not the name of a namespace: give one, or --all-namespaces", f.namespace)
	// An unset shell variable must not widen a command that was meant for one pod or one namespace.
	for _, name := range []string{"pod", "namespace", "context", "kubeconfig", "audit"} {
		refuse(set.Changed(name) && set.Lookup(name).Value.String() == "", "--%s is empty: give it a value, or leave it out", name)
	}
	refuse(f.pod != "" && len(validation.IsDNS1123Subdomain(f.pod)) > 0, "%q is not the name of a pod: give the bare name, and its namespace with -n", f.pod)
	refuse(f.pod != "" && !f.once, "--pod needs --once")
	refuse(f.pod != "" && f.allNamespaces, "--pod needs one namespace: replace --all-namespaces with -n")
	refuse(f.once && (f.leaderElect || f.metricsAddress != "" || f.healthAddress != ""),
		"--once serves nothing and takes no Lease: leave out --leader-elect, --metrics-address and --health-address")
	refuse(f.repairFailed && !slices.Contains(f.enable, "adopter"), "--repair-failed needs --enable adopter")
	for _, address := range []string{f.metricsAddress, f.healthAddress} {
		_, _, err := net.SplitHostPort(address)
		refuse(address != "" && err != nil, "%q is not an address: write host:port, such as 127.0.0.1:8080", address)
	}
	if set.Changed("grace") && !set.Changed("adopt-after") {
		f.adoptAfter = f.grace
	}
	return errors.Join(problems...)
}
