package verify

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/verify/history"
)

func executorPod(at float64, status string) history.Entry {
	return changed(at, "v1", "Pod", "e", "labels: {spark-role: executor}, ownerReferences: [{kind: Pod, uid: d}]",
		"spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: e-pvc-0}}]}\nstatus: "+status)
}

func answering(code int, message string) history.Entry {
	const status = `{containerStatuses: [{state: {terminated: {exitCode: %d, message: %q, startedAt: "2026-01-01T00:00:00Z"}}}]}`
	return pod(2, "d", fmt.Sprintf(status, code, message), `annotations: {sparkgap.dev/answer: "42"}`)
}

func TestTheInvariantsOfRealJobs(t *testing.T) {
	driverRuns, asked := pod(1, "d", running), executorPod(2, pending)

	for name, test := range map[string]struct {
		entries entries
		want    string
	}{
		"the right answer":  {entries{answering(0, "42\n")}, ""},
		"a visible failure": {entries{answering(1, "")}, ""},
		"no answer is due":  {entries{pod(2, "d", succeeded)}, ""},
		"a wrong answer":    {entries{answering(0, "41")}, `answer-is-right: driver d succeeded with the answer "41"`},
		"no answer":         {entries{answering(0, "")}, "answer-is-right: driver d succeeded without an answer"},

		"an executor never starts": {entries{driverRuns, asked}, "executors-can-start: driver d waited 5s for executor e, " +
			"which did not start: PersistentVolumeClaim e-pvc-0 was never created"},
		"it starts late":           {entries{driverRuns, asked, executorPod(20, running)}, ""},
		"it is gone in time":       {entries{driverRuns, asked, gone(executorPod(7, pending))}, ""},
		"it is gone too late":      {entries{driverRuns, asked, gone(executorPod(7.1, pending))}, "executors-can-start: "},
		"its driver stops in time": {entries{driverRuns, asked, pod(7, "d", crashed)}, ""},
	} {
		g, h := NewWithT(t), until(30, test.entries)
		g.Expect(Judge(h, Options{SLO: 5 * time.Second}).Verdict).To(Equal(Pass), "%s, where no job is real", name)

		result := Judge(h, Options{SLO: 5 * time.Second, RealJobs: true})
		if test.want == "" {
			g.Expect(result.Verdict).To(Equal(Pass), name)
			continue
		}
		g.Expect(result.Violations).To(HaveLen(1), name)
		g.Expect(result.Violations[0].Invariant+": "+result.Violations[0].Message).To(HavePrefix(test.want), name)
	}
}
