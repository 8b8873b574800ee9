package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/diagnose"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// lastingInvariants are broken by a state that stays in the cluster. The others are about what happened on the way, as
// when a job ran twice and then completed, or are a scenario's own.
var lastingInvariants = []string{
	"no-pod-wedged", "executors-can-start", "nothing-leaked", "spec-is-honoured", "status-is-true", "no-job-stuck",
	"no-driver-outlives-app",
}

// expectDiagnosisToAgree holds diagnose, which sees only the end of each arm, against the judge, which saw all of it.
// It returns the arms whose violation diagnose could not see.
func expectDiagnosisToAgree(t T, saved *rundir.Run) (unseen []string) {
	t.Helper()
	g := NewWithT(t)

	for _, arm := range saved.Result.Arms {
		isControl := arm.Name == scenario.ControlArm
		if !arm.OK || !isControl && len(arm.Violations) == 0 {
			continue
		}

		h, err := saved.History(arm.Name, 1)
		g.Expect(err).NotTo(HaveOccurred())

		// An arm can end just after its driver does, when the judge has seen enough. Diagnose starts to count only then.
		slo, at := time.Duration(saved.Result.SLO), h.Start.Add(h.Length())
		if !isControl {
			at = at.Add(2 * slo)
		}
		trouble := diagnoseEnd(t, h, at, slo)

		switch {
		case isControl:
			// A control's job may be one that fails by itself, which is no fault of what runs it.
			g.Expect(trouble).To(Or(BeEmpty(), HaveEach(HaveField("Cause", BeEquivalentTo("failed")))), "the control of %s", h.Scenario)
		case leavesDamage(arm, h):
			g.Expect(trouble).NotTo(BeEmpty(), "the arm %s of %s: %s", arm.Name, h.Scenario, arm.Violations[0].Message)
		case len(trouble) == 0:
			unseen = append(unseen, arm.Name)
		}
	}
	return unseen
}

func leavesDamage(arm rundir.Arm, h *history.History) bool {
	// The untrue status of an owner outside Kubernetes is in its own database.
	hasOutsideOwner := slices.ContainsFunc(h.Entries, func(e history.Entry) bool { return e.Owner != nil })

	return slices.ContainsFunc(arm.Violations, func(v verify.Violation) bool {
		return slices.Contains(lastingInvariants, v.Invariant) && (v.Invariant != "status-is-true" || !hasOutsideOwner)
	})
}

// diagnoseEnd dumps the objects that an arm left, and returns the findings that need attention at a time.
func diagnoseEnd(t T, h *history.History, at time.Time, patience time.Duration) []diagnose.Finding {
	t.Helper()
	g := NewWithT(t)

	// The recorder leaves out what the namespace had before the arm began, and kubectl would not.
	items := []json.RawMessage{fmt.Appendf(nil,
		`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": %q, "namespace": %q}}`, diagnose.RootCA, h.Namespace)}
	for _, object := range h.Objects() {
		items = append(items, object.Body)
	}
	dump, err := json.Marshal(items)
	g.Expect(err).NotTo(HaveOccurred())
	path := filepath.Join(t.TempDir(), "dump.json")
	g.Expect(os.WriteFile(path, dump, 0o600)).To(Succeed())

	o := sparkgap(t, "diagnose", "-f", path, "-o", "json",
		"--at", at.Format(time.RFC3339Nano), "--grace", patience.String(), "--max-wait", patience.String())

	var report diagnose.Report
	g.Expect(json.Unmarshal([]byte(o.Output), &report)).To(Succeed(), o.Output)
	return slices.DeleteFunc(report.Findings, func(f diagnose.Finding) bool { return !f.NeedsAttention })
}
