// Package explore_test explores real programs on a real cluster, and replays what it finds.
package explore_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/explore"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/runner"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/internal/testenv"
	"github.com/sparkgap/sparkgap/verify"
)

// TestMain makes the test program double as the controller under test.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "shop" {
		fmt.Fprintln(os.Stderr, runShop(os.Args[2]))
		os.Exit(1)
	}
	testenv.Main(m)
}

// requestFaults are tried where a test names no others.
var requestFaults = []explore.Fault{
	explore.CrashBefore, explore.CrashAfter, explore.Error500, explore.Error409, explore.Error429, explore.LostReply,
	explore.FrozenWatch,
}

func submit(program ...string) []string {
	return append(program, "--master", "k8s://{{master}}", "--deploy-mode", "cluster", "--name", "pi", "--class", "org.example.Pi",
		"--conf", "spark.kubernetes.namespace={{namespace}}", "--conf", "spark.kubernetes.container.image={{image}}", "local:///pi.jar")
}

// sparkgap runs the program in dir, and returns its exit code and all its output.
func sparkgap(t testing.TB, dir string, args ...string) (int, string) {
	t.Helper()
	cmd := exec.Command(testenv.Binary(t), args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), string(output)
}

// exploration is a finished one on the shared cluster.
type exploration struct {
	*explore.Result
	out    string
	runner runner.Options
}

func runnerFor(t testing.TB, needs ...*scenario.Scenario) runner.Options {
	t.Helper()
	programs, err := (&systems.Choices{Self: testenv.Binary(t)}).Fetch(t.Context(), nil, scenario.Systems(needs...)...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return runner.Options{Cluster: testenv.Cluster(t), Programs: programs}
}

func tryExploring(ctx context.Context, t testing.TB, in explore.Input, opts explore.Options) (exploration, error) {
	t.Helper()
	g := NewWithT(t)
	in.Dir, _ = os.Getwd()
	subjects, err := explore.NewSubjects(in)
	g.Expect(err).NotTo(HaveOccurred())

	if opts.Faults == nil {
		opts.Faults = requestFaults
	}
	if opts.Done == nil {
		opts.Done = func(explore.Plan, int, int) {}
	}

	shared := runnerFor(t, subjects[0].Scenario())
	opts.Runner.Programs = shared.Programs
	if opts.Runner.Cluster == nil {
		opts.Runner.Cluster = shared.Cluster
	}

	opts.Out = t.TempDir()
	opts.Replay = func(file string) []string { return []string{file} }
	opts.Say = func(string) {}

	result, err := explore.Create(opts.Out, t.Name())
	g.Expect(err).NotTo(HaveOccurred())
	return exploration{result, opts.Out, opts.Runner}, explore.Run(ctx, subjects, result, opts)
}

func explored(t testing.TB, in explore.Input, opts explore.Options) exploration {
	t.Helper()
	x, err := tryExploring(t.Context(), t, in, opts)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	var text strings.Builder
	_ = x.Print(&text, "", func(file string) []string { return []string{file} })
	t.Log(text.String())
	return x
}

// run runs scenarios as 'sparkgap run' does.
func run(t testing.TB, opts runner.Options, all ...*scenario.Scenario) (runs []*rundir.Run) {
	t.Helper()
	g := NewWithT(t)
	r, err := runner.New(opts)
	g.Expect(err).NotTo(HaveOccurred())
	for _, s := range all {
		created, err := rundir.Create(t.TempDir(), s, rundir.Result{})
		g.Expect(err).NotTo(HaveOccurred())
		runs = append(runs, created)
	}
	g.Expect(r.RunAll(t.Context(), 1, runs...)).To(Succeed())
	return runs
}

// expectReplays runs each emitted file: its control arm must pass, and its fault arm must show the violation.
func (x exploration) expectReplays(t *testing.T) {
	t.Helper()
	g := NewWithT(t)
	files, _ := filepath.Glob(filepath.Join(x.out, "findings", "*"))
	g.Expect(files).To(HaveLen(len(x.Findings)))
	all, err := scenario.LoadAll(files)
	g.Expect(err).NotTo(HaveOccurred())
	for _, replay := range run(t, x.runner, all...) {
		g.Expect(replay.Result.Arms).To(HaveExactElements(
			And(HaveField("OK", true), HaveField("Verdict", verify.Pass)),
			And(HaveField("OK", true), HaveField("Verdict", verify.Violated)),
		), "%s", replay.Scenario.Source)
	}
}

func verdicts(r *explore.Result) map[string]verify.Verdict {
	all := map[string]verify.Verdict{}
	for _, p := range r.Plans {
		all[p.Name] = p.Verdict
	}
	return all
}

func saved(t testing.TB, dir string) *explore.Result {
	t.Helper()
	g := NewWithT(t)

	data, err := os.ReadFile(filepath.Join(dir, explore.ResultFile))
	g.Expect(err).NotTo(HaveOccurred())

	var r explore.Result
	g.Expect(json.Unmarshal(data, &r)).To(Succeed())
	return &r
}

func shopInput(t *testing.T, variant string) explore.Input {
	t.Helper()
	g := NewWithT(t)
	self, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	objects, err := kube.ReadManifests("testdata/shop.yaml", "CustomResourceDefinition", "Order")
	g.Expect(err).NotTo(HaveOccurred())
	in := explore.Input{Command: []string{self, "shop", variant}}
	for _, object := range objects {
		manifest, err := object.MarshalJSON()
		g.Expect(err).NotTo(HaveOccurred())
		in.Manifests = append(in.Manifests, manifest)
	}
	return in
}
