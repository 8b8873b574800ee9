//go:build bench

package explore_test

import (
	"os/exec"
	"runtime"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/testenv"
)

// BenchmarkSweepKubeflowUpdate gives the pace of a sweep, and the share of the cores that it and its cluster use. That
// share covers the whole command, with the cluster's start.
func BenchmarkSweepKubeflowUpdate(b *testing.B) {
	out := b.TempDir()
	cmd := exec.Command(testenv.Binary(b), "explore", "kubeflow", "--workload", "update",
		"--faults", "crash,error,lost-reply,frozen-watch", "--out", out)

	began := time.Now()
	output, _ := cmd.CombinedOutput() // Findings make it exit with 1.
	available := time.Since(began).Seconds() * float64(runtime.NumCPU())

	sweep := saved(b, out)
	NewWithT(b).Expect(sweep.Findings).NotTo(BeEmpty(), "%s", output)
	used := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(sweep.Plans)), "plans")
	b.ReportMetric(float64(len(sweep.Plans))/time.Duration(sweep.Took).Minutes(), "plans/min")
	b.ReportMetric(100*used.Seconds()/available, "%cores")
}
