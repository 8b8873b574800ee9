//go:build bench

package explore_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/explore"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/testenv"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Each benchmark is one whole experiment: run them with -benchtime 1x. No figure includes the cluster's start.

var windowRuns = flag.Int("window-runs", 20, "the submissions that BenchmarkWindow measures for each Spark")

func perPlan(x exploration) float64 { return time.Duration(x.Took).Seconds() / float64(len(x.Plans)) }

// BenchmarkSweepFakeSubmit: the target is at most 1 s/plan.
func BenchmarkSweepFakeSubmit(b *testing.B) {
	x := explored(b, explore.Input{Command: submit("{{sparkgap}}", "submit")}, explore.Options{})
	NewWithT(b).Expect(x.Findings).NotTo(BeEmpty())
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(x.Plans)), "plans")
	b.ReportMetric(perPlan(x), "s/plan")
}

// BenchmarkSweepScales: the target is at most 10 times the time for 10 times the plans.
func BenchmarkSweepScales(b *testing.B) {
	sweep := func(objects int) exploration {
		var manifests strings.Builder
		for i := range objects {
			fmt.Fprintf(&manifests, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}}\n", i)
		}

		file := filepath.Join(b.TempDir(), "app.yaml")
		NewWithT(b).Expect(os.WriteFile(file, []byte(manifests.String()), 0o644)).To(Succeed())
		return explored(b, explore.Input{Command: []string{"kubectl", "apply", "--validate=false", "-f", file}}, explore.Options{})
	}

	few, many := sweep(2), sweep(20)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(many.Plans))/float64(len(few.Plans)), "times-the-plans")
	b.ReportMetric(float64(many.Took)/float64(few.Took), "times-the-time")
}

// BenchmarkSweepRealSpark: the target is at most 1.5 submits/plan. A clean submit is one that runs alone and does
// not wait for its driver.
func BenchmarkSweepRealSpark(b *testing.B) {
	eachSpark(b, func(b *testing.B, program string) {
		took, _ := submissions(b, program, 3)
		x := explored(b, explore.Input{Command: submit(program)}, explore.Options{})
		NewWithT(b).Expect(x.Findings).NotTo(BeEmpty())
		b.ReportMetric(median(took).Seconds(), "s/submit")
		b.ReportMetric(perPlan(x), "s/plan")
		b.ReportMetric(perPlan(x)/median(took).Seconds(), "submits/plan")
	})
}

// BenchmarkWindow measures the time from the API server's acceptance of the driver pod to that of its ConfigMap.
func BenchmarkWindow(b *testing.B) {
	eachSpark(b, func(b *testing.B, program string) {
		_, windows := submissions(b, program, *windowRuns)
		b.ReportMetric(float64(median(windows).Milliseconds()), "median-ms")
		b.ReportMetric(float64(slices.Min(windows).Milliseconds()), "min-ms")
		b.ReportMetric(float64(slices.Max(windows).Milliseconds()), "max-ms")
	})
}

func eachSpark(b *testing.B, measure func(b *testing.B, program string)) {
	for _, version := range []string{"3.5.3", "4.1.2"} {
		b.Run(version, func(b *testing.B) {
			home := testenv.Spark(b, version)
			b.Setenv("SPARK_HOME", home)
			b.ReportMetric(0, "ns/op")
			measure(b, filepath.Join(home, "bin", "spark-submit"))
		})
	}
}

// submissions submits n times, one at a time, and returns each process's life and each window.
func submissions(b *testing.B, program string, n int) (took, windows []time.Duration) {
	g := NewWithT(b)
	command := submit(program, "--conf", "spark.kubernetes.submission.waitAppCompletion=false")
	s := &scenario.Scenario{
		Name: "window", SLO: scenario.Duration(time.Minute),
		Actors: map[string]scenario.Actor{"submit": {Command: command}},
		Steps:  []scenario.Step{{Start: "submit"}, {Await: &scenario.Condition{Exited: "submit"}}},
		Arms:   map[string]scenario.Arm{scenario.ControlArm: {Use: []string{"submit"}}},
	}

	for range n {
		done := run(b, runnerFor(b), s)[0]
		g.Expect(done.Result.OK).To(BeTrue(), "%+v", done.Result.Arms)
		h, err := done.History(scenario.ControlArm, 1)
		g.Expect(err).NotTo(HaveOccurred())

		at := map[string]time.Duration{}
		for _, e := range h.Entries {
			if e.Process != nil {
				at[string(e.Process.State)] = e.At
			} else if e.Request != nil && e.Request.Applied() {
				at[e.Request.Resource] = e.At
			}
		}

		g.Expect(at).To(And(HaveKey("pods"), HaveKey("configmaps")))
		took = append(took, at[string(history.Exited)]-at[string(history.Started)])
		windows = append(windows, at["configmaps"]-at["pods"])
	}
	return took, windows
}

func median(values []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
