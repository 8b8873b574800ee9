package guard

import (
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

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
	maxPerHour    int

	kubeconfig, context, namespace string
	allNamespaces                  bool

	audit, logFormat              string
	metricsAddress, healthAddress string
	leaderElect                   bool
	leaseName, leaseNamespace     string
	leaseDuration                 time.Duration
}

func (f *flags) bind(set *pflag.FlagSet) {
	set.SortFlags = false

	set.StringSliceVar(&f.enable, "enable", []string{reaperName}, "remedies to run: reaper, adopter, observer")
	set.BoolVar(&f.apply, "apply", false, "write to the cluster; outside a pod this needs --context or --kubeconfig")
	set.BoolVar(&f.once, "once", false, "make one pass and exit")
	set.StringVar(&f.pod, "pod", "", "with --once, look only at this pod")

	set.DurationVar(&f.grace, "grace", reaper.DefaultGrace,
		"how long a submitter or operator is given before a remedy steps in")
	set.StringVar(&f.action, "action", "", "what the reaper does: delete, annotate, fail, or auto, which fails "+
		"a driver that no application owns and deletes the rest (default: delete, unless a label calls for fail)")
	set.StringSliceVar(&f.rules, "also-reap", nil,
		"opt-in rules: missing-secret (needs get on Secrets), orphaned-executor, wedged-executor (needs get on claims)")
	set.DurationVar(&f.adoptAfter, "adopt-after", 5*time.Second,
		"how long after a complete submission the adopter steps in; an explicit --grace replaces the default")
	set.BoolVar(&f.repairFailed, "repair-failed", false,
		`let the adopter revive an application that failed with "driver pod already exist"`)
	set.Float64Var(&f.rate, "rate", journal.DefaultRate, "actions a second, for each remedy")
	set.IntVar(&f.burst, "burst", journal.DefaultBurst, "actions that may be taken at once before --rate applies")
	set.IntVar(&f.maxPerHour, "max-actions-per-hour", 0,
		"stop acting while a remedy has taken this many actions in the last hour (default: no ceiling)")

	set.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig file")
	set.StringVar(&f.context, "context", "", "kubeconfig context")
	set.StringVarP(&f.namespace, "namespace", "n", "",
		"namespace to guard, or several with commas between (default: the context's, or the pod's own)")
	set.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "guard every namespace")

	set.StringVar(&f.audit, "audit", "-", "file to append the audit to, or - for standard output")
	set.StringVar(&f.logFormat, "log-format", "text", "text or json")
	set.StringVar(&f.metricsAddress, "metrics-address", "", "serve /metrics on this host:port (default: off)")
	set.StringVar(&f.healthAddress, "health-address", "", "serve /healthz and /readyz on this host:port (default: off)")

	set.BoolVar(&f.leaderElect, "leader-elect", false,
		"act only while holding a Lease, so that several replicas can run")
	set.StringVar(&f.leaseName, "lease-name", "sparkgap-guard", "name of the Lease")
	set.StringVar(&f.leaseNamespace, "lease-namespace", "",
		"namespace of the Lease (default: the first of --namespace, or the context's)")
	set.DurationVar(&f.leaseDuration, "lease-duration", 15*time.Second, "how long a standby waits for a silent leader")
}

// complete settles the values that depend on other flags.
func (f *flags) complete(set *pflag.FlagSet) {
	f.enable = slices.Compact(slices.Sorted(slices.Values(f.enable)))

	if set.Changed("grace") && !set.Changed("adopt-after") {
		f.adoptAfter = f.grace
	}
}

// namespaces returns nothing if all are guarded, or if the default is yet to be filled in.
func (f *flags) namespaces() []string {
	if f.namespace == "" {
		return nil
	}
	return strings.Split(f.namespace, ",")
}

// shortestSafeGrace is the least that gives a healthy submitter on a busy cluster its time. The chart refuses less.
const shortestSafeGrace = 10 * time.Second

// warnings returns what is allowed, but can do harm.
func (f *flags) warnings() []string {
	if !slices.Contains(f.enable, reaperName) {
		return nil
	}

	var warnings []string
	if f.grace < shortestSafeGrace {
		warnings = append(warnings, fmt.Sprintf("HEALTHY JOBS CAN BE REAPED: --grace %s is shorter than a healthy "+
			"submission can take. Outside a test give at least %s; the default is %s",
			f.grace, shortestSafeGrace, reaper.DefaultGrace))
	}
	if f.apply && f.action == "" {
		warnings = append(warnings, "Wedged drivers will be deleted, and some launchers, such as Airflow's "+
			"SparkSubmitOperator, then report a success. Pass --action auto to fail those that no application owns")
	}
	return warnings
}

