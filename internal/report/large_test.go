//go:build !unit

// These tests take inputs that are too large for the race detector.

package report_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/report"
)

func TestALongLogIsCutAfterItIsRedacted(t *testing.T) {
	run := copyRun(t)
	key := "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("leak60\n", 2000) + "-----END PRIVATE KEY-----\n"
	writeFile(t, run, "submitter.log", strings.Repeat("early\n", 50_000)+key+strings.Repeat("late\n", 12_000))
	page := outputs(t, run)["html"]
	NewWithT(t).Expect(leak.FindString(page)).To(BeEmpty())
	NewWithT(t).Expect(strings.Contains(page, "earlier lines are left out")).To(BeTrue())
}

func TestTheArmsOfARunShareALimit(t *testing.T) {
	g, run := NewWithT(t), copyRun(t)
	for _, arm := range []string{"control", "fault"} {
		lines := `{"formatVersion": 1}` + strings.Repeat("\n"+`{"step":{}}`, 250_001)
		g.Expect(os.WriteFile(filepath.Join(run.TrialDir(arm, 1), rundir.HistoryFile), []byte(lines), 0o644)).To(Succeed())
	}

	g.Expect(report.Write(io.Discard, "text", run)).To(MatchError(ContainSubstring("limit of 500000 entries")))
}

func TestPostsKeepWithinTheTrackersLimits(t *testing.T) {
	g, run := NewWithT(t), copyRun(t)
	for i := range 40 {
		writeFile(t, run, fmt.Sprint("actor", i, ".log"), strings.Repeat("ünï ", 3000)+"\nthe last line")
	}
	addEntries(t, run, warning(strings.Repeat("long ", 30_000)))

	all := outputs(t, run)

	for _, format := range posts[:4] {
		g.Expect(len(all[format])).To(BeNumerically("<=", 65536), format)
		g.Expect(strings.Count(all[format], "the last line")).To(Equal(40), format)
		g.Expect(strings.Count(all[format], "<details>")).To(Equal(strings.Count(all[format], "</details>")), format)
	}
	g.Expect(len(all["jira"])).To(BeNumerically("<=", 32767))
}
