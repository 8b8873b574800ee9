package explore

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/chaos/nodefault"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

// nodeTime allows for the time that a node takes to notice a fault, in which a write is held back.
const nodeTime = 15 * time.Second

// nodePlans break the driver's node at each stage of the first driver's start: before its pod is created, and before
// each write that follows until the workload acts again.
func (m *model) nodePlans(kind Fault) []plan {
	first := slices.IndexFunc(m.writes, write.createsPod)
	if first < 0 || !m.subject.namesNode() {
		return nil
	}

	var plans []plan
	for _, w := range m.writes[first:] {
		if m.causeOf(w) != m.causeOf(m.writes[first]) {
			break
		}

		p := m.plan(kind, w, holding(w))
		p.later = map[string]scenario.Fault{nextFaultName: &scenario.NodeFault{Node: nodefault.Fault(kind)}}
		p.slo += nodeTime
		p.changesOutcome, p.endsWorkload = true, true

		p.then(scenario.Step{Inject: nextFaultName}, scenario.Step{Release: faultName})
		plans = append(plans, p)
	}
	return plans
}

// namesNode reports whether the workload puts its driver on the node that a fault can break.
func (s *Subject) namesNode() bool {
	text, _ := json.Marshal(s.base) // A scenario is JSON.
	return bytes.Contains(text, []byte("{{"+scenario.Node+"}}"))
}
