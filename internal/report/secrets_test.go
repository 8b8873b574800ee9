//go:build !unit

package report_test

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/redact/redacttest"
	"github.com/sparkgap/sparkgap/internal/report"
	"github.com/sparkgap/sparkgap/internal/report/bundle"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Each planted secret is "leak" and a number, so that a failure says where it was planted.
var leak = regexp.MustCompile(`leak\d+|987654321|` + strings.TrimRight(base64.StdEncoding.EncodeToString([]byte("leak09-decoded")), "="))

func plantSecrets(t *testing.T, run *rundir.Run) {
	editScenario(t, run, "\nactors:\n", `
notes: It ran in /home/leak01/src. # password=leak02
actors:
  planted:
    command: [/Users/leak03/bin/operator, --token, leak04-flag, "--secret-dir={{scratch}}/s", --conf, spark.hadoop.fs.s3a.secret.key=leak05-conf]
    env: {AWS_SECRET_ACCESS_KEY: leak06-env, DB_PASSWORD: "987654321", URL: "postgres://etl:leak07-url@db/etl"}
    files:
      spark-defaults.conf: |
        spark.master k8s://{{master}}
        spark.ssl.keyPassword leak08-file
`, "\nsteps:\n", `
steps:
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: bGVhazA5LWRlY29kZWQ=}, stringData: &shared {b: leak10-string}}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {token: leak11-key, conf: "a=b\nx.password=leak12-line"}}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p, annotations: {<<: *shared, example.com/token: leak13-annotation}}
      spec: {containers: [{name: c, image: "{{image}}", env: [{name: API_TOKEN, value: leak14-pod}]}]}
  - patch: {kind: Secret, name: s, merge: {data: {a: leak15-patch}}}
  - await: {kind: Secret, cel: "self.data.token == 'leak11-key'"}
`)

	addEntries(t, run,
		history.Entry{Process: &history.Process{Actor: "kyuubi", State: history.Started, Command: []string{"/home/leak20/submit", "--conf", "spark.x.token=leak21-arg"}}},
		history.Entry{Owner: &history.Owner{Actor: "submitter", Job: "j", State: "ERROR", Message: "sent Authorization: Bearer leak22-bearer"}},
		history.Entry{Step: &history.Step{Number: 9, Text: "patch with password=leak23"}},
		warning("cannot log in with password=leak24 or leak06-env"),
		object("ConfigMap", "conf", `"data": {"spark.properties": "spark.x.secret=leak25"}`),
		object("Secret", "credentials", `"data": {"a": "leak26"}`),
		object("Pod", "helper", `"spec": {"containers": [{"args": ["leak04-flag"], "env": [{"name": "A_TOKEN", "value": "leak27"}]}]}, "status": {"phase": "Running"}`),
	)

	writeFile(t, run, "submitter.log", strings.Join([]string{
		"-----BEGIN RSA PRIVATE KEY-----", "leak30", "-----END RSA PRIVATE KEY-----",
		"(spark.hadoop.fs.s3a.access.key,leak31)", "\x1b[1mpassword\x1b[0m=leak32", "jwt eyJhbGciOi.leak33.c2ln", "reading /home/leak34/.kube/config",
		"with no name: leak05-conf leak06-env leak07-url leak08-file leak09-decoded leak10-string leak14-pod leak21-arg leak41-command 987654321",
		"the end of the log",
	}, "\n"))
	writeFile(t, run, "kubeconfig", "leak35")
	NewWithT(t).Expect(os.Symlink("kubeconfig", filepath.Join(run.TrialDir("fault", 1), "link.log"))).To(Succeed())
	NewWithT(t).Expect(os.WriteFile(filepath.Join(run.Dir, rundir.ReportFile), []byte("leak36"), 0o644)).To(Succeed())

	run.Result.Command = []string{"sparkgap", "run", "/home/leak40/race.yaml", "--operator-arg", "--password=leak41-command"}
	run.Result.Environment.Parts = append(run.Result.Environment.Parts, rundir.Part{Name: "operator", Note: "built in /home/leak42/go"})
	run.Result.Arms[2].Reason += "; token=leak43"
	run.Result.Arms[2].Notes = append(run.Result.Arms[2].Notes, "secret=leak44")
	run.Result.Arms[1].Violations[0].Message += " with password=leak45"
}

// outputsAndBundle adds the unzipped bundle to the outputs of a run.
func outputsAndBundle(t *testing.T, run *rundir.Run) map[string]string {
	t.Helper()
	g, all := NewWithT(t), outputs(t, run)

	file := filepath.Join(t.TempDir(), "run.tar.gz")
	g.Expect(bundle.Write(file, run)).To(Succeed())

	f, err := os.Open(file)
	g.Expect(err).NotTo(HaveOccurred())
	defer f.Close()
	unzipped, err := gzip.NewReader(f)
	g.Expect(err).NotTo(HaveOccurred())
	archive, err := io.ReadAll(unzipped)
	g.Expect(err).NotTo(HaveOccurred())

	all["bundle"] = string(archive)
	return all
}

