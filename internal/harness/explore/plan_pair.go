package explore

import (
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify/history"
)

// pairs returns the plans that repeat a plan, and strike again at a write that only its recovery made. h is the history
// of the plan's run, whose steps those were.
func (p plan) pairs(h *history.History, steps []scenario.Step, faults []Fault) []plan {
	if !p.kind.pairs() || p.first != nil {
		return nil
	}

	var plans []plan
	for _, w := range p.model.recoveryWrites(h, steps) {
		for _, kind := range faults {
			if kind.pairs() {
				plans = append(plans, p.followedBy(p.model.requestPlan(kind, w)))
			}
		}
	}
	return plans
}

// pairs reports whether the fault can be one of a pair.
func (f Fault) pairs() bool { return requestFaults[f].Do != "" && f != FrozenWatch }

func (p plan) followedBy(second plan) plan {
	pair := second
	pair.first = &p
	pair.name = pair.makeName()
	pair.slo = max(p.slo, second.slo)

	pair.armed = map[string]*scenario.RequestFault{faultName: p.armed[faultName], nextFaultName: second.armed[faultName]}
	pair.steps = slices.Concat(p.steps, []scenario.Step{awaitFired(nextFaultName)}, second.steps[1:])
	return pair
}

// recoveryWrites returns the writes that no clean run made, up to the workload's next action after the fault.
func (m *model) recoveryWrites(h *history.History, steps []scenario.Step) []write {
	from, until := recoveryIn(h, steps)
	sent := applied(h)

	var writes []write
	for i, r := range sent {
		if r.Sent < from || r.Sent > until || m.subject.spares(r.Actor) {
			continue
		}

		w := m.waysToSelect(sent[:i+1], h.Namespace)[0]
		if slices.ContainsFunc(m.clean, w.isIn) {
			continue
		}

		// Unless it goes by content, a fault also counts the requests that were refused.
		w.nth = 0
		for _, e := range h.Entries {
			if e.Request != nil && e.Request.Sent <= r.Sent && w.Matches(*e.Request) {
				w.nth++
			}
		}
		writes = append(writes, w)
	}
	return writes
}

// recoveryIn returns when the fault fired, and when the wait before the workload's next action ended.
func recoveryIn(h *history.History, steps []scenario.Step) (from, until time.Duration) {
	for _, e := range h.Entries {
		switch {
		case e.Fault != nil && e.Fault.Name == faultName && e.Fault.State == history.Fired:
			from = e.At
		case from > 0 && e.Step != nil && e.Step.Number < len(steps) && changesObjects(steps[e.Step.Number]):
			return from, e.At
		}
	}
	return from, h.Length()
}
