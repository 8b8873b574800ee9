package explore

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// The verdicts that a plan can have beside those of verify.
const (
	// Partial is half-done work that a command left when it was killed or failed, and that breaks no invariant.
	Partial verify.Verdict = "partial"
	// Skipped is a plan that the budget or an interruption cut off.
	Skipped verify.Verdict = "skipped"
)

// outcome is the judgement of one run of a plan.
type outcome struct {
	verify.Result
	// end holds the conditions by which a replay shows the violation of SameEndState.
	end scenario.Conditions
	// cause is the same for violations that leave the same damage.
	cause string
}

// judge adds the comparison of end states to what the invariants say.
func (m *model) judge(p plan, h *history.History, invariants verify.Result) outcome {
	if invariants.Verdict == verify.Inconclusive {
		return outcome{Result: verify.Result{Verdict: verify.Inconclusive, Reason: invariants.Reason}}
	}
	o := outcome{Result: verify.Result{Verdict: verify.Pass}}
	var causes []string
	for _, v := range invariants.Violations {
		if v.Invariant != SameEndState {
			o.Violations, causes = append(o.Violations, v), append(causes, v.Invariant+": "+m.general(v.Message, h))
		}
	}
	differences := m.end.compare(h)
	switch excused := m.gaveUp(p, h); {
	case len(differences) == 0:
	case excused && leftBehind(h, func(r history.Request) bool { return r.Actor == p.write.Actor }):
		o.Verdict, o.Reason = Partial, differences[0].message
	case excused || reportedFailure(h, differences):
		o.Reason = "it failed cleanly, and left nothing behind"
	default:
		if len(causes) == 0 {
			causes = []string{fmt.Sprint(differences[0].subject, has(differences, missingObject), has(differences, extraObject))}
		}
		for _, d := range differences[:min(len(differences), maxShown)] {
			o.Violations = append(o.Violations, verify.Violation{Invariant: SameEndState, Message: d.message, At: h.Length()})
			o.end = append(o.end, d.condition)
		}
	}
	if len(o.Violations) > 0 {
		slices.Sort(causes)
		o.Verdict, o.Reason, o.cause = verify.Violated, "", strings.Join(slices.Compact(causes), "\n")
	}
	return o
}

// expectsEnd reports whether the plan should end as a clean run does, and so is given its SLO to get there.
func (m *model) expectsEnd(p plan) bool {
	return !p.fault.Sticky && (!p.kind.crashes() || m.habits[p.write.owner()].controller)
}

// gaveUp reports whether the fault hit a command that runs once, which then made no claim to have succeeded.
func (m *model) gaveUp(p plan, h *history.History) bool {
	if m.habits[p.write.owner()].controller {
		// A child's exit is not recorded. A crash hits its parent, and any other fault may fairly end it.
		return p.write.Actor != p.write.owner() && !p.kind.crashes() && p.kind != FrozenWatch
	}
	for _, e := range slices.Backward(h.Entries) {
		if e.Process != nil && e.Process.Actor == p.write.owner() && e.Process.State == history.Exited {
			return e.Process.Exit != "exit status 0"
		}
	}
	return p.fault.Sticky // It is still trying.
}

// reportedFailure reports whether a controller has nothing to show for its work, and says so in a status.
func reportedFailure(h *history.History, differences []difference) bool {
	return has(differences, newStatus) && has(differences, missingObject) && !leftBehind(h, creates)
}

func has(differences []difference, sort differenceSort) bool {
	return slices.ContainsFunc(differences, func(d difference) bool { return d.sort == sort })
}

func creates(r history.Request) bool {
	return (r.Verb == "create" || r.Verb == "apply") && r.Subresource == ""
}

// leftBehind reports whether any of the selected writes still has its effect at the end.
func leftBehind(h *history.History, selected func(history.Request) bool) bool {
	objects, writes := h.Objects(), applied(h)
	return slices.ContainsFunc(writes, func(r history.Request) bool {
		switch {
		case !selected(r):
			return false
		case r.Namespace == "":
			return true // It is outside the namespace, and so outside the record.
		case strings.HasPrefix(r.Verb, "delete"):
			return !slices.ContainsFunc(writes, func(made history.Request) bool {
				return creates(made) && made.Resource == r.Resource && (r.Name == "" || matches(made.Name, r.Name))
			})
		}
		return slices.ContainsFunc(objects, func(o history.Object) bool { return o.Resource == r.Resource && matches(r.Name, o.Name) })
	})
}

var (
	nameInText = regexp.MustCompile(`[a-z0-9]+([-.][a-z0-9]+)+`)
	number     = regexp.MustCompile(`[0-9.]+m?`)
)

// general returns a message without its generated names and its measurements.
func (m *model) general(message string, h *history.History) string {
	return number.ReplaceAllString(nameInText.ReplaceAllStringFunc(message, func(name string) string { return m.names.pattern(name, h.Namespace) }), "")
}
