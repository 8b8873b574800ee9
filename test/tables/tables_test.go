// Package tables_test shows that a system and a kind of fault are each described in one place: it adds a toy of each
// to the tables, changes nothing else, and takes them through the commands.
package tables_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/cli"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/systems"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == toyCommand {
		fmt.Println(runToyOperator(context.Background(), os.Args[2]))
		os.Exit(1)
	}

	spark.Dialects = append(spark.Dialects, toyDialect)
	systems.Table = append(systems.Table, toySystem)
	scenario.FaultKinds = append(scenario.FaultKinds, toyFault)
	os.Exit(m.Run())
}

const toyScenario = `
formatVersion: 1
name: toy
slo: 5s
actors:
  operator: {builtin: toy}
faults:
  hide: {unlabel: watched}
steps:
  - start: operator
  - apply: {apiVersion: toy.example.com/v1, kind: ToyJob, metadata: {name: blocks}}
  - await: {kind: ToyJob, cel: self.status.mood == 'Playing'}
  - inject: hide
  - finish: "*"
arms:
  control:
    use: [operator]
    end: {kind: ToyJob, cel: self.status.mood == 'Tidy'}
  fault:
    use: [operator, hide]
    violates: [status-is-true]
`

// sparkgap runs a command in this process, whose tables have the toys, and returns all that it printed.
func sparkgap(t *testing.T, wantCode int, args ...string) string {
	t.Helper()
	t.Setenv("GITHUB_ACTIONS", "")

	var output strings.Builder
	code := exit.Main(cli.Root(), args, strings.NewReader(""), &output, &output)
	NewWithT(t).Expect(code).To(Equal(wantCode), output.String())
	return output.String()
}

func writeScenario(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "toy.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}

func TestAToyFaultIsValidated(t *testing.T) {
	g := NewWithT(t)
	for mistake, want := range map[string]string{
		"unlabel: spark-role": "toy.yaml:8: faults.hide.unlabel: a driver keeps its spark-role",
		"unlable: watched":    `did you mean "unlabel"?`,
	} {
		file := writeScenario(t, strings.Replace(toyScenario, "unlabel: watched", mistake, 1))
		g.Expect(sparkgap(t, exit.Usage, "validate", file)).To(ContainSubstring(want))
	}
}

func TestAToyOperatorAndAToyFaultAreRunJudgedReportedAndBundled(t *testing.T) {
	g := NewWithT(t)
	out := t.TempDir()
	const lie = "ToyJob blocks said Playing while its driver blocks-driver was dead"

	g.Expect(sparkgap(t, exit.OK, "run", writeScenario(t, toyScenario), "--out", out)).To(And(
		ContainSubstring(lie), ContainSubstring("ToyJob blocks: Tidy")))

	g.Expect(sparkgap(t, exit.OK, "report", filepath.Join(out, "toy"), "--format", "markdown")).To(And(
		ContainSubstring("Toy operator"),
		ContainSubstring("unlabel on every pod"),
		MatchRegexp("ToyJob blocks.* Playing"),
	))

	bundle := filepath.Join(t.TempDir(), "toy.tar.gz")
	sparkgap(t, exit.OK, "report", filepath.Join(out, "toy"), "--bundle", bundle)
	g.Expect(sparkgap(t, exit.OK, "verify", bundle)).To(ContainSubstring(lie))

	// Nothing says that the fault is harmless, so it needs consent.
	g.Expect(sparkgap(t, exit.Usage, "run", bundle)).To(And(ContainSubstring("fault hide"), ContainSubstring("--allow-exec")))
	g.Expect(sparkgap(t, exit.OK, "run", bundle, "--allow-exec", "--out", t.TempDir())).To(ContainSubstring(lie))
}
