package explore

import (
	"net/http"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

// requestFaults holds what each fault that strikes a write itself does.
var requestFaults = map[Fault]scenario.RequestFault{
	CrashBefore: {Do: apiproxy.KillBefore},
	CrashAfter:  {Do: apiproxy.KillAfter},
	Error500:    {Do: apiproxy.Answer, Code: http.StatusInternalServerError},
	Error409:    {Do: apiproxy.Answer, Code: http.StatusConflict},
	Error429:    {Do: apiproxy.Answer, Code: http.StatusTooManyRequests},
	LostReply:   {Do: apiproxy.DropReply},
	FrozenWatch: {Do: apiproxy.FreezeWatch},
}

func (m *model) requestPlans(kind Fault) []plan {
	var plans []plan
	for _, w := range m.writes {
		plans = append(plans, m.requestPlan(kind, w))
	}
	return plans
}

// requestPlan strikes a write, and then does for a controller what its Deployment would.
func (m *model) requestPlan(kind Fault, w write) plan {
	fault := m.faultAt(kind, w)
	p := m.plan(kind, w, fault)
	if fault.Sticky {
		p.slo += m.cleanUp
	}

	mayExit := kind.crashes() || !w.byChild()
	if m.isController(w.owner()) && mayExit {
		p.then(m.pauseAfter(kind), scenario.Step{Start: w.owner()})
	}
	return p
}

func (m *model) faultAt(kind Fault, w write) *scenario.RequestFault {
	f := aimed(requestFaults[kind], w)
	if kind.crashes() && w.byChild() {
		f.Target = w.owner() // A child dies with its container.
	}

	// A controller must get over an error that passes. In any other program the client's retries would hide it.
	f.Sticky = f.Code != 0 && !m.isController(w.Actor)
	return f
}

// holding keeps a write back until it is released, and with it any retry.
func holding(w write) *scenario.RequestFault {
	return aimed(scenario.RequestFault{Do: apiproxy.Hold, Sticky: true}, w)
}

func aimed(f scenario.RequestFault, w write) *scenario.RequestFault {
	f.Request = &w.Match
	if w.nth > 1 {
		f.Nth = w.nth
	}
	return &f
}

// pauseAfter is the wait before a controller is restarted.
func (m *model) pauseAfter(kind Fault) scenario.Step {
	if kind.crashes() {
		return quietFor(max(m.quiet, 2*m.subject.grace)) // No remedy can act in less than its grace.
	}
	return quietFor(m.quiet)
}

// briefPause is the wait before a fault is released, if a controller may never come to rest while it lasts.
func (m *model) briefPause() scenario.Step {
	pause := quietFor(m.quiet)
	pause.AtMost = scenario.Duration(2 * m.quiet)
	return pause
}

// freezePlans keep a controller from seeing each of its own writes that it would see at all.
func (m *model) freezePlans(kind Fault) []plan {
	type freeze struct{ watch, after string }
	planned := map[freeze]bool{}

	var plans []plan
	for i, w := range m.writes {
		resource, _, _ := strings.Cut(w.Resource, "/")
		owner := m.profiles[w.owner()]
		if !owner.controller || !slices.Contains(owner.watches, resource) {
			continue
		}

		// The watch freezes on the write before, where a fault can name that, since the write's own event races its reply.
		fault := requestFaults[kind]
		fault.Request, fault.After = &apiproxy.Match{Actor: w.owner(), Verb: "watch", Resource: resource}, &w.Match
		if before := m.writes[max(0, i-1)]; before.nth == 1 && before.step == w.step {
			fault.After = &before.Match
		}

		f := freeze{fault.Request.String(), fault.After.String()}
		if planned[f] {
			continue
		}
		planned[f] = true

		p := m.plan(kind, w, &fault)
		p.then(m.briefPause(), scenario.Step{Release: faultName})
		plans = append(plans, p)
	}
	return plans
}
