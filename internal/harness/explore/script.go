package explore

import (
	"maps"
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify/history"
)

// crowding is how many times longer than a clean run a plan may take, since it shares the CPUs with the others.
const crowding = 15

func quietFor(d time.Duration) scenario.Step {
	return scenario.Step{Await: &scenario.Condition{Quiet: scenario.Duration(d)}}
}

func awaitFired(fault string) scenario.Step {
	return scenario.Step{Await: &scenario.Condition{Fired: fault}}
}

func awaitSettled() scenario.Step { return scenario.Step{Await: &scenario.Condition{Settled: true}} }

func changesObjects(step scenario.Step) bool {
	return step.Apply != nil || step.ApplyFile != "" || step.Patch != nil || step.Delete != nil || step.Finish != ""
}

// stepsDoneBy returns the number of the last step that had ended by a time.
func stepsDoneBy(h *history.History, at time.Duration) int {
	done := 0
	for _, e := range h.Entries {
		if e.Step != nil && e.At <= at {
			done = e.Step.Number
		}
	}
	return done
}

// workload returns the subject's steps with a quiet at the end, before a kill, and before each step that changes an
// object that exists. So the same writes come between the same steps in every run.
func (s *Subject) workload(quiet time.Duration) []scenario.Step {
	var steps []scenario.Step
	seen := map[string]bool{}

	for _, step := range s.base.Steps {
		creates := (step.Apply != nil || step.ApplyFile != "") && !seen[step.String()]
		if changesObjects(step) && !creates || step.Inject != "" {
			steps = append(steps, quietFor(quiet))
		}

		steps = append(steps, step)
		seen[step.String()] = true
	}

	return append(steps, quietFor(quiet))
}

func (s *Subject) actorNames() []string { return slices.Sorted(maps.Keys(s.base.Actors)) }

// uses lists what every arm uses: the actors, and the kills that are part of the workload.
func (s *Subject) uses() []string {
	return slices.Concat(s.actorNames(), slices.Sorted(maps.Keys(s.base.Faults)))
}

// clean returns the scenario of a clean run.
func (s *Subject) clean(name string, quiet, slo time.Duration) (*scenario.Scenario, error) {
	c := s.base
	c.Name = name
	c.SLO = scenario.Duration(slo)
	c.Steps = s.workload(quiet)
	c.Arms = map[string]scenario.Arm{scenario.ControlArm: {Use: s.uses()}}

	return render(&c)
}

// script is what a scenario of a plan has beside the plan itself.
type script struct {
	summary string
	steps   []scenario.Step
	// end, if set, is the invariant SameEndState.
	end scenario.Conditions
	// violates is what the fault arm is expected to break.
	violates []string
}

// firstScript is for the plan's first run, which is expected to break nothing.
func (p plan) firstScript() script {
	first := script{summary: "What happens when " + p.when() + ".", steps: p.allSteps()}
	if p.expectsEnd() {
		first.end = p.model.end.conditions()
	}
	return first
}

// scenario returns the plan as a scenario with a control arm and a fault arm.
func (p plan) scenario(with script) (*scenario.Scenario, error) {
	s := p.model.subject

	c := s.base
	c.Name, c.Summary, c.Steps = p.name, with.summary, with.steps
	c.SLO = scenario.Duration(p.slo + p.downtime())
	if timeout := (crowding * p.model.length).Round(time.Second); timeout > c.WaitLimit() {
		c.Timeout = scenario.Duration(timeout)
	}

	c.Actors, c.Faults = p.actors(), p.faults()
	c.Arms = map[string]scenario.Arm{
		scenario.ControlArm: {Use: s.uses()},
		scenario.FaultArm:   {Use: slices.Concat(s.actorNames(), slices.Sorted(maps.Keys(c.Faults))), Violates: with.violates},
	}

	if len(with.end) > 0 {
		c.Expect = map[string]scenario.Conditions{SameEndState: with.end}
		for name, conditions := range s.base.Expect {
			if name != SameEndState {
				c.Expect[name] = conditions
			}
		}
	}

	return render(&c)
}

