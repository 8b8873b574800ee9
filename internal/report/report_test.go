//go:build !unit

package report_test

import (
	"encoding/xml"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/report"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

var posts = []string{"markdown", "kyuubi", "kubeflow", "apache", "jira"}

func TestTextTellsTheStory(t *testing.T) {
	g, all := NewWithT(t), outputs(t, copyRun(t))
	g.Expect(all["text"]).To(MatchRegexp(`(?s)^crash-after-pod: bug reproduced.*control +pass +0/1.*fault +violation +1/1 +bug reproduced.*cleared \d+ ms` +
		`.*Timeline of fault.*create pods.*FAULT +submitter killed before.*FailedMount.*VIOLATED +no-pod-wedged` +
		`.*Timeline of remedy.*reaper +delete pods.*\nStand-ins: spark-submit; container runtime\.\n$`))
	g.Expect(all["brief"]).To(Equal("crash-after-pod: bug reproduced (control pass 0/1, fault violation 1/1, remedy pass 0/1)\n"))
	g.Expect(all["annotations"]).To(BeEmpty())
}

func TestEveryPostHasTheFactsAboveItsFolds(t *testing.T) {
	run := copyRun(t)

	all := outputs(t, run)

	for _, format := range posts {
		g := NewWithT(t)
		shown := regexp.MustCompile(`(?s)<details>.*?</details>|h5\. .*|<!--.*?-->|\n {4}[^\n]*`).ReplaceAllString(all[format], "")
		for _, fact := range []string{
			"spark-submit dies", "sparkgap run crash-after-pod", run.Result.Environment.Kubernetes, "lasted 5s", "go install ", "killed before",
			"FailedMount", "| 0/1 |", "| 1/1 |", "Real:", "Stand-ins:", "fakesubmit", "container runtime",
		} {
			g.Expect(shown).To(ContainSubstring(fact), format)
		}
		g.Expect(len(regexp.MustCompile(`(?m)^.+$`).FindAllString(shown, -1))).To(BeNumerically("<=", 50), format)
		g.Expect(all[format]).To(ContainSubstring("formatVersion: 1"), format)
		g.Expect(strings.ToLower(all[format])).NotTo(ContainSubstring("[x]"), format)
	}
}

func TestPostsFollowTheUpstreamTemplates(t *testing.T) {
	g, all := NewWithT(t), outputs(t, copyRun(t))
	for format, want := range map[string]string{
		"kyuubi": "Code of Conduct; Search before asking; Describe the bug; Affects Version(s); Kyuubi Server Log Output; Kyuubi Engine Log Output; " +
			"Kyuubi Server Configurations; Kyuubi Engine Configurations; Additional context; Are you willing to submit PR?",
		"kubeflow": "What happened?; Reproduction Code; Expected behavior; Actual behavior; Environment & Versions; Additional context",
		"apache":   "Problem; Reproduction scenario; Root cause; Expected behavior; Proposed fix; Impact",
	} {
		var headings []string
		for _, match := range regexp.MustCompile(`(?m)^### (.*)`).FindAllStringSubmatch(all[format], -1) {
			headings = append(headings, match[1])
		}
		g.Expect(strings.Join(headings, "; ")).To(Equal(want))
	}

	g.Expect(all["kyuubi"]).To(And(HavePrefix("<!-- Title: [Bug] "), ContainSubstring("### Affects Version(s)\n\nnot part of this run\n\n#")))
	g.Expect(strings.Count(all["kyuubi"], "- [ ] ")).To(Equal(3))
	g.Expect(all["apache"]).To(And(ContainSubstring("gone within 5s"), ContainSubstring("With sparkgap's own workaround")))
}

func TestTheKyuubiPostIsShort(t *testing.T) {
	g, run := NewWithT(t), copyRun(t)
	editScenario(t, run, "\nactors:\n", "\nnotes: An aside.\nactors:\n")
	shown, folded, _ := strings.Cut(outputs(t, run)["kyuubi"], "<summary>Details of the run")
	shown = regexp.MustCompile(`(?s)<details>.*?</details>`).ReplaceAllString(shown, "")

	g.Expect(strings.Count(shown, "killed before")).To(Equal(1))
	g.Expect(shown).To(And(ContainSubstring("create pods pi-d763…-driver"), Not(MatchRegexp(`[0-9a-f]{16}|An aside`))))
	g.Expect(folded).To(And(ContainSubstring("An aside."), ContainSubstring("name: pi-d76315a2aba5ed91-driver")))
}

func TestARemedyIsNotCreditedWithWhatHappensWithoutIt(t *testing.T) {
	run := copyRun(t)
	run.Result.Arms[1].Notes = []string{"driver pi-d76315a2aba5ed91-driver was cleared 40 ms after its creation"}
	run.Result.Arms[2].Notes = append(run.Result.Arms[2].Notes, "the job became ERROR")
	NewWithT(t).Expect(outputs(t, run)["markdown"]).To(ContainSubstring("| 0/1 | pass; the job became ERROR |"))
}

func TestADialectAndAFaultThatNoReportKnowsAreShown(t *testing.T) {
	known := spark.Dialects
	t.Cleanup(func() { spark.Dialects = known })
	spark.Dialects = append(slices.Clone(known), &spark.Dialect{
		Resource: schema.GroupVersionResource{Group: "toy.example.com", Version: "v1", Resource: "toys"},
		Kind:     "Toy",
		Phases:   map[string]spark.Phase{"Broken": spark.PhaseFailed},
		Read: func([]byte) (spark.App, error) {
			return spark.App{Status: spark.Status{State: "Broken", Message: "it fell"}}, nil
		},
	})

	run := copyRun(t)
	toy := object("Toy", "top", `"spec": {}`)
	toy.Object.APIVersion = "toy.example.com/v1"
	addEntries(t, run, toy, history.Entry{Fault: &history.Fault{State: history.Fired, Action: "shake", Target: "top"}})

	all := outputs(t, run)
	for _, format := range append([]string{"text", "html", "junit", "svg"}, posts...) {
		NewWithT(t).Expect(all[format]).To(And(
			ContainSubstring("Toy top is Broken: it fell"), ContainSubstring("shake on top")), format)
	}
}

func TestASkippedArmIsNamedBesideThoseThatRan(t *testing.T) {
	g, run := NewWithT(t), copyRun(t)
	unrun(t, run, 1, rundir.Skipped, "it needs the real program")
	g.Expect(run.Rejudge(0)).To(Succeed())

	all := outputs(t, run)

	g.Expect(all["brief"]).To(HavePrefix("crash-after-pod: as expected (control pass 0/1, fault skipped, remedy pass 0/1)"))
	g.Expect(all["annotations"]).To(Equal("::notice title=crash-after-pod/fault was skipped::it needs the real program\n"))
	g.Expect(all["junit"]).To(ContainSubstring(`failures="0" errors="0" skipped="1"`))

	for _, format := range posts {
		g.Expect(all[format]).To(ContainSubstring("Some cases of this scenario were skipped."), format)
	}
}

func TestASubjectThatFailedIsShownWithItsOutput(t *testing.T) {
	g, run := NewWithT(t), copyRun(t)
	run.Result.Arms[1].Violations = []verify.Violation{{Invariant: scenario.SubjectFailed, Message: "it exited:\nTraceback"}}

	all := outputs(t, run)

	g.Expect(all["text"]).To(ContainSubstring("    subject-failed: it exited:\n      Traceback\n"))
	g.Expect(all["apache"]).To(ContainSubstring("The program under test does not crash."))
}

func TestARealSparkCountsBesideAModelOfIt(t *testing.T) {
	run := copyRun(t)
	run.Result.Command = []string{"sparkgap", "run", "configmap-write-lost", "--spark-home=/opt/spark"}
	run.Result.Environment.Parts = []rundir.Part{{Name: "spark-submit", StandIn: true}, {Name: "spark-submit", Version: "3.5.3"}}
	NewWithT(t).Expect(outputs(t, run)["kyuubi"]).To(And(ContainSubstring("**Spark:** 3.5.3."), ContainSubstring("--spark=3.5.3")))
}

func TestARunThatFailedIsNotPostedAsProof(t *testing.T) {
	g, all := NewWithT(t), outputs(t, failedRun(t))

	for _, format := range posts {
		g.Expect(all[format]).To(ContainSubstring("did not come out as its scenario expects"), format)
	}
	g.Expect(all["apache"]).To(ContainSubstring("no fix that works"))
	g.Expect(all["brief"]).To(ContainSubstring("\n  remedy: NOT as expected: expected no violation, got no-pod-wedged\n"))
	g.Expect(all["annotations"]).To(HavePrefix("::error title=crash-after-pod/remedy%3A violation::NOT as expected"))
	g.Expect(all["summary"]).To(And(ContainSubstring("| crash-after-pod | NOT as expected |"), ContainSubstring(`in the case "remedy"`)))
}

func TestArmsThatNeverRan(t *testing.T) {
	for _, verdict := range []verify.Verdict{rundir.Skipped, verify.Inconclusive} {
		run := copyRun(t)
		for i := range run.Result.Arms {
			unrun(t, run, i, verdict, "it needs kind")
		}

		for name, output := range outputs(t, run) {
			NewWithT(t).Expect(output).To(And(ContainSubstring(string(verdict)), ContainSubstring("it needs kind"), Not(ContainSubstring("0/0"))), name)
		}
	}
}

func TestARunThatNeverStartedDoesNotSayThatAllWasReal(t *testing.T) {
	run := copyRun(t)
	run.Result.Environment = rundir.NewEnvironment("local")
	NewWithT(t).Expect(outputs(t, run)["markdown"]).To(ContainSubstring("**Real:** not recorded.\n**Stand-ins:** not recorded."))
}

func TestJUnitTellsFailuresFromErrorsAndSkips(t *testing.T) {
	g, failed, broken := NewWithT(t), failedRun(t), copyRun(t)
	unrun(t, broken, 0, rundir.Skipped, "it needs kind")
	unrun(t, broken, 1, verify.Inconclusive, "the fault never fired")

	var out strings.Builder
	g.Expect(report.JUnit(&out, failed, broken)).To(Succeed())

	var parsed struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
		Cases    []struct {
			Name     string `xml:"name,attr"`
			Children []struct {
				XMLName xml.Name
			} `xml:",any"`
		} `xml:"testsuite>testcase"`
	}

	g.Expect(xml.Unmarshal([]byte(out.String()), &parsed)).To(Succeed())
	g.Expect([]int{parsed.Tests, parsed.Failures, parsed.Errors}).To(Equal([]int{6, 1, 1}))

	var cases []string
	for _, c := range parsed.Cases {
		cases = append(cases, c.Name+" "+c.Children[0].XMLName.Local)
	}
	g.Expect(cases).To(Equal([]string{"control system-out", "fault system-out", "remedy failure", "control skipped", "fault error", "remedy system-out"}))
}

