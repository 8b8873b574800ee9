//go:build bench

package explore_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
)

// BenchmarkKyuubiControlArm: the target is at most 20 s/arm. It runs the build in $KYUUBI_HOME, or else the release
// 1.10.3.
func BenchmarkKyuubiControlArm(b *testing.B) {
	g := NewWithT(b)
	dir := b.TempDir()

	server := []string{"--kyuubi", "1.10.3"}
	if home := os.Getenv("KYUUBI_HOME"); home != "" {
		server = []string{"--kyuubi-home", home}
	}

	// The first run lists the server's classes, from which the next builds its class-data archive before it starts.
	code, output := sparkgap(b, dir, slices.Concat([]string{"run", "kyuubi-lost-reply", "--arm", "fault"}, server)...)
	g.Expect(code).To(BeZero(), output)

	control := []string{"run", "kyuubi-crash", "--arm", "control", "--out", "control"}
	code, output = sparkgap(b, dir, slices.Concat(control, server)...)
	g.Expect(code).To(BeZero(), output)

	runs, err := rundir.OpenAll(filepath.Join(dir, "control"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(runs).To(HaveLen(1))

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(time.Duration(runs[0].Result.Took).Seconds(), "s/arm")
}
