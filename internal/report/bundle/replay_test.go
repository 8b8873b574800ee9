//go:build !unit

package bundle

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/testenv"
	"github.com/sparkgap/sparkgap/verify"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestARedactedScenarioStillReproducesItsBug(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	run, err := rundir.Open(storedRun)
	g.Expect(err).NotTo(HaveOccurred())
	run.Scenario.Source = []byte(strings.Replace(string(run.Scenario.Source), "    args: [--conf, ",
		"    env: {AWS_SECRET_ACCESS_KEY: planted}\n    args: [--conf, spark.hadoop.fs.s3a.secret.key=planted, --conf, ", 1))
	run.Result.Environment.Parts = []rundir.Part{{Name: "spark-submit", Version: "3.5.3"}}
	g.Expect(Write(filepath.Join(dir, "run.tar.gz"), run)).To(Succeed())

	packed, remove, err := Open(filepath.Join(dir, "run.tar.gz"))
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { g.Expect(remove()).To(Succeed()) }()
	g.Expect(os.ReadFile(packed.Scenario.Path)).To(And(ContainSubstring("secret.key=REDACTED"), Not(ContainSubstring("planted"))))
	g.Expect(RunsPrograms(packed.Scenario)).To(BeEmpty())

	output, err := exec.Command(testenv.Binary(t), "run", filepath.Join(dir, "run.tar.gz"), "--other-programs",
		"--arm", "fault", "--out", dir).CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), string(output))
	g.Expect(string(output)).To(ContainSubstring("lacks what a replay may need"))
	g.Expect(rundir.Open(filepath.Join(dir, "crash-after-pod"))).To(HaveField("Result.Arms", ConsistOf(HaveField("Verdict", verify.Violated))))
}
