package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
)

// savedRuns moves to a directory that holds copies of the stored run: good ones, and ones damaged as their names say.
func savedRuns(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	for _, name := range []string{"out/a", "out/b", "lost/a", "lost/b", "swapped", "interrupted", "newer", "newer-history", "truncated", "cut-history", "partial", "forged", "scripted", "real-spark", "found/replays/p"} {
		g.Expect(os.CopyFS(filepath.Join(dir, name), os.DirFS("../report/bundle/testdata/v1/crash-after-pod"))).To(Succeed())
	}
	t.Chdir(dir)
	edit := func(file string, change func(string) string) {
		data, _ := os.ReadFile(file)
		g.Expect(os.WriteFile(file, []byte(change(string(data))), 0o644)).To(Succeed())
	}
	half := func(s string) string { return s[:len(s)/2] }
	edit("newer/result.json", strings.NewReplacer(`"formatVersion": 1`, `"formatVersion": 2`).Replace)
	edit("newer-history/fault/1/history.jsonl", strings.NewReplacer(`"formatVersion":1`, `"formatVersion":2`).Replace)
	edit("truncated/result.json", half)
	edit("cut-history/fault/1/history.jsonl", half)
	edit("forged/result.json", strings.NewReplacer(`"violation"`, `"pass"`).Replace)
	edit("swapped/fault/1/history.jsonl", strings.NewReplacer(`"arm":"fault"`, `"arm":"remedy"`).Replace)
	edit("interrupted/result.json", strings.NewReplacer(`"command"`, `"repeat": 20, "command"`).Replace)
	g.Expect(os.Remove("lost/b/result.json")).To(Succeed())
	g.Expect(os.RemoveAll("partial/fault")).To(Succeed())
	edit("scripted/scenario.yaml", strings.NewReplacer("\nactors:\n", "\nactors:\n  owner: {command: [python3, owner.py]}\n").Replace)
	edit("real-spark/result.json", strings.NewReplacer(`"standIn": true`, `"version": "3.5.3"`).Replace)
	edit("found/explore.json", func(string) string {
		return `{"formatVersion": 1, "findings": [{"plans": ["p"]}, {"run": "replays/p"}, {"run": "../out/a"}]}`
	})
	g.Expect(os.Mkdir("explored", 0o755)).To(Succeed())
	edit("explored/explore.json", func(string) string {
		return `{"formatVersion": 1, "plans": [{"name": "p", "write": "create pods", "fault": "kill-after", "verdict": "pass"}]}`
	})
}

