package explore

import (
	"net/http"
	"time"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

const (
	// outageLength outlasts the retries of fabric8's client, which take 19 seconds.
	outageLength = 25 * time.Second
	// longestBackoff is how long client-go may wait before it lists again.
	longestBackoff = time.Minute
)

// rerunPlans kill a command after a write and run it again, as a scheduler would.
func (m *model) rerunPlans(kind Fault) []plan {
	var plans []plan
	for _, w := range m.writes {
		if m.isController(w.owner()) || m.subject.base.Actors[w.owner()].Traits().InPods {
			continue
		}

		p := m.plan(kind, w, m.faultAt(CrashAfter, w))
		p.then(quietFor(m.quiet), scenario.Step{Start: w.owner()}, quietFor(m.quiet))
		plans = append(plans, p)
	}
	return plans
}

// refusalPlans answer a controller's write with 500 until it pauses. One error may be made good by a reconcile that was
// due anyway, and only a controller that asks for another by itself gets over these.
func (m *model) refusalPlans(kind Fault) []plan {
	var plans []plan
	for _, w := range m.writes {
		if !m.isController(w.Actor) {
			continue
		}

		fault := m.faultAt(Error500, w)
		fault.Sticky = true

		p := m.plan(kind, w, fault)
		p.slo += 2 * m.quiet
		p.then(m.briefPause(), scenario.Step{Release: faultName}, scenario.Step{Start: w.owner()})
		plans = append(plans, p)
	}
	return plans
}

// outagePlans restart a controller while the API server answers it with 503. They start from the states in which the
// workload rests, since no other could outlast the outage within its SLO.
func (m *model) outagePlans(kind Fault) []plan {
	var plans []plan
	for i, w := range m.writes {
		owner := w.owner()
		rests := i == len(m.writes)-1 || m.causeOf(m.writes[i+1]) != m.causeOf(w)
		if !rests || !m.isController(owner) || len(m.profiles[owner].watches) == 0 {
			continue
		}

		p := m.plan(kind, w, m.faultAt(CrashAfter, w))
		p.later = map[string]scenario.Fault{nextFaultName: &scenario.RequestFault{
			Request: &apiproxy.Match{Actor: owner}, Do: apiproxy.Answer, Code: http.StatusServiceUnavailable, Sticky: true,
		}}

		start := scenario.Step{Start: owner}
		givesUp := scenario.Step{Await: &scenario.Condition{Exited: owner}, AtMost: scenario.Duration(outageLength)}
		p.then(quietFor(m.quiet), scenario.Step{Inject: nextFaultName}, start, awaitFired(nextFaultName), givesUp)

		// It may still give up after the outage, while its client backs off. Its Deployment would start it again.
		p.then(scenario.Step{Release: nextFaultName}, start)
		for _, resource := range sortedSet(m.profiles[owner].watches) {
			watch := &apiproxy.Match{Actor: owner, Verb: "watch", Resource: resource}
			p.then(scenario.Step{Await: &scenario.Condition{Request: watch}, AtMost: scenario.Duration(longestBackoff)}, start)
		}
		plans = append(plans, p)
	}
	return plans
}

// lateChildPlans kill a controller alone. Its spark-submit goes on with a write once the successor has come to rest.
func (m *model) lateChildPlans(kind Fault) []plan {
	var plans []plan
	for _, w := range m.writes {
		if !w.byChild() || !m.isController(w.owner()) {
			continue
		}

		// The successor's own spark-submit is not held.
		p := m.plan(kind, w, aimed(scenario.RequestFault{Do: apiproxy.Hold}, w))
		p.later = map[string]scenario.Fault{nextFaultName: &scenario.KillFault{Kill: w.owner(), ProcessOnly: true}}
		p.slo += 2 * m.quiet

		p.then(scenario.Step{Inject: nextFaultName}, scenario.Step{Start: w.owner()})
		p.then(quietFor(m.quiet), scenario.Step{Release: faultName})
		plans = append(plans, p)
	}
	return plans
}
