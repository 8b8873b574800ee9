package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/diagnose"
	"github.com/sparkgap/sparkgap/internal/redact/redacttest"
)

const diagnoseCases = "../diagnose/testdata/"

func diagnoseCase(g *WithT, name string, args ...string) (int, []diagnose.Finding) {
	code, stdout, stderr := runDiagnose("", append(args, diagnoseAt, "-o", "json", "-f", diagnoseCases+name+".yaml")...)

	var report diagnose.Report
	g.Expect(json.Unmarshal([]byte(stdout), &report)).To(Succeed(), stderr)
	return code, report.Findings
}

func TestDiagnoseGivesEachCaseItsRightAnswer(t *testing.T) {
	// trouble counts the findings that need attention, by their role, state and cause.
	type trouble map[string]int

	cases := map[string]struct {
		trouble trouble
		says    string
	}{
		"apache-suspended-no-status": {trouble{}, "Nothing needs attention: 1 waiting."},
		"kubelet-cache-sync-timeout": {trouble{}, "Nothing needs attention: 1 waiting, 1 healthy."},
		"yunikorn-soft-gang-wait":    {trouble{}, "Nothing needs attention: 1 waiting."},

		"airflow-duplicate-drivers": {
			trouble{"application inconsistent duplicate-driver": 2, "driver inconsistent duplicate-driver": 2}, "Airflow"},
		"autoscaler-removed-node":        {trouble{"application finished evicted": 1}, "deleting pod for node scale down"},
		"completed-after-driver-deleted": {trouble{"application unknown success-in-doubt": 1}, "Killing"},
		"driver-jvm-never-exits": {
			trouble{"application unknown executors-gone": 1, "driver unknown executors-gone": 1}, "wants 2 executors"},
		"driver-without-application": {
			trouble{"driver inconsistent application-gone": 1, "executor inconsistent application-gone": 1}, "delete pod/scoring-driver"},
		"drivers-starve-executors": {
			trouble{"application blocked executors-starved": 3, "driver blocked executors-starved": 3, "executor blocked unscheduled": 6},
			"2 other jobs"},
		"leaked-executor-configmaps": {trouble{"configmap blocked leaked-configmap": 5}, "delete configmap/spark-exec-"},
		"multi-attach-busy": {
			trouble{"application blocked executors-stuck": 1, "driver blocked executors-stuck": 1, "executor blocked mount-failed": 1},
			"Multi-Attach"},
		"pending-rerun-for-ever": {trouble{"application blocked between-attempts": 1}, "35d"},
		"quota-refuses-executors": {
			trouble{"application blocked no-executors": 1, "driver blocked no-executors": 1}, "limits.cpu is at 2 of 40"},
		"schedule-failed-validation":  {trouble{"schedule blocked schedule-invalid": 1}, "re-create"},
		"submitted-twice-on-conflict": {trouble{"application inconsistent lost-status-write": 1}, "Keep the pod"},
	}
	NewWithT(t).Expect(filepath.Glob(diagnoseCases + "*.yaml")).To(HaveLen(len(cases)))

	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			_, findings := diagnoseCase(g, name)
			g.Expect(findings).To(HaveEach(HaveField("Reapable", false)))

			got := trouble{}
			for _, f := range findings {
				if f.NeedsAttention {
					got[fmt.Sprint(f.Role, " ", f.State, " ", f.Cause)]++
					g.Expect(f.Command).To(HavePrefix("kubectl "))
					g.Expect(f.Advice).To(HaveSuffix(f.Command))
				}
			}
			g.Expect(got).To(Equal(want.trouble))

			_, table, _ := runDiagnose("", diagnoseAt, "-f", diagnoseCases+name+".yaml")
			g.Expect(table).To(ContainSubstring(want.says))
			g.Expect(strings.Contains(table, "Nothing needs attention")).To(Equal(len(got) == 0))
		})
	}
}

func TestDiagnoseFailsOnWhatItIsTold(t *testing.T) {
	for args, want := range map[string]int{
		"pending-rerun-for-ever":                                     exit.OK,
		"pending-rerun-for-ever --fail-on blocked":                   exit.Unexpected,
		"pending-rerun-for-ever --fail-on blocked --max-wait 900h":   exit.OK,
		"apache-suspended-no-status --fail-on blocked --max-wait 1s": exit.OK,
		"driver-jvm-never-exits --fail-on blocked":                   exit.OK,
		"driver-jvm-never-exits --fail-on unknown":                   exit.Unexpected,
		"driver-without-application --fail-on blocked":               exit.Unexpected,
		"driver-without-application other":                           exit.OK,
	} {
		g, words := NewWithT(t), strings.Fields(args)
		code, _ := diagnoseCase(g, words[0], words[1:]...)
		g.Expect(code).To(Equal(want), args)
	}
}

