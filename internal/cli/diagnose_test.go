package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/diagnose"
)

const (
	diagnoseDumps = "../diagnose/dump/testdata/"
	diagnoseAt    = "--at=2026-12-25T04:00:00Z"
)

func runDiagnose(stdin string, args ...string) (code int, stdout, stderr string) {
	var out, errOut bytes.Buffer
	code = exit.Main(Root(), append([]string{"diagnose"}, args...), strings.NewReader(stdin), &out, &errOut)
	return code, out.String(), errOut.String()
}

func TestDiagnoseJudgesDumpsOfRealKubelets(t *testing.T) {
	for args, want := range map[string]string{
		"missing-configmap.yaml":             "1: Pod wedged missing-configmap true",
		"missing-configmap.yaml --grace=2h":  "0: Pod waiting submitting false",
		"pods-only.yaml":                     "0: Pod unknown mounts-not-seen false",
		"healthy-after-failedmount.yaml":     "0: Pod healthy running false",
		"scheduling-gate.yaml":               "0: Pod waiting scheduling-gated false",
		"bad-image.yaml":                     "0: Pod blocked image-pull false ConfigMap blocked leaked-configmap false",
		"optional-configmap.yaml":            "0: Pod blocked image-pull false",
		"rejected-under-disk-pressure.yaml":  "0: Pod finished rejected-by-node false",
		"kubeflow-failed-while-running.yaml": "1: SparkApplication inconsistent lost-status-write false Pod healthy running false",

		"pods-only.yaml -f " + diagnoseDumps + "optional-configmap.yaml": "0: Pod blocked image-pull false Pod unknown mounts-not-seen false",
	} {
		g := NewWithT(t)
		code, stdout, stderr := runDiagnose("", strings.Fields(diagnoseAt+" -o json -f "+diagnoseDumps+args)...)
		var report struct{ Findings []map[string]any }
		g.Expect(json.Unmarshal([]byte(stdout), &report)).To(Succeed(), stderr)
		g.Expect(report.Findings).NotTo(BeNil())
		got := fmt.Sprint(code, ":")
		for _, f := range report.Findings {
			g.Expect(f).To(And(HaveKey("namespace"), HaveKey("name")))
			got += fmt.Sprintf(" %v %v %v %v", f["kind"], f["state"], f["cause"], f["reapable"])
		}
		g.Expect(got).To(Equal(want), args)
	}
}

func TestDiagnoseShowsOnlyWhatNeedsAttention(t *testing.T) {
	g := NewWithT(t)
	_, short, _ := runDiagnose("", diagnoseAt, "-f", diagnoseDumps)
	g.Expect(short).To(MatchRegexp(`default +pi-crash-\S+ +driver +wedged +missing-configmap +66m +yes`))
	g.Expect(short).To(And(ContainSubstring("sparkgap run crash-after-pod"), ContainSubstring("kyuubi/issues/7424")))
	g.Expect(short).NotTo(ContainSubstring("pi-ok"))
	_, all, _ := runDiagnose("", diagnoseAt, "--all", "-f", diagnoseDumps)
	g.Expect(all).To(ContainSubstring("pi-ok"))
}

func TestDiagnoseSaysThatItUsesTheDumpsClock(t *testing.T) {
	g := NewWithT(t)
	code, stdout, _ := runDiagnose("", "-f", diagnoseDumps+"missing-configmap.yaml")
	g.Expect(code).To(Equal(exit.OK))
	g.Expect(stdout).To(ContainSubstring("as of 2026-12-25T02:53:35Z, the dump's newest timestamp"))
	g.Expect(stdout).To(MatchRegexp(`waiting +submitting +32s`))
}

func TestDiagnoseKeepsADumpsTextPlain(t *testing.T) {
	g := NewWithT(t)
	const pod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a\u001b[2J\u007f\u202e","labels":{"spark-role":"driver"}},
		"status":{"phase":"Failed","message":"\u009b\n--conf spark.a.password=hunter2"}}`
	_, table, _ := runDiagnose(pod, "-f", "-", "--all")
	_, text, _ := runDiagnose(pod, "-f", "-", "-o", "json")
	g.Expect(table).To(ContainSubstring(`a\x1b[2J`))
	g.Expect(table + text).NotTo(MatchRegexp("[\x1b\x7f\u009b\u202e]|hunter2"))
	var report diagnose.Report
	g.Expect(json.Unmarshal([]byte(text), &report)).To(Succeed())
	g.Expect(report.Findings[0].Name).To(Equal("a\x1b[2J\x7f\u202e"))
}

func TestDiagnoseRefusesBadUsage(t *testing.T) {
	kubeconfig := filepath.Join(t.TempDir(), "config")
	NewWithT(t).Expect(os.WriteFile(kubeconfig, []byte("contexts: [{name: production, context: {}}]"), 0o600)).To(Succeed())
	t.Setenv("KUBECONFIG", kubeconfig)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("KUBERNETES_MASTER", "")
	for args, want := range map[string]string{
		"dump.yaml":                     "name a dump with -f",
		"one two":                       "two names",
		"-f - --fail-on block":          `did you mean "blocked"`,
		"-f - -l a==b==c":               "not a label selector",
		"-f - --max-wait 0":             "not positive",
		"-n dfault -f " + diagnoseDumps: `did you mean "default"`,
		"pi-crush -f " + diagnoseDumps:  `unknown job "pi-crush"`,
		"-f absent.yaml":                "absent.yaml: no such file",
		"-f -":                          "the input is empty",
		"-f - -o jsno":                  `did you mean "json"`,
		"-f - --at yesterday":           "RFC 3339",
		"-f - --grace=-1s":              "negative",
		"-f - -n a/b":                   "not a namespace's name",
		"-f - -n a -A":                  "all-namespaces",
		"-f - --context a":              "context",
		"--context product":             `did you mean "production"`,
		"":                              "no cluster is configured",
	} {
		code, stdout, stderr := runDiagnose("", strings.Fields(args)...)
		NewWithT(t).Expect([]any{code, stdout, stderr}).To(HaveExactElements(exit.Usage, "", ContainSubstring(want)), args)
	}
}
