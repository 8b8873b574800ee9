// Package matchers has Gomega matchers that judge a history.
//
// They take a *history.History, or a *history.Recorder, which is judged up to the present moment and so suits
// Eventually and Consistently. An inconclusive history is an error: it fails the assertion with or without Not, and
// keeps Eventually waiting.
package matchers

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// HoldInvariants succeeds if every fault in opts fired, nothing is violated, and no deadline is still open.
func HoldInvariants(opts verify.Options) types.GomegaMatcher {
	return &matcher{opts: opts, want: verify.Pass, claim: "hold the invariants", misuse: check(opts)}
}

// Violate succeeds if every fault in opts fired and the named invariant or expectation is violated. It passes over
// the others.
func Violate(invariant string, opts verify.Options) types.GomegaMatcher {
	misuse := errors.Join(check(opts), suggest.Check("invariant", invariant, names(opts)))

	opts.Ignore = slices.DeleteFunc(names(opts), func(name string) bool { return name == invariant })
	return &matcher{opts: opts, want: verify.Violated, claim: "violate " + invariant, misuse: misuse}
}

func names(opts verify.Options) []string {
	return append(opts.Invariants(), slices.Sorted(maps.Keys(opts.Expectations))...)
}

func check(opts verify.Options) error {
	var errs []error
	if opts.SLO <= 0 {
		errs = append(errs, errors.New("set verify.Options.SLO: the time that a wedge or a wrong status may last"))
	}

	opts.WholeLife = true // It does no harm to ignore what is not judged.
	for _, name := range slices.Concat(opts.Ignore, slices.Sorted(maps.Keys(opts.SLOs))) {
		errs = append(errs, suggest.Check("invariant", name, names(opts)))
	}
	return errors.Join(errs...)
}

type matcher struct {
	opts   verify.Options
	want   verify.Verdict
	claim  string
	misuse error
	result verify.Result
}

func (m *matcher) Match(actual any) (bool, error) {
	h, err := historyOf(actual)
	if err := errors.Join(m.misuse, err); err != nil {
		return false, gomega.StopTrying(err.Error())
	}

	if !slices.ContainsFunc(h.Entries, func(e history.Entry) bool { return e.Object != nil }) {
		return false, errors.New("inconclusive: the history holds no objects. Record them with watch.Start")
	}

	m.result = verify.Judge(h, m.opts)
	if m.result.Verdict == verify.Inconclusive {
		return false, errors.New("inconclusive: " + plain.Text(m.result.Reason))
	}
	return m.result.Verdict == m.want, nil
}

func historyOf(actual any) (*history.History, error) {
	if h, ok := actual.(*history.History); ok && h != nil {
		return h, nil
	}

	recorder, ok := actual.(*history.Recorder)
	if !ok || recorder == nil {
		return nil, fmt.Errorf("expected a *history.History or a *history.Recorder that is not nil, got %T", actual)
	}

	h, _ := recorder.Snapshot()
	if h.End() == nil {
		// Time passes in a wedge though nothing is recorded. The entry is no End, since the watch may still lag behind
		// the requests. The snapshot is clipped, so this appends to a copy.
		h.Entries = append(h.Entries, history.Entry{At: recorder.Now()})
	}
	return h, nil
}

func (m *matcher) FailureMessage(any) string        { return m.explain("to") }
func (m *matcher) NegatedFailureMessage(any) string { return m.explain("not to") }

func (m *matcher) explain(to string) string {
	lines := []string{fmt.Sprintf("Expected the history %s %s, and the verdict is %s", to, m.claim, m.result.Verdict)}
	for _, v := range m.result.Violations {
		lines = append(lines, v.Invariant+": "+v.Message)
	}
	return plain.Text(strings.Join(append(lines, m.result.Notes...), "\n  "))
}