const explored = `{"formatVersion": 1, "reason": "the budget ran out", "findings": [{"scenario": "findings/b.yaml"}], "plans": [
	{"name": "a", "write": "create pods", "fault": "kill-before", "verdict": "pass", "violations": []},
	{"name": "b", "write": "create pods", "fault": "kill-after", "verdict": "violation", "finding": 1, "violations": [{"invariant": "no-pod-wedged", "message": "it never started"}]},
	{"name": "c", "write": "apply configmaps", "fault": "kill-after", "verdict": "inconclusive", "violations": [{"invariant": "unconfirmed"}]}]}`

func TestGridHasARowPerWriteAndAColumnPerFault(t *testing.T) {
	g := NewWithT(t)
	var page strings.Builder
	g.Expect(report.Grid(&page, []byte("\ufeff"+explored))).To(Succeed())
	_, _, text, _ := parse(t, strings.NewReplacer("<td", " <td", "<th", " <th").Replace(page.String()))
	g.Expect(strings.Join(strings.Fields(text), " ")).To(And(
		ContainSubstring("Write kill-before kill-after create pods pass no-pod-wedged apply configmaps not tried inconclusive"),
		ContainSubstring("it never started"), ContainSubstring("findings/b.yaml"), ContainSubstring("the budget ran out")))

	for file, message := range map[string]string{`{"formatVersion": 2, "plans": 1}`: "upgrade sparkgap", explored[:40]: "truncated", `{}`: "not written by sparkgap"} {
		g.Expect(report.Grid(&page, []byte(file))).To(MatchError(ContainSubstring(message)))
	}
}

func TestTheCommandWorksOnAnotherMachine(t *testing.T) {
	run := copyRun(t)
	run.Result.Command = []string{"sparkgap", "run", "my race.yaml", "--kube-bin=/opt/k8s", "--spark-home=/opt/spark", "--operator-bin=/src/bin/operator"}
	run.Result.Environment.Kubernetes, run.Result.Environment.Parts = "1.33.1", []rundir.Part{{Name: "spark-submit", Version: "3.5.3"}}
	NewWithT(t).Expect(outputs(t, run)["markdown"]).To(And(
		ContainSubstring("save the scenario below as crash-after-pod.yaml"),
		ContainSubstring("\nsparkgap run crash-after-pod.yaml --k8s-version=1.33.1 --spark=3.5.3 --operator-bin=operator\n")))
}