// actors returns the actors, with what the clean runs showed of when each is ready.
func (p plan) actors() map[string]scenario.Actor {
	actors := maps.Clone(p.model.subject.base.Actors)
	for name, actor := range actors {
		profile := p.model.profiles[name]
		if profile.ready != nil {
			actor.Ready = profile.ready
		}

		// In an outage no watch is accepted, so any request will have to do.
		if p.kind == Outage && name == p.write.owner() && !profile.readyUnasked {
			actor.Ready = &apiproxy.Match{Actor: name}
		}
		actors[name] = actor
	}
	return actors
}

func (p plan) faults() map[string]scenario.Fault {
	faults := map[string]scenario.Fault{}
	maps.Copy(faults, p.model.subject.base.Faults)
	maps.Copy(faults, p.later)
	for name, fault := range p.armed {
		faults[name] = fault
	}
	return faults
}

// downtime is what the SLO allows for a controller that the plan kills and starts again.
func (p plan) downtime() time.Duration {
	kills := p.kind == LateChild
	for _, fault := range p.armed {
		kills = kills || fault.Do == apiproxy.KillBefore || fault.Do == apiproxy.KillAfter
	}

	if kills && p.model.isController(p.write.owner()) {
		return p.model.downtime
	}
	return 0
}

// persists reports whether the plan refuses a write to the end, however often it is sent.
func (p plan) persists() bool {
	if p.kind == Refusal {
		return false
	}

	for _, fault := range p.armed {
		if fault.Sticky && fault.Do == apiproxy.Answer {
			return true
		}
	}
	return false
}

// allSteps is the workload with the plan's steps woven in.
func (p plan) allSteps() []scenario.Step {
	m := p.model
	workload := p.boundedWorkload()
	at := m.causeOf(p.start())

	var steps []scenario.Step
	for _, name := range slices.Sorted(maps.Keys(p.armed)) {
		steps = append(steps, scenario.Step{Inject: name})
	}
	steps = slices.Concat(steps, workload[:at], p.steps)

	last := len(workload) - 1
	if p.endsWorkload && len(m.subject.base.Faults) == 0 {
		return append(steps, workload[last])
	}

	steps = append(steps, workload[at:last]...)
	for _, name := range m.subject.actorNames() {
		if m.profiles[name].exits {
			steps = append(steps, scenario.Step{Await: &scenario.Condition{Exited: name}, AtMost: m.bound(m.quiet)})
		}
	}
	return append(steps, workload[last])
}

// boundedWorkload bounds the workload's waits, since the fault may keep them from ending.
func (p plan) boundedWorkload() []scenario.Step {
	m := p.model

	steps := m.subject.workload(m.quiet)
	for i, step := range steps {
		awaitsQuiet := step.Await != nil && step.Await.Quiet != 0

		switch {
		case step.AtMost != 0:
		case awaitsQuiet && p.persists(): // The subject may retry for ever.
			steps[i].AtMost = m.bound(2 * time.Duration(step.Await.Quiet))
		case awaitsQuiet:
		case step.Await != nil, step.Patch != nil, step.Delete != nil:
			steps[i].AtMost = m.bound(m.took[i])
		}
	}
	return steps
}

// bound is how long a plan waits for what should take a certain time.
func (m *model) bound(usual time.Duration) scenario.Duration {
	return scenario.Duration((usual + m.slo).Round(time.Second))
}

// causeOf returns the index of the workload's step that follows the actions which led to a write.
func (m *model) causeOf(w write) int {
	steps := m.subject.workload(0)

	at := min(w.step, len(steps)-1)
	for at > 0 && steps[at].Await != nil {
		at--
	}

	// The workload ends with a wait, so this stops.
	for steps[at].Await == nil {
		at++
	}
	return at
}
