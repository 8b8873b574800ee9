//go:build bench

// Package bench_test measures the harness. Every figure is a ratio within one run, or an amount of memory.
package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/clusters/kind"
	"github.com/sparkgap/sparkgap/clusters/local"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

const rounds = 5

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard()) // Chaos Mesh's validation logs through controller-runtime.
	testenv.Main(m)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// judge reports a figure beside its target. A miss is reported, and is not a failure: speed depends on the machine.
func judge(b *testing.B, value float64, unit string, target float64) {
	verdict := "met"
	if value > target {
		verdict = "MISSED"
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, unit)
	b.Logf("%s: %.3g, target at most %g: %s", unit, value, target, verdict)
}

func secondsToReady[C clusters.Cluster](b *testing.B, start func() (C, error)) float64 {
	began := time.Now()
	cluster, err := start()
	took := time.Since(began)
	g := NewWithT(b)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(cluster.Close()).To(Succeed())
	return took.Seconds()
}

func localStart(b *testing.B, nodes int) float64 {
	return secondsToReady(b, func() (*local.Cluster, error) { return local.Start(b.Context(), local.Options{Nodes: nodes}) })
}

// treeRSS sums the resident memory of a process and its descendants, in bytes. Shared pages count once for each.
func treeRSS(pid string) (total float64) {
	var size, resident float64
	statm, _ := os.ReadFile("/proc/" + pid + "/statm")
	_, _ = fmt.Sscan(string(statm), &size, &resident)
	parents, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, file := range parents {
		children, _ := os.ReadFile(file)
		for child := range strings.FieldsSeq(string(children)) {
			total += treeRSS(child)
		}
	}
	return total + resident*float64(os.Getpagesize())
}

// run times the whole command, and samples its memory.
func run(b *testing.B, args ...string) (seconds, peakRSS float64) {
	var output strings.Builder
	cmd := exec.Command(testenv.Binary(b), append([]string{"run"}, args...)...)
	cmd.Stdout, cmd.Stderr = &output, &output
	began := time.Now()
	NewWithT(b).Expect(cmd.Start()).To(Succeed())
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for sample := time.Tick(200 * time.Millisecond); ; {
		select {
		case <-sample:
			peakRSS = max(peakRSS, treeRSS(fmt.Sprint(cmd.Process.Pid)))
		case err := <-done:
			NewWithT(b).Expect(err).NotTo(HaveOccurred(), output.String())
			return time.Since(began).Seconds(), peakRSS
		}
	}
}

func BenchmarkScenario(b *testing.B) {
	localStart(b, 1) // This warms the caches.
	var starts, wholes, peaks []float64
	for range rounds {
		whole, peak := run(b, "crash-after-pod", "--out", b.TempDir())
		starts, wholes, peaks = append(starts, localStart(b, 1)), append(wholes, whole), append(peaks, peak)
	}
	b.ReportMetric(median(starts), "start-s")
	b.ReportMetric(median(wholes), "scenario-s")
	judge(b, median(wholes)/median(starts), "scenario/start", 2.5)
	judge(b, slices.Max(peaks)/1e9, "peak-GB", 1.2)
}

func BenchmarkCatalog(b *testing.B) {
	g, out := NewWithT(b), b.TempDir()
	whole, _ := run(b, "--all", "--out", out)
	runs, err := rundir.OpenAll(out)
	g.Expect(err).NotTo(HaveOccurred())
	var slowest time.Duration
	for _, saved := range runs {
		for _, arm := range saved.Result.Arms {
			if arm.Runs > 0 {
				h, err := saved.History(arm.Name, 1)
				g.Expect(err).NotTo(HaveOccurred())
				slowest = max(slowest, h.Length())
			}
		}
	}
	b.ReportMetric(whole, "all-s")
	b.ReportMetric(slowest.Seconds(), "slowest-s")
	judge(b, whole/slowest.Seconds(), "all/slowest", 1.5)
}

// BenchmarkStart compares clusters of two nodes, each until it could run a scenario.
func BenchmarkStart(b *testing.B) {
	localStart(b, 2)
	var locals []float64
	for range rounds {
		locals = append(locals, localStart(b, 2))
	}
	onKind := secondsToReady(b, func() (*kind.Cluster, error) {
		return kind.Start(b.Context(), kind.Options{Image: testenv.KindImage(b), Workers: 1})
	})
	b.ReportMetric(median(locals), "local-s")
	b.ReportMetric(onKind, "kind-s")
	judge(b, median(locals)/onKind, "local/kind", 0.15)
}