// plantAtRandom puts a job's secrets into the scenario, the command, the history, the logs and the result.
func plantAtRandom(t *testing.T, run *rundir.Run, planter *redacttest.Planter) {
	editScenario(t, run, "\nactors:\n", planter.Plant(`
actors:
  planted:
    command: [./operator, --$name, $value, "--$name=$value", --conf, spark.$name=$value, $value]
    setup: [sh, -c, "login $value"]
    env: {$NAME: $value}
    files: {$name: $value, spark-defaults.conf: "spark.$name $value"}
`), "\nsteps:\n", fmt.Sprintf("\nsteps:\n  - apply: %s\n  - apply: %s\n", planter.Application(), planter.ConfigMap())+
		planter.Plant("  - patch: {kind: SparkApplication, merge: {spec: {sparkConf: {spark.$name: $value}}}}\n"))

	setting := planter.Plant("kyuubi.$name=$value")
	run.Result.Command = []string{
		"sparkgap", "run", "race.yaml", planter.Plant("--operator-arg=--$name=$value"), "--kyuubi-conf=" + setting,
	}
	run.Result.Environment.Parts = append(run.Result.Environment.Parts,
		rundir.Part{Name: "server", Note: "unmodified, with " + setting})

	changed := history.FieldChange{Path: planter.Plant("spec.sparkConf.spark.$name"), To: planter.Plant("$value")}
	command := strings.Fields(planter.Plant("spark-submit --conf spark.$name=$value a.jar $value"))
	addEntries(t, run,
		history.Entry{Process: &history.Process{Actor: "planted", State: history.Started, Command: command}},
		history.Entry{Request: &history.Request{
			Actor: "planted", Verb: "patch", Resource: "pods", Code: 200,
			Change: &history.Change{Fields: []history.FieldChange{changed}},
		}},
		history.Entry{Step: &history.Step{Number: 3, Text: "patch SparkApplication *"}},
		history.Entry{Object: &history.Object{APIVersion: "v1", Kind: "Pod", Name: "planted-driver", UID: "a", Body: planter.Pod()}},
		history.Entry{Object: &history.Object{APIVersion: "v1", Kind: "ConfigMap", Name: "planted", UID: "b", Body: planter.ConfigMap()}},
		history.Entry{Owner: &history.Owner{Actor: "planted", Job: "j", State: "ERROR", Message: planter.Log()}},
		warning(planter.Log()),
	)

	writeFile(t, run, "submitter.log", planter.Log())
	run.Result.Arms[1].Violations[0].Message += "\n" + planter.Log()
}

func TestNoOutputHoldsARandomValueUnderARandomName(t *testing.T) {
	for seed := range uint64(3) {
		run, planter := failedRun(t), redacttest.New(seed)
		plantAtRandom(t, run, planter)

		all := outputsAndBundle(t, run)

		for name, output := range all {
			NewWithT(t).Expect(planter.Leaks(output)).To(BeEmpty(), "seed %d, %s", seed, name)
		}
		NewWithT(t).Expect(all["html"]).To(And(ContainSubstring("planted-driver"), ContainSubstring("with no name: REDACTED")))
	}
}

func TestNoOutputHoldsAPlantedSecret(t *testing.T) {
	g, run := NewWithT(t), failedRun(t)
	plantSecrets(t, run)
	all := outputsAndBundle(t, run)

	var grid strings.Builder
	g.Expect(report.Grid(&grid, []byte(`{"formatVersion": 1, "plans": [{"name": "token=leak50", "reason": "in /home/leak51/x",
		"violations": [{"message": "password=leak52"}]}]}`))).To(Succeed())
	all["grid"] = grid.String()

	for name, output := range all {
		if leaks := leak.FindAllString(output, -1); leaks != nil {
			t.Errorf("%s holds %v", name, leaks)
		}
		g.Expect(output).To(ContainSubstring("REDACTED"), name)
	}

	for _, name := range []string{"markdown", "html", "bundle"} {
		g.Expect(all[name]).To(And(ContainSubstring("the end of the log"), ContainSubstring("AWS_SECRET_ACCESS_KEY"), ContainSubstring("helper"), ContainSubstring("--secret-dir={{scratch}}/s")), name)
	}
	g.Expect(string(run.Scenario.Source)+asJSON(run.Result)).To(And(ContainSubstring("leak06"), ContainSubstring("leak45")), "the caller's run is not changed")
}

func TestASecretThatIsAlsoAWordDoesNotChangeTheVerdict(t *testing.T) {
	g, run := NewWithT(t), copyRun(t)
	editScenario(t, run, "\nsteps:\n", `
steps:
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: driver, b: submitter, c: spark-role, d: no-pod-wedged, e: Succeeded}}
`)
	g.Expect(bundle.Write(filepath.Join(t.TempDir(), "run.tar.gz"), run)).To(Succeed())
}

func TestABundleThatWouldBeJudgedDifferentlyIsNotWritten(t *testing.T) {
	g, run, dir := NewWithT(t), copyRun(t), t.TempDir()
	editScenario(t, run, "self.reason == 'FailedMount'", "self.message.endsWith('42')")

	addEntries(t, run, warning("password=hunter42"))
	g.Expect(bundle.Write(filepath.Join(dir, "run.tar.gz"), run)).To(MatchError(ContainSubstring("fault is judged differently")))
	g.Expect(os.ReadDir(dir)).To(BeEmpty())
}

func TestAnArgumentThatNamesAnObjectStays(t *testing.T) {
	run := copyRun(t)
	addEntries(t, run,
		history.Entry{Process: &history.Process{Actor: "a", State: history.Started, Command: strings.Fields("kubectl get configmap absent")}},
		history.Entry{Request: &history.Request{Actor: "a", Verb: "get", Resource: "configmaps", Name: "absent", Code: 404}},
	)
	run.Result.Arms[1].Violations[0].Message = `configmaps "absent" not found`

	NewWithT(t).Expect(outputs(t, run)["text"]).To(ContainSubstring(`configmaps "absent" not found`))
}