func TestVerifyAndReportOnSavedRuns(t *testing.T) {
	savedRuns(t)
	for _, c := range []struct {
		args           string
		code           int
		stdout, stderr string
	}{
		{args: "verify out/a", stdout: "crash-after-pod: bug reproduced (SLO 5s)"},
		{args: "verify out", stdout: "remedy pass 0/1)\ncrash-after-pod: bug reproduced (control"},
		{args: "verify out/a --slo 100ms", code: exit.Unexpected, stdout: "expected no violation, got no-pod-wedged"},
		{args: "verify out/a --slo 1h", code: exit.Inconclusive, stdout: "too short for an SLO of 1h"},
		{args: "verify cut-history", code: exit.Inconclusive, stdout: "inconclusive"},
		{args: "verify out/a --slo 0s", code: exit.Usage, stderr: "more than zero"},
		{args: "verify out/a -o jsn", code: exit.Usage, stderr: `did you mean "json"`},
		{args: "verify", code: exit.Usage, stderr: "name one run directory"},
		{args: "verify absent", code: exit.Usage, stderr: "not a run directory"},
		{args: "verify out/a/result.json", code: exit.Usage, stderr: "is a file and not a bundle"},
		{args: "verify newer", code: exit.Usage, stderr: "upgrade sparkgap"},
		{args: "verify newer-history", code: exit.Usage, stderr: "upgrade sparkgap"},
		{args: "verify truncated", code: exit.Usage, stderr: "truncated or damaged"},
		{args: "verify partial", code: exit.Usage, stderr: "must be copied whole"},
		{args: "verify lost", code: exit.Inconclusive, stdout: "result.json is missing"},
		{args: "verify swapped", code: exit.Inconclusive, stdout: "is of another arm"},
		{args: "verify interrupted", code: exit.Inconclusive, stdout: "interrupted after 1 of 20 runs"},

		{args: "report lost --format junit", code: exit.Inconclusive, stdout: `tests="6" failures="0" errors="3"`, stderr: "is missing"},
		{args: "report interrupted --format junit", stdout: `tests="3" failures="0" errors="3"`},
		{args: "report forged", stdout: "violation  1/1"},
		{args: "report out/a --format kyuubi", stdout: "### Describe the bug"},
		{args: "report out --format junit", stdout: `tests="6"`},
		{args: "report explored --format html", stdout: "kill-after"},
		{args: "report explored", code: exit.Usage, stderr: "--format html"},
		{args: "report explored --finding 1", code: exit.Usage, stderr: "has no findings"},
		{args: "report found", code: exit.Usage, stderr: "--finding 1"},
		{args: "report found --finding 1 --format kubeflow", stdout: "### What happened?"},
		{args: "report found --finding 2 --format html", stdout: "FailedMount"},
		{args: "report found --finding 2 --bundle found.tar.gz", stderr: "Wrote found.tar.gz"},
		{args: "report found --finding 3", code: exit.Usage, stderr: "no run inside its directory"},
		{args: "report found --finding 4", code: exit.Usage, stderr: "from 1 to 3"},
		{args: "report out/a --finding 1", code: exit.Usage, stderr: "has no explore.json"},
		{args: "report scripted --bundle scripted.tar.gz", stderr: "lacks what a replay may need:\n  the file owner.py\n"},
		{args: "report real-spark --bundle real.tar.gz", stderr: "Wrote real.tar.gz"},
		{args: "run real.tar.gz", code: exit.Usage, stderr: "spark-submit was the release 3.5.3, and would be a model"},
		{args: "report out --format html", code: exit.Usage, stderr: "name one, such as out/a"},
		{args: "report out/a --format kyubi", code: exit.Usage, stderr: `did you mean "kyuubi"`},
		{args: "report out/a --bundle out/a/scenario.yaml", code: exit.Usage, stderr: "is not a bundle"},
		{args: "report out/a --bundle absent/a.tar.gz", code: exit.Usage, stderr: "cannot write absent/a.tar.gz"},
		{args: "report out/a --bundle a.tar.gz", stderr: "Wrote a.tar.gz"},
		{args: "verify a.tar.gz --slo 100ms", code: exit.Unexpected, stdout: "NOT as expected"},
		{args: "report a.tar.gz --format jira", stdout: "{noformat}"},
	} {
		g := NewWithT(t)
		code, stdout, stderr := execute(c.args)
		g.Expect(code).To(Equal(c.code), "%s: %s", c.args, stderr)
		g.Expect(stdout).To(ContainSubstring(c.stdout), c.args)
		g.Expect(stderr).To(ContainSubstring(c.stderr), c.args)
		g.Expect(stdout == "").To(Equal(c.stdout == ""), c.args)
	}
}

func TestVerifyPrintsJSONAndChangesNoFile(t *testing.T) {
	savedRuns(t)
	g := NewWithT(t)
	before, err := os.ReadFile("out/a/result.json")
	g.Expect(err).NotTo(HaveOccurred())
	_, stdout, _ := execute("verify out/a --slo 100ms -o json")
	var result rundir.Result
	g.Expect(json.Unmarshal([]byte(stdout), &result)).To(Succeed())
	g.Expect([]any{result.OK, result.SLO.String(), result.Arms[2].Hits}).To(Equal([]any{false, "100ms", 1}))
	g.Expect(os.ReadFile("out/a/result.json")).To(Equal(before))
}
