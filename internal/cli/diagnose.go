package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/diagnose"
	"github.com/sparkgap/sparkgap/internal/diagnose/dump"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/reaper"
)

type diagnoseFlags struct {
	files               []string
	kubeconfig, context string
	namespace           string
	allNamespaces       bool

	at    string
	grace time.Duration

	output string
	all    bool
}

var diagnoseOutputs = []string{"table", "json"}

func newDiagnose() *cobra.Command {
	var f diagnoseFlags
	cmd := &cobra.Command{
		Use:   "diagnose",
		Short: "Say which Spark pods and applications are stuck, and why",
		Long: `Diagnose reads a cluster or a saved dump, and changes nothing. For each driver, executor and SparkApplication
it gives the state, the cause, the evidence and what to do. What it could not see is unknown, never missing.

Make a dump with:
  ` + dump.Command + `
A dump may be up to 4 GiB unpacked, with objects of up to 16 MiB, and up to 200,000 pods and applications.

Exit code 1 means that something is wedged or inconsistent.`,
		Example: `  sparkgap diagnose -n etl
  sparkgap diagnose --context prod -A -o json
  sparkgap diagnose -f dump.yaml --at 2026-12-25T04:00:00Z
  kubectl get pods,configmaps,events -o json | sparkgap diagnose -f -`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 && len(f.files) == 0 {
				return fmt.Errorf("unexpected argument %q: name a dump with -f, or a namespace with -n", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			f.files = append(f.files, args...) // what a shell makes of -f *.yaml
			return f.run(cmd)
		},
	}
	f.bind(cmd)
	return cmd
}

func (f *diagnoseFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.files, "file", "f", nil,
		"read a dump and not a cluster: a `file`, a directory, or - for standard input; may be repeated")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: as kubectl)")
	flags.StringVar(&f.context, "context", "", "the kubeconfig's context (default: the current one)")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "only this namespace (default: the context's, or all of a dump's)")
	flags.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "every namespace")

	flags.StringVar(&f.at, "at", "", "measure ages at this RFC 3339 `time` (default: now, or a dump's newest timestamp)")
	flags.DurationVar(&f.grace, "grace", reaper.DefaultGrace,
		"how long a submitter, kubelet or operator is given to do its part")
	flags.StringVarP(&f.output, "output", "o", "table", "table or json")
	flags.BoolVar(&f.all, "all", false, "show every finding in the table, not only what needs attention")

	cmd.MarkFlagsMutuallyExclusive("namespace", "all-namespaces")
	cmd.MarkFlagsMutuallyExclusive("file", "context")
	cmd.MarkFlagsMutuallyExclusive("file", "kubeconfig")
	complete(cmd, "output", diagnoseOutputs...)
}

// check returns the time of --at, if it was given.
func (f *diagnoseFlags) check() (at time.Time, err error) {
	if err := suggest.Check("output format", f.output, diagnoseOutputs); err != nil {
		return at, err
	}
	if f.grace < 0 {
		return at, fmt.Errorf("--grace %s is negative: give a duration such as 2m", f.grace)
	}
	if f.namespace != "" && len(validation.IsDNS1123Label(f.namespace)) > 0 {
		return at, fmt.Errorf("--namespace %q is not a namespace's name: use lower-case letters, digits and hyphens", f.namespace)
	}

	if f.at == "" {
		return at, nil
	}
	if at, err = time.Parse(time.RFC3339, f.at); err != nil {
		return at, fmt.Errorf("--at %q is not an RFC 3339 time: write it like 2026-12-25T04:00:00Z", f.at)
	}
	return at, nil
}

func (f *diagnoseFlags) run(cmd *cobra.Command) error {
	at, err := f.check()
	if err != nil {
		return exit.With(exit.Usage, err)
	}

	report := diagnose.Report{GraceSeconds: f.grace.Seconds()}
	var snapshot *diagnose.Snapshot
	if len(f.files) > 0 {
		snapshot, err = f.readDump(cmd.InOrStdin(), &report)
	} else {
		snapshot, err = f.readCluster(cmd.Context(), &report)
	}
	if err != nil {
		// The message may quote a stranger's file or a server.
		return exit.With(exit.Code(err, exit.Inconclusive), errors.New(plain.Line(err.Error())))
	}

	if f.at != "" {
		report.At, report.AtFrom = at, diagnose.ClockFlag
	}
	report.At = report.At.UTC()
	report.Notes = snapshot.Notes

	findings := diagnose.Diagnose(snapshot, diagnose.Options{Now: report.At, Grace: f.grace})
	report.Findings = slices.DeleteFunc(findings, func(found diagnose.Finding) bool {
		return f.namespace != "" && found.Namespace != f.namespace
	})

	if err := f.write(cmd.OutOrStdout(), report); err != nil {
		return err
	}
	if slices.ContainsFunc(report.Findings, func(found diagnose.Finding) bool { return found.State.Broken() }) {
		return exit.Silently(exit.Unexpected)
	}
	return nil
}

func (f *diagnoseFlags) write(w io.Writer, report diagnose.Report) error {
	if f.output == "json" {
		return report.WriteJSON(w)
	}
	return report.WriteTable(w, f.all)
}

func (f *diagnoseFlags) readDump(stdin io.Reader, report *diagnose.Report) (*diagnose.Snapshot, error) {
	snapshot, err := dump.Read(f.files, stdin)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}

	names := slices.Clone(f.files)
	if i := slices.Index(names, "-"); i >= 0 {
		names[i] = "standard input"
	}

	report.Source, report.At, report.AtFrom = strings.Join(names, ", "), snapshot.Newest, diagnose.ClockDump
	if f.namespace != "" {
		report.Source += ", namespace " + f.namespace
	}
	return snapshot, nil
}

func (f *diagnoseFlags) readCluster(ctx context.Context, report *diagnose.Report) (*diagnose.Snapshot, error) {
	connection, err := f.connect()
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}

	identity := "this pod's service account"
	if connection.Context != "" {
		identity = "context " + connection.Context
	}
	server := fmt.Sprintf("%s (%s)", redact.Text(connection.Config.Host), identity)

	namespace := cmp.Or(f.namespace, connection.Namespace)
	report.Source = server + ", namespace " + namespace
	if f.allNamespaces {
		namespace = metav1.NamespaceAll
		report.Source = server + ", all namespaces"
	}

	// The time is taken first, so that a slow read cannot use up a pod's grace.
	report.At, report.AtFrom = time.Now(), diagnose.ClockNow
	snapshot, err := dump.Live(ctx, connection.Config, namespace)
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("%s: %w. Name a namespace whose pods you may list with -n, or ask for that right", server, err)
	}
	if err != nil {
		return nil, fmt.Errorf(
			"%s: %w. Check that kubectl reaches this cluster, choose another with --context, or read a dump with -f", server, err)
	}
	return snapshot, nil
}

// connect finds the cluster as kubectl does, but never guesses a server when nothing is configured.
func (f *diagnoseFlags) connect() (kube.Connection, error) {
	connection, err := kube.LoadConfig(kube.ConfigSource{
		File:      f.kubeconfig,
		Search:    kube.UserKubeconfigs(),
		Context:   f.context,
		InCluster: true,
	})
	if errors.Is(err, kube.ErrNoCluster) {
		return kube.Connection{}, fmt.Errorf("%w: give --kubeconfig or --context, or read a dump with -f", err)
	}
	if err != nil {
		return kube.Connection{}, err
	}

	config := connection.Config
	config.QPS, config.Burst = 50, 100
	config.Timeout = time.Minute
	config.WarningHandler = rest.NoWarnings{}
	return connection, nil
}
