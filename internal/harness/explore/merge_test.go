package explore

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/verify"
)

func writeInto(g *WithT, dir, path, text string) {
	g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(dir, path), []byte(text), 0o644)).To(Succeed())
}

// shardWith saves one of two shards, with a plan for each cause. A plan with the cause "" has passed.
func shardWith(t *testing.T, index int, causes ...string) string {
	g, dir := NewWithT(t), t.TempDir()
	r, err := Create(dir, "shop")
	g.Expect(err).NotTo(HaveOccurred())
	r.Reason, r.Shard, r.Total = "", fmt.Sprint(index, "/2"), 4

	for i, cause := range causes {
		name := fmt.Sprint("plan-", index, "-", i)
		if cause == "" {
			r.add(Plan{Name: name, Verdict: verify.Pass}, nil)
			continue
		}

		f := Finding{Cause: cause, Scenario: "findings/" + name + ".yaml", Run: "replays/" + name, Plans: []string{name}}
		writeInto(g, dir, f.Scenario, "the replay of "+name)
		writeInto(g, dir, f.Run+"/result.json", "{}")
		r.add(Plan{Name: name, Verdict: verify.Violated}, &f)
	}

	g.Expect(r.Save(dir)).To(Succeed())
	return dir
}

func TestShardsMergeWithOneFindingForEachCause(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	r, err := Merge(out, []string{shardWith(t, 1, "", "wedged"), shardWith(t, 2, "stuck", "wedged")})
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(r.Reason).To(BeEmpty())
	g.Expect(r.Plans).To(HaveExactElements(HaveField("Finding", 0), HaveField("Finding", 1), HaveField("Finding", 2), HaveField("Finding", 1)))
	g.Expect(r.Findings).To(HaveExactElements(
		HaveField("Plans", HaveExactElements("plan-1-1", "plan-2-1")),
		HaveField("Plans", HaveExactElements("plan-2-0")),
	))

	for _, f := range r.Findings {
		g.Expect(os.ReadFile(filepath.Join(out, f.Scenario))).To(BeEquivalentTo("the replay of " + f.Plans[0]))
		g.Expect(filepath.Join(out, f.Run, "result.json")).To(BeARegularFile())
	}
}

func TestAMergeThatLacksAShardIsInconclusive(t *testing.T) {
	g, first := NewWithT(t), shardWith(t, 1, "", "")
	r, err := Merge(t.TempDir(), []string{first, first})
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(r.Plans).To(HaveLen(2))
	g.Expect(r.Reason).To(Equal("only 1 of the 2 shards were merged"))
	g.Expect(r.ExitCode()).To(Equal(exit.Inconclusive))
}

func TestAFindingWithoutTitleCauseOrRunIsMerged(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	writeInto(g, dir, ResultFile, `{"formatVersion": 1, "scenario": "shop", "total": 1,
		"plans": [{"name": "crash", "fault": "crash-after", "verdict": "violation", "finding": 1, "run": "runs/crash"}],
		"findings": [{"scenario": "findings/crash.yaml", "plans": ["crash"]}]}`)

	r, err := Merge(t.TempDir(), []string{dir})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(r.Findings).To(HaveExactElements(And(HaveField("Title", "crash"), HaveField("Run", "replays/crash"))))
}

func TestAMergeRefusesWhatIsNoShardOfTheSearch(t *testing.T) {
	for text, message := range map[string]string{
		`{"formatVersion": 1, "scenario": "other"}`:               "merge only the shards of one search",
		`{"formatVersion": 9}`:                                    "upgrade sparkgap",
		`{"formatVersion": 1, "plans": [`:                         "truncated or damaged",
		`{"formatVersion": 1, "plans": [{"finding": 1}]}`:         "is damaged",
		`{"formatVersion": 1, "plans": [{"run": "../outside/"}]}`: "is damaged",
	} {
		g, dir, out := NewWithT(t), t.TempDir(), t.TempDir()
		writeInto(g, dir, ResultFile, text)

		g.Expect(Merge(out, []string{shardWith(t, 1), dir})).Error().To(MatchError(ContainSubstring(message)), text)
		g.Expect(os.ReadDir(out)).To(BeEmpty())
	}

	shard := shardWith(t, 1)
	NewWithT(t).Expect(Merge(shard, []string{shard})).Error().To(MatchError(ContainSubstring("is one of the parts")))
}
