package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/diagnose"
	"github.com/sparkgap/sparkgap/internal/diagnose/dump"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/reaper"
)

type diagnoseFlags struct {
	files               []string
	kubeconfig, context string

	namespace      string
	allNamespaces  bool
	name, selector string

	at             string
	grace, maxWait time.Duration

	output, failOn string
	all            bool
}

var (
	diagnoseOutputs = []string{"table", "json"}
	failOnStates    = []string{
		string(diagnose.Wedged), string(diagnose.Inconsistent), string(diagnose.Blocked), string(diagnose.Unknown),
	}
)

func newDiagnose() *cobra.Command {
	var f diagnoseFlags
	cmd := &cobra.Command{
		Use:   "diagnose [NAME]",
		Short: "Say which Spark jobs are stuck, and why",
		Long: `Diagnose reads a cluster or a saved dump, and changes nothing. For each application, driver and executor it
gives the state, the cause, the evidence and what to do. What it could not see is unknown, never missing.
With the NAME of any of these, it shows that one job, whatever its state.

Make a dump with:
  ` + dump.Command + `
A support bundle or a must-gather is read as it comes, as a directory, .tar.gz or .zip. A dump may be up to 4 GiB
unpacked, with objects of up to 16 MiB, up to 200,000 files, and up to 200,000 pods and applications.

Exit code 1 means that something is wedged or inconsistent, or what --fail-on says.`,
		Example: `  sparkgap diagnose -n etl
  sparkgap diagnose nightly-rollup -n etl
  sparkgap diagnose --context prod -A -l team=sales --fail-on blocked -o json
  sparkgap diagnose -f support-bundle.tar.gz --at 2026-12-25T04:00:00Z
  kubectl get pods,configmaps,events -o json | sparkgap diagnose -f -`,
		Args: func(_ *cobra.Command, args []string) error { return f.takeArguments(args) },
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.bind(cmd)
	return cmd
}

var (
	// resourcePrefix is what kubectl puts before a name.
	resourcePrefix = regexp.MustCompile(`^(?:pod|(?:scheduled)?spark(?:app|connect))[a-z0-9.]*/`)
	looksLikePath  = regexp.MustCompile(`/|^-$|\.(?:ya?ml|json|gz|tgz|tar|zip)$`)
)

// takeArguments tells the job's name from the further files that a shell makes of -f *.yaml.
func (f *diagnoseFlags) takeArguments(args []string) error {
	for _, arg := range args {
		name := resourcePrefix.ReplaceAllString(arg, "")
		_, absent := os.Stat(arg)

		switch {
		case len(f.files) > 0 && (absent == nil || looksLikePath.MatchString(name)):
			f.files = append(f.files, arg)
		case name == "" || looksLikePath.MatchString(name):
			return fmt.Errorf("%q is not a job's name: name a dump with -f, or a namespace with -n", arg)
		case f.name != "":
			return fmt.Errorf("%q and %q are two names: give one, or choose several jobs with -l", f.name, name)
		default:
			f.name = name
		}
	}
	return nil
}

func (f *diagnoseFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.files, "file", "f", nil,
		"read a dump and not a cluster: a `file`, an archive, a directory, or - for standard input; may be repeated")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: as kubectl)")
	flags.StringVar(&f.context, "context", "", "the kubeconfig's context (default: the current one)")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "only this namespace (default: the context's, or all of a dump's)")
	flags.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "every namespace")
	flags.StringVarP(&f.selector, "selector", "l", "", "only the jobs that this label `selector` matches, such as team=sales")

	flags.StringVar(&f.at, "at", "", "measure ages at this RFC 3339 `time` (default: now, or a dump's newest timestamp)")
	flags.DurationVar(&f.grace, "grace", reaper.DefaultGrace,
		"how long a submitter, kubelet or operator is given to do its part")
	flags.DurationVar(&f.maxWait, "max-wait", diagnose.DefaultMaxWait,
		"how long anything but a suspended application may wait before it is blocked")

	flags.StringVar(&f.failOn, "fail-on", string(diagnose.Inconsistent),
		"exit with 1 for this `state` or a more urgent one: wedged, inconsistent, blocked or unknown")
	flags.StringVarP(&f.output, "output", "o", "table", "table or json")
	flags.BoolVar(&f.all, "all", false, "show every finding in the table, not only what needs attention")

	cmd.MarkFlagsMutuallyExclusive("namespace", "all-namespaces")
	cmd.MarkFlagsMutuallyExclusive("file", "context")
	cmd.MarkFlagsMutuallyExclusive("file", "kubeconfig")
	complete(cmd, "output", diagnoseOutputs...)
	complete(cmd, "fail-on", failOnStates...)
}

