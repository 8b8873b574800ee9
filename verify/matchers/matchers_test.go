package matchers_test

import (
	"io"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
	"github.com/sparkgap/sparkgap/verify/matchers"
)

func driver(deleted bool) *history.Object {
	const body = `{
		"metadata": {"name": "etl", "uid": "1", "labels": {"spark-role": "driver"}},
		"spec": {"volumes": [{"name": "c", "configMap": {"name": "conf"}}]}}`

	return &history.Object{APIVersion: "v1", Kind: "Pod", Resource: "pods", Name: "etl", UID: "1", Deleted: deleted, Body: []byte(body)}
}

func of(entries ...history.Entry) *history.History { return &history.History{Entries: entries} }

func TestVerdicts(t *testing.T) {
	slo := verify.Options{SLO: 5 * time.Second}
	withFault := verify.Options{SLO: time.Hour, Faults: []string{"crash"}}
	badIgnore := verify.Options{SLO: 1, Ignore: []string{"leaked"}}

	created := history.Entry{Object: driver(false)}
	wedged := of(created, history.Entry{At: 6 * time.Second, End: &history.End{}})
	cleared := of(created, history.Entry{At: time.Second, Object: driver(true)})

	for name, c := range map[string]struct {
		actual  any
		matcher types.GomegaMatcher
		matches bool
		// text is in the error if fails is set, and otherwise in the message of the assertion that would fail.
		text  string
		fails bool
	}{
		"cleared holds":       {cleared, matchers.HoldInvariants(slo), true, "not to hold the invariants", false},
		"wedged does not":     {wedged, matchers.HoldInvariants(slo), false, "ConfigMap conf was never created", false},
		"wedged violates":     {wedged, matchers.Violate("no-pod-wedged", slo), true, "did not start within 5s", false},
		"only that invariant": {wedged, matchers.Violate("nothing-leaked", slo), false, "to violate nothing-leaked", false},
		"cleared does not":    {cleared, matchers.Violate("no-pod-wedged", slo), false, "cleared 1000 ms", false},
		"too short":           {of(created), matchers.HoldInvariants(slo), false, "too short", true},
		"too short to deny":   {of(created), matchers.Violate("no-pod-wedged", slo), false, "too short", true},
		"unfired fault":       {cleared, matchers.HoldInvariants(withFault), false, "crash never fired", true},
		"no objects":          {of(), matchers.HoldInvariants(slo), false, "watch.Start", true},
		"misspelt":            {wedged, matchers.Violate("no-pod-wedge", slo), false, `did you mean "no-pod-wedged"`, true},
		"misspelt in Ignore":  {wedged, matchers.HoldInvariants(badIgnore), false, "nothing-leaked", true},
		"no SLO":              {wedged, matchers.HoldInvariants(verify.Options{}), false, "SLO", true},
		"not a history":       {"text", matchers.HoldInvariants(slo), false, "got string", true},
		"nil":                 {(*history.History)(nil), matchers.HoldInvariants(slo), false, "not nil", true},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			matches, err := c.matcher.Match(c.actual)
			g.Expect(matches).To(Equal(c.matches))

			if c.fails {
				g.Expect(err).To(MatchError(ContainSubstring(c.text)))
				return
			}
			g.Expect(err).NotTo(HaveOccurred())

			message := c.matcher.FailureMessage
			if matches {
				message = c.matcher.NegatedFailureMessage
			}
			g.Expect(message(c.actual)).To(ContainSubstring(c.text))
		})
	}
}

func TestARecorderIsJudgedUpToNow(t *testing.T) {
	g := NewWithT(t)
	recorder := history.NewRecorder(io.Discard, history.Header{})
	recorder.Record(history.Entry{Object: driver(false)})

	g.Eventually(recorder, time.Minute).Should(matchers.Violate("no-pod-wedged", verify.Options{SLO: 20 * time.Millisecond}))

	h, _ := recorder.Snapshot()
	g.Expect(h.Entries).To(HaveLen(1), "judging records nothing")
}

func TestAWatchThatLagsBehindARecorderIsNoLackOfRecords(t *testing.T) {
	recorder := history.NewRecorder(io.Discard, history.Header{Namespace: "test"})
	recorder.Record(history.Entry{Object: &history.Object{Kind: "Secret", Body: []byte(`{"metadata": {"namespace": "test"}}`)}})
	recorder.Record(history.Entry{Request: &history.Request{Verb: "create", Resource: "pods", Namespace: "test", Name: "etl", Code: 201}})

	NewWithT(t).Expect(recorder).To(matchers.HoldInvariants(verify.Options{SLO: time.Hour}))
}
