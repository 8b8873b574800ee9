//go:build bench

package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/systems/sparkjob"
	"github.com/sparkgap/sparkgap/internal/systems/sparksubmit"
	"github.com/sparkgap/sparkgap/internal/testenv"
	"github.com/sparkgap/sparkgap/verify/history"
)

const jobRounds = 3

// oneExecutor is the built-in job with as many executors as local-cluster[1,1,1024] has.
const oneExecutor = `{formatVersion: 1, name: one-executor, slo: 1m,
actors: {driver: {builtin: driver}, submitter: {builtin: job}},
steps: [{start: driver}, {start: submitter}, {await: {exited: driver}}],
arms: {control: {use: [driver, submitter], end: {kind: Pod, cel: self.status.phase == 'Succeeded'}}}}`

// BenchmarkRealJob compares the built-in job on the local cluster with the same job under Spark's own test cluster.
func BenchmarkRealJob(b *testing.B) {
	g := NewWithT(b)
	cache, err := fetch.Open(nil)
	g.Expect(err).NotTo(HaveOccurred())
	home, err := cache.Spark(b.Context(), sparksubmit.DefaultRelease)
	g.Expect(err).NotTo(HaveOccurred())

	var inPods, standalone []float64
	for range jobRounds {
		inPods, standalone = append(inPods, secondsInPods(b)), append(standalone, secondsStandalone(b, home))
	}

	b.ReportMetric(median(inPods), "pods-s")
	b.ReportMetric(median(standalone), "local-cluster-s")
	judge(b, median(inPods)/median(standalone), "pods/local-cluster", 2)
	judge(b, peakOfJob(b)/1e9, "job-GB", 1.5)
}

// secondsInPods is the time from spark-submit's start to the driver's exit.
func secondsInPods(b *testing.B) float64 {
	g, dir := NewWithT(b), b.TempDir()
	file, out := filepath.Join(dir, "scenario.yaml"), filepath.Join(dir, "out")
	g.Expect(os.WriteFile(file, []byte(oneExecutor), 0o600)).To(Succeed())
	run(b, file, "--out", out)

	saved, err := rundir.Open(filepath.Join(out, "one-executor"))
	g.Expect(err).NotTo(HaveOccurred())
	h, err := saved.History("control", 1)
	g.Expect(err).NotTo(HaveOccurred())

	var began, ended time.Duration
	for _, e := range h.Entries {
		switch p := e.Process; {
		case p == nil:
		case p.Actor == "submitter" && p.State == history.Started:
			began = e.At
		case p.Actor == "driver" && p.State == history.Exited:
			ended = e.At
		}
	}
	return (ended - began).Seconds()
}

func secondsStandalone(b *testing.B, fetched string) float64 {
	// The worker writes into Spark's home.
	g, home := NewWithT(b), b.TempDir()
	for _, part := range []string{"bin", "jars"} {
		g.Expect(os.Symlink(filepath.Join(fetched, part), filepath.Join(home, part))).To(Succeed())
	}
	g.Expect(os.WriteFile(filepath.Join(home, "ShuffleJob.java"), []byte(sparkjob.Source), 0o600)).To(Succeed())

	cmd := exec.CommandContext(b.Context(), filepath.Join(home, "bin", "spark-submit"),
		"--master", "local-cluster[1,1,1024]", "--conf", "spark.ui.enabled=false",
		"--driver-memory", "512m", "--executor-memory", "512m",
		"--conf", "spark.driver.defaultJavaOptions="+sparkjob.QuickJVM,
		"--conf", "spark.executor.defaultJavaOptions="+sparkjob.QuickJVM,
		"--class", "org.codehaus.janino.SimpleCompiler", "spark-internal", "ShuffleJob.java", "ShuffleJob")
	cmd.Dir = home
	cmd.Env = append(os.Environ(), "SPARK_HOME="+home, "SPARK_SCALA_VERSION=2.12",
		"SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost")

	began := time.Now()
	output, err := cmd.CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), string(output))
	g.Expect(string(output)).To(ContainSubstring("The answer is 500500"))
	return time.Since(began).Seconds()
}

// peakOfJob is the most memory that the containers of a driver and two executors have together.
func peakOfJob(b *testing.B) (peak float64) {
	cmd := exec.Command(testenv.Binary(b), "run", "real-job", "--arm", "control", "--out", b.TempDir())
	NewWithT(b).Expect(cmd.Start()).To(Succeed())
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()

	for sample := time.Tick(200 * time.Millisecond); ; {
		select {
		case <-sample:
			peak = max(peak, containersRSS(cmd.Process.Pid))
		case err := <-done:
			NewWithT(b).Expect(err).NotTo(HaveOccurred())
			NewWithT(b).Expect(peak).To(BeNumerically(">", 0))
			return peak
		}
	}
}

func containersRSS(harness int) (total float64) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", harness))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if commandLine, _ := os.ReadFile("/proc/" + child + "/cmdline"); strings.Contains(string(commandLine), "container.sh") {
				total += treeRSS(child)
			}
		}
	}
	return total
}