func TestDiagnoseChoosesWholeJobs(t *testing.T) {
	for _, args := range []string{
		"north",
		"north-driver",
		"pod/north-51ed83c6ddc00f90-exec-2",
		"-l spark-app-name=north",
		"-l spark-app-name!=south,spark-app-name!=west",
		"north -l spark-role=executor",
	} {
		g := NewWithT(t)
		_, findings := diagnoseCase(g, "drivers-starve-executors", strings.Fields(args)...)
		g.Expect(findings).To(And(HaveLen(4), HaveEach(HaveField("Job", "north"))), args)
	}
}

func TestDiagnoseGroupsExecutorsUnderTheirJob(t *testing.T) {
	_, table, _ := runDiagnose("", diagnoseAt, "-f", diagnoseCases+"drivers-starve-executors.yaml")
	NewWithT(t).Expect(table).To(MatchRegexp(
		`north +application .*\netl +north-driver +driver .*\netl +north-\S+ +executor \(\+1\) .*\netl +south +application`))
}

func TestDiagnoseShowsANamedJobWhateverItsState(t *testing.T) {
	_, table, _ := runDiagnose("", "gang", diagnoseAt, "-f", diagnoseCases+"yunikorn-soft-gang-wait.yaml")
	NewWithT(t).Expect(table).To(And(ContainSubstring("placeholders"), ContainSubstring("queued and waiting for allocation")))
}

func TestDiagnoseTakesAnArgumentThatIsAFileForOne(t *testing.T) {
	g := NewWithT(t)
	dump, err := os.ReadFile(diagnoseCases + "pending-rerun-for-ever.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	t.Chdir(t.TempDir())
	g.Expect(os.WriteFile("more", dump, 0o600)).To(Succeed())

	_, table, _ := runDiagnose(`{"kind":"List","items":[]}`, "-f", "-", "more")
	g.Expect(table).To(And(ContainSubstring("Read standard input, more."), ContainSubstring("clicks")))
}

func TestDiagnoseGivesNoAllClearToAWaitOfUnknownLength(t *testing.T) {
	_, table, _ := runDiagnose("", "-f", diagnoseCases+"pending-rerun-for-ever.yaml")
	NewWithT(t).Expect(table).To(And(Not(ContainSubstring("Nothing needs attention")), ContainSubstring("since 2026-11-20")))
}

func TestDiagnoseKeepsTheWholeMessage(t *testing.T) {
	g := NewWithT(t)
	const refusal = "exceeded quota: compute, requested: limits.cpu=2, used: limits.cpu=39, limited: limits.cpu=40"
	noise := strings.Repeat("WARN NativeCodeLoader: Unable to load a library\n", 40)
	message := "failed to run spark-submit: " + noise + `pods "a-driver" is forbidden: ` + refusal + ". Received status\n" + noise +
		strings.Repeat("\tat io.fabric8.Client.create(Client.java:1)\n", 40) + "the end"
	app := fmt.Sprintf(`{"apiVersion": "sparkoperator.k8s.io/v1beta2", "kind": "SparkApplication", "metadata": {"name": "a"},
		"status": {"applicationState": {"state": "FAILED", "errorMessage": %q}}}`, message)

	_, table, _ := runDiagnose(app, "-f", "-")
	g.Expect(table).To(And(ContainSubstring(refusal+"\n"), ContainSubstring("describe resourcequotas"), Not(ContainSubstring("fabric8"))))

	_, text, _ := runDiagnose(app, "-f", "-", "-o", "json")
	var report diagnose.Report
	g.Expect(json.Unmarshal([]byte(text), &report)).To(Succeed())
	g.Expect(report.Findings[0].Evidence).To(ContainElement(HaveSuffix(message)))
}

func TestDiagnosePrintsNoPlantedSecret(t *testing.T) {
	g := NewWithT(t)
	for seed := range uint64(3) {
		planter := redacttest.New(seed)
		message, err := json.Marshal(planter.Log())
		g.Expect(err).NotTo(HaveOccurred())

		withStatus := func(object []byte, status string) string {
			return strings.TrimSuffix(strings.TrimSpace(string(object)), "}") + `, "status": ` + status + "}\n"
		}
		pod := strings.Replace(string(planter.Pod()), `"spark-role"`, `"sparkoperator.k8s.io/app-name": "planted", "spark-role"`, 1)
		dump := withStatus([]byte(pod), `{"phase": "Failed", "message": `+string(message)+"}") +
			withStatus(planter.Application(), `{"applicationState": {"state": "FAILED", "errorMessage": `+string(message)+"}}")

		for _, args := range []string{"-f -", "-f - --all", "-f - -o json"} {
			_, stdout, stderr := runDiagnose(dump, strings.Fields(args)...)
			g.Expect(stdout).To(ContainSubstring("REDACTED"), stderr)
			g.Expect(planter.Leaks(stdout)).To(BeEmpty(), args)
		}
	}
}
