//go:build !unit

package report_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

var scenarioSource = regexp.MustCompile("(?s)formatVersion: 1.*?\n(?:```|{noformat})")

func TestAPostHasNoneOfSparkgapsOwnWords(t *testing.T) {
	run := failedRun(t)
	editScenario(t, run, "\nactors:\n", "\nnotes: An arm ends within an SLO, once the adopter has acted.\nactors:\n")

	all := outputs(t, run)

	for _, format := range posts {
		post := scenarioSource.ReplaceAllString(all[format], "")
		NewWithT(t).Expect(regexp.MustCompile(`(?i).*\b(?:arms?|SLOs?|adopter|reaper)\b.*`).FindAllString(post, -1)).To(BeEmpty(), format)
		NewWithT(t).Expect(post).To(ContainSubstring("A case ends within a time limit, once the workaround has acted."), format)
	}
}

func TestATitleIsShort(t *testing.T) {
	for title, want := range map[string]string{
		"The driver never starts": "The driver never starts",
		"The application stays SUBMITTED for ever when the operator dies before its second status write": "The application stays SUBMITTED for ever",
		strings.Repeat("ünï ", 30): strings.TrimSpace(strings.Repeat("ünï ", 17)) + "...",
	} {
		run := copyRun(t)
		editScenario(t, run, "\nactors:\n", "\ntitle: "+title+"\nactors:\n")
		NewWithT(t).Expect(outputs(t, run)["kyuubi"]).To(HavePrefix("<!-- Title: [Bug] " + want + " -->\n"))
	}

	for _, name := range scenario.Names() {
		s, err := scenario.Load(name)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		NewWithT(t).Expect(len(s.Title)).To(BeNumerically("<=", 72), name)
	}
}

func TestKyuubisLiteralFieldsHoldNoMarkup(t *testing.T) {
	post := outputs(t, copyRun(t))["kyuubi"]

	_, fields, _ := strings.Cut(post, "### Kyuubi Server Log Output")
	fields, _, _ = strings.Cut(fields, "### Additional context")

	NewWithT(t).Expect(fields).To(And(ContainSubstring("\n    spark.driver.memory=128m\n"), Not(MatchRegexp("```|<details>"))))
}

func TestALongExpressionIsNotQuoted(t *testing.T) {
	run := copyRun(t)
	long := strings.Repeat("self.status.phase == 'Failed' && ", 40) + "true"
	editScenario(t, run, "\nactors:\n", "\nexpect: {same-end-state: {kind: Pod, cel: \""+long+"\"}}\nactors:\n",
		"violates: [no-pod-wedged]", "violates: [no-pod-wedged, same-end-state]")

	all := outputs(t, run)

	for _, format := range append([]string{"text", "junit", "svg"}, posts...) {
		NewWithT(t).Expect(scenarioSource.ReplaceAllString(all[format], "")).NotTo(ContainSubstring("self.status"), format)
	}
	NewWithT(t).Expect(all["apache"]).To(ContainSubstring("as it would have been without the fault"))
}

func TestTheStepsWithKubectlAreAScript(t *testing.T) {
	g, run, dir := NewWithT(t), copyRun(t), t.TempDir()
	g.Expect(outputs(t, run)["markdown"]).To(ContainSubstring("kubectl alone cannot reproduce it"))

	run.Scenario.Source = regexp.MustCompile(`(?s)\nfaults:.*\narms:`).ReplaceAll(run.Scenario.Source, []byte(`
faults:
  crash: {delete: {kind: Pod, name: "*-driver", orphan: true}}
steps:
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: "it's $$(a)"}, spec: {nodeName: "{{node}}"}}
  - start: submitter
  - patch: {kind: Pod, name: a-driver, merge: {metadata: {labels: {a: "it's"}}}}
  - inject: crash
  - start: reaper
arms:`))
	editScenario(t, run)
	_, script, _ := strings.Cut(outputs(t, run)["kubeflow"], "with kubectl</code></summary>\n\n```sh\n")
	script, _, _ = strings.Cut(script, "```")
	g.Expect(script).To(HavePrefix("# Use an empty namespace. Fill in {{node}}.\n"))

	const kubectl = `kubectl() {
		case $1 in get) printf 'pod/a-driver\npod/a-exec\n' ;; apply) grep ' name:' ;; *) echo "$@" ;; esac
	}
	`
	file := filepath.Join(dir, "steps.sh")
	g.Expect(os.WriteFile(file, []byte(kubectl+script), 0o644)).To(Succeed())
	g.Expect(exec.Command("sh", file).Output()).To(BeEquivalentTo(`  name: it's $(a)
patch pod a-driver --type merge -p {"metadata":{"labels":{"a":"it's"}}}
delete pod/a-driver --wait=false --cascade=orphan
`))
}

func TestAPostSaysWhatItLacks(t *testing.T) {
	run := copyRun(t)
	NewWithT(t).Expect(outputs(t, run)["markdown"]).NotTo(ContainSubstring("Not included"))

	editScenario(t, run, "\nactors:\n", "\nactors:\n  owner: {command: [/bin/sh, two.sh, \"{{scratch}}/a.py\"], env: {A: hunter22}}\n")
	NewWithT(t).Expect(outputs(t, run)["markdown"]).
		To(ContainSubstring("**Not included:** the file two.sh; the values that read REDACTED in the scenario (1)\n"))
}

func TestASuppliedBuildIsNotCalledUnmodified(t *testing.T) {
	run := copyRun(t)
	run.Result.Command = append(run.Result.Command, "--operator-bin=/src/operator")
	run.Result.Environment.Parts = []rundir.Part{
		{Name: "Kubeflow operator", Note: "unmodified, run outside its image"},
		{Name: "spark-submit", Version: "3.5.3", Note: "unmodified"},
	}

	NewWithT(t).Expect(outputs(t, run)["markdown"]).
		To(ContainSubstring("Kubeflow operator (a supplied build, run outside its image); spark-submit 3.5.3 (unmodified)"))
}

func TestALongListOfSettingsIsFolded(t *testing.T) {
	g, run := NewWithT(t), copyRun(t)
	run.Result.Environment.Parts = []rundir.Part{{Name: "server", Note: "unmodified, with " + strings.Repeat("a.b=1, ", 80) + "a.c=2"}}

	shown, folded, _ := strings.Cut(outputs(t, run)["markdown"], "<details>")

	g.Expect(shown).To(ContainSubstring("server (unmodified, with the settings below)"))
	g.Expect(folded).To(ContainSubstring("a.b=1\na.c=2\n"))
}
