package explore_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/explore"
	"github.com/sparkgap/sparkgap/verify"
)

// expectTheWedge checks an exploration of a spark-submit's crashes, which has that many findings.
func expectTheWedge(t *testing.T, r *explore.Result, findings int) {
	t.Helper()
	g := NewWithT(t)
	g.Expect(r.Writes).To(Equal([]string{
		"create pods pi-*-driver", "apply services pi-*-driver-svc", "apply configmaps spark-drv-*-conf-map",
	}))
	g.Expect(r.Findings).To(HaveLen(findings))
	g.Expect(r.Findings[0]).To(And(
		HaveField("Title", HavePrefix("A driver never starts when the program dies ")),
		HaveField("Plans", ContainElements("crash-before-apply-services-pi-driver-svc", "crash-before-apply-configmaps-spark-drv-conf-map")),
		HaveField("Violations", ConsistOf(And(
			HaveField("Invariant", "no-pod-wedged"),
			HaveField("Message", HaveSuffix("-conf-map was never created")),
		))),
	))
	g.Expect(verdicts(r)).To(HaveKeyWithValue("crash-before-create-pods-pi-driver", verify.Pass))
}

func TestFakeSubmitFromTheCommandLineToItsReplay(t *testing.T) {
	t.Parallel()
	g, dir := NewWithT(t), t.TempDir()

	command := submit("explore", "--out", "out", "--faults", "crash,error-409,rerun", "--slo", "8s", "--", "{{sparkgap}}", "submit")
	code, output := sparkgap(t, dir, command...)
	g.Expect(code).To(Equal(exit.Unexpected), output)

	result := saved(t, filepath.Join(dir, "out"))
	expectTheWedge(t, result, 2)
	g.Expect(result.Findings[1]).To(And(
		HaveField("Title", "The job has two drivers at once when the program dies after the apply of configmaps "+
			"spark-drv-*-conf-map and is run again"),
		HaveField("Known", "resubmit-duplicate"),
	))
	g.Expect(verdicts(result)).To(HaveKeyWithValue("error-409-apply-services-pi-driver-svc", verify.Pass),
		"it deletes its pod, which is a clean failure")
	g.Expect(output).To(MatchRegexp(`create pods pi-\*-driver +pass +FINDING 1 +pass\n`))

	_, page := sparkgap(t, dir, "report", "out", "--format", "html")
	g.Expect(page).To(ContainSubstring(`<th scope="row">create pods pi-*-driver</th>`))
	g.Expect(page).To(ContainSubstring(`<th scope="col">crash-after</th>`))

	// The starter shares the replay's cluster.
	code, _ = sparkgap(t, dir, "new", "starter")
	g.Expect(code).To(Equal(exit.OK))

	_, replay, _ := strings.Cut(output, "Replay: sparkgap ")
	replay, _, _ = strings.Cut(replay, "\n")
	code, output = sparkgap(t, dir, append(strings.Fields(replay), "starter.yaml")...)
	g.Expect(code).To(Equal(exit.OK), output)
	g.Expect(output).To(ContainSubstring("2 as expected, 0 not"))
}

func TestACommandThatNeverReachesTheProxyIsRunOnce(t *testing.T) {
	t.Parallel()
	g, dir := NewWithT(t), t.TempDir()

	code, output := sparkgap(t, dir, "explore", "--out", "out", "--", "sh", "-c", "echo ran >>runs")
	g.Expect(code).To(Equal(exit.Inconclusive), output)
	g.Expect(output).To(ContainSubstring("never reached the proxy"))
	g.Expect(os.ReadFile(filepath.Join(dir, "runs"))).To(BeEquivalentTo("ran\n"))
	g.Expect(saved(t, filepath.Join(dir, "out")).Reason).To(ContainSubstring("never reached the proxy"))
}

func TestRefusals(t *testing.T) {
	for line, message := range map[string]string{
		"": "name a scenario",
		"-- touch ran --master k8s://https://127.0.0.1:1":         "write k8s://{{master}}",
		"-- touch ran --conf spark.master=K8S://127.0.0.1:1":      "write k8s://{{master}}",
		"-- touch ran --kubeconfig=mine":                          "write {{kubeconfig}}",
		"-- touch ran {{namespce}}":                               `did you mean "namespace"?`,
		"-- no-such-program":                                      "no shell reads them",
		"touch ran":                                               "put a command after --",
		"crash-after-pd":                                          `did you mean "crash-after-pod"?`,
		"crash-after-pod --faults crash-befor":                    `did you mean "crash-before"?`,
		"crash-after-pod --with reeper":                           `did you mean "reaper"?`,
		"crash-after-pod --ignore no-pod-wedge":                   `did you mean "no-pod-wedged"?`,
		"kubeflow --workload updat":                               `did you mean "update"?`,
		"kubeflow -- touch ran":                                   "leave the command out",
		"crash-after-pod --workload run":                          "chooses among a system's workloads",
		"--merge absent":                                          "name the shards' directories and a new one",
		"--merge absent --out all":                                "Name the --out directory of each shard",
		"crash-after-pod --shard 3/2":                             "such as 2/5",
		"crash-after-pod --budget 0s":                             "--budget must be above zero",
		"crash-after-pod --apply absent.yaml":                     "--apply absent.yaml",
		"crash-after-pod --out " + filepath.Join(os.DevNull, "x"): "--out",
	} {
		t.Run(line, func(t *testing.T) {
			g, dir := NewWithT(t), t.TempDir()
			code, output := sparkgap(t, dir, append([]string{"explore"}, strings.Fields(line)...)...)
			g.Expect(code).To(Equal(exit.Usage), output)
			g.Expect(output).To(ContainSubstring(message))
			g.Expect(os.ReadDir(dir)).To(BeEmpty())
		})
	}
}

func TestNewAndValidate(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	expect := func(code int, text string, args ...string) string {
		t.Helper()
		got, output := sparkgap(t, dir, args...)
		g.Expect(got).To(Equal(code), output)
		g.Expect(output).To(ContainSubstring(text))
		return output
	}
	write := func(name, text string) {
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)).To(Succeed())
	}

	starter := expect(exit.OK, "A scenario file runs programs", "new")
	expect(exit.OK, "sparkgap run my-race.yaml", "new", "my-race")
	g.Expect(os.ReadFile(filepath.Join(dir, "my-race.yaml"))).To(BeEquivalentTo(starter))

	expect(exit.Usage, "lower-case letters", "new", "My Race")
	write("mine.yaml", "mine")
	expect(exit.Usage, "exists", "new", "mine.yaml")
	g.Expect(os.ReadFile(filepath.Join(dir, "mine.yaml"))).To(BeEquivalentTo("mine"))

	write("windows.yaml", "\ufeff"+strings.ReplaceAll(starter, "\n", "\r\n"))
	expect(exit.OK, "my-race.yaml: valid\nwindows.yaml: valid\n", "validate", "my-race.yaml", "windows.yaml")

	write("bad.yaml", strings.NewReplacer("slo: 5s", "slo: 5", "- start:", "- sttart:").Replace(starter))
	g.Expect(expect(exit.Usage, "my-race.yaml: valid", "validate", "bad.yaml", "my-race.yaml", "absent.yaml")).To(And(
		ContainSubstring("bad.yaml:9: slo: a duration needs its unit: write 5s"),
		MatchRegexp(`bad.yaml:\d+: steps.3.sttart: .*did you mean "start"`),
		ContainSubstring("absent.yaml"),
	))
	expect(exit.Usage, "name a scenario file", "validate")
}