// diagnoseRequest is what the flags ask for, once they have been checked.
type diagnoseRequest struct {
	at       time.Time
	selector labels.Selector
}

func (f *diagnoseFlags) check() (request diagnoseRequest, err error) {
	if err := suggest.Check("output format", f.output, diagnoseOutputs); err != nil {
		return request, err
	}
	if err := suggest.Check("state for --fail-on", f.failOn, failOnStates); err != nil {
		return request, err
	}
	if f.grace < 0 {
		return request, fmt.Errorf("--grace %s is negative: give a duration such as 2m", f.grace)
	}
	if f.maxWait <= 0 {
		return request, fmt.Errorf("--max-wait %s is not positive: give a duration such as 30m", f.maxWait)
	}
	if f.namespace != "" && len(validation.IsDNS1123Label(f.namespace)) > 0 {
		return request, fmt.Errorf("--namespace %q is not a namespace's name: use lower-case letters, digits and hyphens", f.namespace)
	}

	if request.selector, err = labels.Parse(f.selector); err != nil {
		return request, fmt.Errorf("--selector %q is not a label selector (%w): write it like team=sales", f.selector, err)
	}

	if f.at == "" {
		return request, nil
	}
	if request.at, err = time.Parse(time.RFC3339, f.at); err != nil {
		return request, fmt.Errorf("--at %q is not an RFC 3339 time: write it like 2026-12-25T04:00:00Z", f.at)
	}
	return request, nil
}

func (f *diagnoseFlags) run(cmd *cobra.Command) error {
	request, err := f.check()
	if err != nil {
		return exit.With(exit.Usage, err)
	}

	report, err := f.diagnose(cmd, request)
	if err != nil {
		// The message may quote a stranger's file or a server.
		return exit.With(exit.Code(err, exit.Inconclusive), errors.New(plain.Line(redact.Text(err.Error()))))
	}

	if err := f.write(cmd.OutOrStdout(), report); err != nil {
		return err
	}
	if slices.ContainsFunc(report.Findings, func(found diagnose.Finding) bool { return found.State.AtLeast(diagnose.State(f.failOn)) }) {
		return exit.Silently(exit.Unexpected)
	}
	return nil
}

func (f *diagnoseFlags) diagnose(cmd *cobra.Command, request diagnoseRequest) (diagnose.Report, error) {
	var from reading
	var err error
	if len(f.files) > 0 {
		from, err = f.readDump(cmd.InOrStdin())
	} else {
		from, err = f.readCluster(cmd.Context())
	}
	if err != nil {
		return diagnose.Report{}, err
	}

	if f.at != "" {
		from.at, from.clock = request.at, diagnose.ClockFlag
	}
	if f.selector != "" {
		from.source += ", jobs with " + request.selector.String()
	}

	options := diagnose.Options{Now: from.at, Grace: f.grace, MaxWait: f.maxWait, Kubeconfig: f.kubeconfig, Context: from.context}
	report := diagnose.NewReport(from.snapshot, options, from.source, from.clock)

	report.Findings, err = f.choose(report.Findings, request.selector)
	if err != nil {
		return report, exit.With(exit.Usage, fmt.Errorf("%s: %w", from.source, err))
	}
	return report, nil
}

func (f *diagnoseFlags) choose(findings []diagnose.Finding, selector labels.Selector) ([]diagnose.Finding, error) {
	if f.namespace != "" {
		findings = slices.DeleteFunc(findings, func(found diagnose.Finding) bool { return found.Namespace != f.namespace })
	}
	if !selector.Empty() {
		findings = diagnose.Labelled(findings, selector)
	}
	if f.name != "" {
		return diagnose.Named(findings, f.name)
	}
	return findings, nil
}

func (f *diagnoseFlags) write(w io.Writer, report diagnose.Report) error {
	switch {
	case f.output == "json":
		return report.WriteJSON(w)
	case f.all:
		return report.WriteTable(w, diagnose.Everything)
	case f.name != "":
		return report.WriteTable(w, diagnose.WholeJobs)
	}
	return report.WriteTable(w, diagnose.Trouble)
}
