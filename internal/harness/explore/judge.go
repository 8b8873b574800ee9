package explore

import (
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
	// Skipped is a plan that the cluster cannot run, or that the budget, an interruption or a broken cluster cut off.
	Skipped verify.Verdict = "skipped"
)

// maxShown is the number of differences that a finding holds a replay to.
const maxShown = 3

// exitSuccess is history.Process.Exit for the exit code 0.
const exitSuccess = "exit status 0"

// outcome is the judgement of one run of a plan.
type outcome struct {
	verify.Result
	damage damage
	// end is set if only SameEndState is broken. It holds the conditions by which a replay shows that.
	end scenario.Conditions
}

// judge adds the comparison of end states to what the invariants say.
func (p plan) judge(h *history.History, invariants verify.Result) outcome {
	if invariants.Verdict == verify.Inconclusive {
		return outcome{Result: verify.Result{Verdict: verify.Inconclusive, Reason: invariants.Reason}}
	}

	// The run's own expectation of the end state only gave it the time to get there. The comparison says more.
	o := outcome{Result: verify.Result{Verdict: verify.Pass}}
	o.Violations = slices.DeleteFunc(slices.Clone(invariants.Violations), func(v verify.Violation) bool {
		return v.Invariant == SameEndState
	})

	if root, broken := p.model.rootDamage(invariants, h); broken {
		o.Verdict, o.damage = verify.Violated, root
		return o
	}
	if !p.changesOutcome {
		o.compareEnd(p, h)
	}
	return o
}

func (o *outcome) compareEnd(p plan, h *history.History) {
	differences := p.model.end.compare(h)
	gaveUp := p.gaveUp(h)
	sentByTarget := func(r history.Request) bool { return r.Actor == p.start().Actor }

	switch {
	case len(differences) == 0:
	case gaveUp && leftBehind(h, sentByTarget):
		o.Verdict, o.Reason = Partial, differences[0].message
	case gaveUp || p.model.reportedFailure(h, differences):
		o.Reason = "it failed cleanly, and left nothing behind"
	default:
		o.Verdict, o.damage = verify.Violated, p.model.endDamage(differences, h)
		for _, d := range differences[:min(len(differences), maxShown)] {
			o.Violations = append(o.Violations, verify.Violation{Invariant: SameEndState, Message: d.message, At: h.Length()})
			o.end = append(o.end, d.condition)
		}
	}
}

// expectsEnd reports whether the plan should end as a clean run does, and so is given its SLO to get there.
func (p plan) expectsEnd() bool {
	mayStayDead := (p.kind.crashes() || p.kind == Rerun) && !p.model.isController(p.write.owner())
	return !p.changesOutcome && !p.persists() && !mayStayDead && (p.first == nil || p.first.expectsEnd())
}

// gaveUp reports whether a fault hit a command that runs once, which then made no claim to have succeeded.
func (p plan) gaveUp(h *history.History) bool {
	if p.first != nil && p.first.gaveUp(h) {
		return true
	}

	if p.model.isController(p.write.owner()) {
		// A child's exit is not recorded. A crash hits its parent, and an error or a lost reply may fairly end it.
		return p.write.byChild() && (p.persists() || p.kind == LostReply)
	}

	for _, e := range slices.Backward(h.Entries) {
		if e.Process != nil && e.Process.Actor == p.write.owner() && e.Process.State == history.Exited {
			return e.Process.Exit != exitSuccess
		}
	}
	return p.persists() // It is still trying.
}

// reportedFailure reports whether a controller has nothing to show for its work, and says so in a status.
func (m *model) reportedFailure(h *history.History, differences []difference) bool {
	saysSo := has(differences, newStatus) || m.end.hasNewMessage(h)
	return saysSo && has(differences, missingObject) && !leftBehind(h, creates)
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
			return !takesBack(r, writes)
		}

		return slices.ContainsFunc(objects, func(o history.Object) bool {
			return o.Resource == r.Resource && matches(r.Name, o.Name)
		})
	})
}

// takesBack reports whether a deletion is of something that one of the writes created.
func takesBack(deletion history.Request, writes []history.Request) bool {
	return slices.ContainsFunc(writes, func(made history.Request) bool {
		named := deletion.Name == "" || matches(made.Name, deletion.Name)
		return creates(made) && made.Resource == deletion.Resource && named
	})
}
