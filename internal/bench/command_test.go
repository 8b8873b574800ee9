//go:build !unit

package bench

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func command(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), append([]string{"bench", "reaper"}, args...)...)

	var out, errs strings.Builder
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), out.String(), errs.String()
}

func TestASmallRun(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	code, stdout, stderr := command(t, "--pods=100", "--samples=20", "--rounds=2", "--out", dir)
	g.Expect(code).To(Equal(exit.OK), stderr)

	read := func(file string) []byte {
		data, err := os.ReadFile(filepath.Join(dir, file))
		g.Expect(err).NotTo(HaveOccurred())
		return data
	}

	var r Result
	g.Expect(json.Unmarshal(read("result.json"), &r)).To(Succeed())
	g.Expect(r.Complete).To(BeTrue())

	for n, samples := range map[name]int{guard: 20, floor: 20, sweeper: 5, descheduler: 0} {
		g.Expect(r.of(n).PastGrace.Samples).To(HaveLen(samples), n)
		g.Expect(r.of(n).Missed).To(BeZero(), n)
	}

	ours := r.of(guard)
	g.Expect(ours.Command).To(ContainSubstring(" guard --"))
	g.Expect(ours.Wrong).To(BeZero())
	g.Expect(ours.Protected).To(BeNumerically(">=", 100+runningEach))
	g.Expect(ours.Rounds).To(HaveLen(2))
	g.Expect([]int64{ours.PeakRSS.AmongFew, ours.PeakRSS.Streamed, ours.PeakRSS.Listed, ours.PeakRSS.Restarted}).To(
		HaveEach(BeNumerically(">", 0)))
	g.Expect(ours.PodLists.Listed).To(BeNumerically(">", ours.PodLists.Streamed))
	g.Expect(ours.Requests.Busy["delete pods"]).To(BeNumerically(">=", 5))
	g.Expect(r.of(floor).Requests.Busy).To(Equal(Tally{"get pods": 5, "delete pods": 5}))

	g.Expect(ours.Storm).To(And(HaveField("Wedges", 20), HaveField("Missed", 0), HaveField("Wrong", BeZero())))

	for _, target := range r.Targets {
		needsDescheduler := strings.HasPrefix(target.ID, "p99") || strings.HasPrefix(target.ID, "rss-")
		g.Expect(target.Verdict == NotMeasured).To(Equal(needsDescheduler), target.ID)
	}

	g.Expect(stdout).To(And(
		Equal(string(read("report.md"))), ContainSubstring("sweeper (model)"), ContainSubstring("which this run is not")))
	g.Expect(string(read("benchstat.txt"))).To(MatchRegexp(`(?m)^BenchmarkReaper/contender=guard/\S+ 10( \d+ \S+){5}$`))

	var plot struct {
		Lines []struct{} `xml:"polyline"`
	}
	g.Expect(xml.Unmarshal(read("latency.svg"), &plot)).To(Succeed())
	g.Expect(plot.Lines).To(HaveLen(3))
}

func TestBadUsage(t *testing.T) {
	used := t.TempDir()
	NewWithT(t).Expect(os.WriteFile(filepath.Join(used, "report.md"), []byte("mine"), 0o600)).To(Succeed())

	for want, args := range map[string][]string{
		"--pods is 3":                           {"--pods=3"},
		"--storm is 0":                          {"--storm=0"},
		"--rate is 0":                           {"--rate=0"},
		"--rounds is 9":                         {"--samples=2", "--rounds=9"},
		"--guard-bin must name a program":       {"--guard-bin="},
		"--descheduler-bin must name a program": {"--descheduler-bin", used},
		"report.md exists":                      {"--out", used},
	} {
		code, _, stderr := command(t, args...)
		NewWithT(t).Expect(stderr).To(ContainSubstring(want))
		NewWithT(t).Expect(code).To(Equal(exit.Usage))
	}
}
