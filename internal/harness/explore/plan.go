package explore

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

// The names of a plan's faults, which cannot be mistaken for actors that a person named.
const (
	// faultName is the fault at the plan's write.
	faultName = "the-fault"
	// nextFaultName is what follows it, if anything does.
	nextFaultName = "the-next-fault"
)

// plan is one fault at one write.
type plan struct {
	model *model
	name  string
	kind  Fault
	write write
	slo   time.Duration

	// armed holds the faults that are armed before the workload starts, and later those that steps inject.
	armed map[string]*scenario.RequestFault
	later map[string]scenario.Fault
	// steps follow the workload's action that leads to the write. With endsWorkload, nothing follows them.
	steps        []scenario.Step
	endsWorkload bool
	// changesOutcome is set if the run need not end as a clean one does. Only the invariants judge it then.
	changesOutcome bool
	// first is the plan whose recovery makes the write, if this is the second of a pair.
	first *plan
}

// planAll goes fault by fault. A system's workloads have much in common, and each situation in them is tried once.
func planAll(models []*model, faults []Fault) []plan {
	var all []plan
	tried := map[string]bool{}

	for _, fault := range faults {
		for _, m := range models {
			for _, p := range fault.kind().plans(m, fault) {
				situation := p.situation()
				if m.subject.workloadName == "" || !tried[situation] {
					all = append(all, p)
				}
				tried[situation] = true
			}
		}
	}
	return withUniqueNames(all)
}

// situation is the same for plans that put one fault on the same write, while the same application is in the same
// state. A spark-submit knows nothing of either, so they count only for its first write, the pod.
func (p plan) situation() string {
	s, w := p.model.subject, p.write
	parts := []any{s.base.Actors, s.base.Faults, p.kind, w.Match}

	if !w.byChild() || w.createsPod() {
		parts = append(parts, w.state)
		if app := s.applicationBefore(p.model.causeOf(w)); app != nil {
			parts = append(parts, app.manifest)
		}
	}

	text, _ := json.Marshal(parts) // A scenario is JSON.
	return string(text)
}

// withUniqueNames tells apart the plans whose writes differ only in their actor or their punctuation.
func withUniqueNames(plans []plan) []plan {
	taken := map[string]bool{}
	for i, p := range plans {
		if taken[p.name] {
			plans[i].name = hashed(p.name, p.row())
		}
		taken[plans[i].name] = true
	}
	return plans
}

// plan returns a plan that arms a fault for a write, and waits for it to fire.
func (m *model) plan(kind Fault, w write, fault *scenario.RequestFault) plan {
	p := plan{
		model: m, kind: kind, write: w, slo: m.slo,
		armed: map[string]*scenario.RequestFault{faultName: fault},
		steps: []scenario.Step{awaitFired(faultName)},
	}
	p.name = p.makeName()
	return p
}

// then adds steps that only the arm with the plan's faults takes.
func (p *plan) then(steps ...scenario.Step) {
	for _, step := range steps {
		if step.Inject == "" && step.Release == "" && (step.Await == nil || step.Await.Fired == "") {
			step.With = faultName
		}
		p.steps = append(p.steps, step)
	}
}

// start returns the write at which the plan's first fault strikes.
func (p plan) start() write {
	if p.first != nil {
		return p.first.write
	}
	return p.write
}

// row is the plan's row in the grid.
func (p plan) row() string {
	if p.first != nil {
		return fmt.Sprintf("%s, after %s", p.model.subject.labelled(p.write.String()), p.first.name)
	}
	return p.model.subject.labelled(p.write.String())
}

// when says what the plan does, as the end of a sentence.
func (p plan) when() string {
	program := p.write.owner()
	if program == commandActor {
		program = "program"
	}

	text := fmt.Sprintf(p.kind.kind().when, "the "+program, p.write.inWords())
	if p.first != nil {
		return p.first.when() + ", and then " + text
	}
	return text
}

// maxName is the longest name that a scenario may have.
const maxName = 63

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// makeName gives a name such as crash-after-pi-resuming-to-submitted.
func (p plan) makeName() string {
	w := p.write

	words := []string{p.model.subject.workloadName, string(p.kind)}
	if p.first != nil {
		words = []string{p.first.name, "then", string(p.kind)}
	}

	if change := cmp.Or(strings.TrimPrefix(w.values(), "from "), w.field()); change != "" {
		words = append(words, w.Name, change, w.ordinal())
	} else {
		words = append(words, w.Verb, w.Resource, w.Name, w.ordinal())
	}

	name := strings.ToLower(strings.Join(words, " "))
	name = strings.Trim(notInName.ReplaceAllString(name, "-"), "-")
	if len(name) > maxName {
		return hashed(name, name)
	}
	return name
}

// hashed ends a name with the hash of a text, and shortens it as far as that needs.
func hashed(name, text string) string {
	suffix := fmt.Sprintf("-%08x", crc32.ChecksumIEEE([]byte(text)))

	name = name[:min(len(name), maxName-len(suffix))]
	return strings.TrimRight(name, "-") + suffix
}