// problems collects what is wrong with the flags. It may hold nils.
type problems []error

func (p *problems) add(err error) { *p = append(*p, err) }

func (p *problems) addIf(wrong bool, format string, args ...any) {
	if wrong {
		p.add(fmt.Errorf(format, args...))
	}
}

// check reports all that is wrong at once.
func (f *flags) check(set *pflag.FlagSet) error {
	var p problems

	f.checkChoices(&p, set)
	f.checkNumbers(&p)
	f.checkScope(&p, set)
	f.checkServing(&p)

	return errors.Join(p...)
}

func (f *flags) checkChoices(p *problems, set *pflag.FlagSet) {
	for _, name := range f.enable {
		p.add(suggest.Check("remedy", name, []string{reaperName, adopterName, observerName}))
	}
	p.addIf(len(f.enable) == 0, "--enable names no remedy: choose from reaper, adopter, observer")
	p.addIf(f.repairFailed && !slices.Contains(f.enable, adopterName), "--repair-failed needs --enable adopter")

	optIn := []reaper.Cause{reaper.MissingSecret, reaper.OrphanedExecutor, reaper.WedgedExecutor}
	for _, name := range f.rules {
		p.add(suggest.Check("rule", reaper.Cause(name), optIn))
	}

	if set.Changed("action") {
		actions := []reaper.Action{reaper.Delete, reaper.Annotate, reaper.Fail, reaper.Auto}
		p.add(suggest.Check("action", reaper.Action(f.action), actions))
	}

	p.add(suggest.Check("log format", f.logFormat, []string{"text", "json"}))
}

func (f *flags) checkNumbers(p *problems) {
	p.addIf(f.grace <= 0, "--grace must be positive: every healthy driver lacks its ConfigMap for a moment")
	p.addIf(f.adoptAfter <= 0, "--adopt-after must be positive, or the adopter would race every submission")
	p.addIf(f.leaseDuration < time.Second, "--lease-duration must be at least 1s")

	validRate := f.rate > 0 && !math.IsInf(f.rate, 0) // NaN is not above zero.
	p.addIf(!validRate || f.burst < 1, "--rate must be a positive number and --burst at least 1")
	p.addIf(f.maxPerHour < 0, "--max-actions-per-hour must not be negative: give 0 for no ceiling")
}

func (f *flags) checkScope(p *problems, set *pflag.FlagSet) {
	// An unset shell variable must not widen a command that was meant for one pod or one namespace.
	for _, name := range []string{"pod", "namespace", "context", "kubeconfig", "audit"} {
		empty := set.Changed(name) && set.Lookup(name).Value.String() == ""
		p.addIf(empty, "--%s is empty: give it a value, or leave it out", name)
	}

	for _, namespace := range f.namespaces() {
		invalid := len(validation.IsDNS1123Label(namespace)) > 0
		p.addIf(invalid, "%q is not the name of a namespace: give one, or --all-namespaces", namespace)
	}
	p.addIf(f.namespace != "" && f.allNamespaces, "--namespace and --all-namespaces contradict each other: give one")

	if f.pod != "" {
		invalid := len(validation.IsDNS1123Subdomain(f.pod)) > 0
		p.addIf(invalid, "%q is not the name of a pod: give the bare name, and its namespace with -n", f.pod)
		p.addIf(!f.once, "--pod needs --once")
		p.addIf(f.allNamespaces, "--pod needs one namespace: replace --all-namespaces with -n")
		p.addIf(len(f.namespaces()) > 1, "--pod needs one namespace: give -n only the pod's")
	}
}

func (f *flags) checkServing(p *problems) {
	serves := f.leaderElect || f.metricsAddress != "" || f.healthAddress != ""
	p.addIf(f.once && serves,
		"--once serves nothing and takes no Lease: leave out --leader-elect, --metrics-address and --health-address")

	for _, address := range []string{f.metricsAddress, f.healthAddress} {
		_, _, err := net.SplitHostPort(address)
		p.addIf(address != "" && err != nil, "%q is not an address: write host:port, such as 127.0.0.1:8080", address)
	}
}
