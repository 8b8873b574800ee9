//go:build bench

package explore_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/explore"
)

// BenchmarkSweepApacheOperator: the target is at most 5 s/plan. It runs the build in $APACHE_JAR and $APACHE_CRDS, or
// else the release 1.0.0.
func BenchmarkSweepApacheOperator(b *testing.B) {
	g, dir := NewWithT(b), b.TempDir()

	operator := []string{"--apache", "1.0.0"}
	if jar := os.Getenv("APACHE_JAR"); jar != "" {
		operator = []string{"--apache-jar", jar, "--apache-crds", os.Getenv("APACHE_CRDS")}
	}

	// The first run lists the operator's classes, from which the sweep builds its class-data archive before it starts.
	code, output := sparkgap(b, dir, slices.Concat([]string{"run", "apache-crash-after-pod"}, operator)...)
	g.Expect(code).To(BeZero(), output)

	command := []string{"explore", "apache-crash-after-pod", "--faults", "crash,error,lost-reply,frozen-watch", "--out", "sweep"}
	_, output = sparkgap(b, dir, slices.Concat(command, operator)...)
	b.Log(output)

	data, err := os.ReadFile(filepath.Join(dir, "sweep", explore.ResultFile))
	g.Expect(err).NotTo(HaveOccurred())
	var sweep explore.Result
	g.Expect(json.Unmarshal(data, &sweep)).To(Succeed())
	g.Expect(sweep.Plans).NotTo(BeEmpty())

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(sweep.Plans)), "plans")
	b.ReportMetric(time.Duration(sweep.Took).Seconds()/float64(len(sweep.Plans)), "s/plan")
}
