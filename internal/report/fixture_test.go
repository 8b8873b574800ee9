//go:build !unit

package report_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/report"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// storedRun is a run that was recorded on the local cluster.
const storedRun = "bundle/testdata/v1/crash-after-pod"

// copyRun returns a copy of the stored run, for a test to change.
func copyRun(t *testing.T) *rundir.Run {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "crash-after-pod")
	NewWithT(t).Expect(os.CopyFS(dir, os.DirFS(storedRun))).To(Succeed())

	run, err := rundir.Open(dir)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return run
}

// editScenario replaces the first occurrence of each old text with its new one.
func editScenario(t *testing.T, run *rundir.Run, oldNew ...string) {
	t.Helper()
	g, source := NewWithT(t), string(run.Scenario.Source)
	for i := 0; i < len(oldNew); i += 2 {
		g.Expect(source).To(ContainSubstring(oldNew[i]))
		source = strings.Replace(source, oldNew[i], oldNew[i+1], 1)
	}

	var err error
	run.Scenario, err = scenario.Parse(rundir.ScenarioFile, []byte(source))
	g.Expect(err).NotTo(HaveOccurred())
	run.Scenario = run.Scenario.WithSLO(time.Duration(run.Result.SLO))
	g.Expect(os.WriteFile(filepath.Join(run.Dir, rundir.ScenarioFile), []byte(source), 0o644)).To(Succeed())
}

// addEntries puts entries into the fault arm's history, right after the fault fired.
func addEntries(t *testing.T, run *rundir.Run, entries ...history.Entry) {
	t.Helper()
	h, err := run.History("fault", 1)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())

	lines := []string{asJSON(h.Header)}
	for _, e := range h.Entries {
		lines = append(lines, asJSON(e))
		for i := 0; e.Fault != nil && e.Fault.State == history.Fired && i < len(entries); i++ {
			entries[i].At = e.At
			lines = append(lines, asJSON(entries[i]))
		}
	}
	writeFile(t, run, rundir.HistoryFile, strings.Join(lines, "\n")+"\n")
}

// writeFile writes a file of the fault arm.
func writeFile(t *testing.T, run *rundir.Run, name, content string) {
	t.Helper()
	NewWithT(t).Expect(os.WriteFile(filepath.Join(run.TrialDir("fault", 1), name), []byte(content), 0o644)).To(Succeed())
}

func object(kind, name, fields string) history.Entry {
	body := fmt.Sprintf(`{"kind": %q, "metadata": {"name": %s, "uid": %[2]s}, %s}`, kind, asJSON(name), fields)
	return history.Entry{Object: &history.Object{APIVersion: "v1", Kind: kind, Name: name, UID: name, Body: json.RawMessage(body)}}
}

func warning(message string) history.Entry {
	return object("Event", "warning", `"type": "Warning", "reason": "Planted", "source": {"component": "kubelet"}, "message": `+asJSON(message))
}

func asJSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// unrun turns an arm into one that never ran.
func unrun(t *testing.T, run *rundir.Run, index int, verdict verify.Verdict, reason string) {
	t.Helper()
	name := run.Result.Arms[index].Name
	NewWithT(t).Expect(os.RemoveAll(filepath.Join(run.Dir, name))).To(Succeed())
	run.Result.Arms[index], run.Result.OK = rundir.Unrun(name, verdict, reason), false
}

// failedRun is the stored run under an SLO that its remedy misses.
func failedRun(t *testing.T) *rundir.Run {
	t.Helper()
	run := copyRun(t)
	NewWithT(t).Expect(run.Rejudge(100 * time.Millisecond)).To(Succeed())
	return run
}

// outputs returns all that can be written of a run: each format, and brief, annotations and summary.
func outputs(t *testing.T, run *rundir.Run) map[string]string {
	t.Helper()
	g := NewWithT(t)
	var brief, annotations, summary strings.Builder
	g.Expect(report.Brief(&brief, run)).To(Succeed())
	g.Expect(report.GitHub(&annotations, &summary, run)).To(Succeed())

	all := map[string]string{"brief": brief.String(), "annotations": annotations.String(), "summary": summary.String()}
	for _, format := range report.Formats {
		var out strings.Builder
		g.Expect(report.Write(&out, format, run)).To(Succeed())
		all[format] = out.String()
	}
	return all
}
