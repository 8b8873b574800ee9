package explore

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

// faultName cannot be mistaken for an actor that a person named.
const faultName = "the-fault"

// crowding is how many times longer than a clean run a plan may take, since it shares the CPUs with the others.
const crowding = 15

func quietFor(d time.Duration) scenario.Step {
	return scenario.Step{Await: &scenario.Condition{Quiet: scenario.Duration(d)}}
}

// workload returns the subject's steps with a quiet at the end, and before each step that changes an object that
// exists. So the same writes come between the same steps in every run.
func (s *Subject) workload(quiet time.Duration) []scenario.Step {
	var steps []scenario.Step
	seen := map[string]bool{}

	for _, step := range s.base.Steps {
		appliesAgain := (step.Apply != nil || step.ApplyFile != "") && seen[step.String()]
		if step.Patch != nil || step.Delete != nil || step.Finish != "" || appliesAgain {
			steps = append(steps, quietFor(quiet))
		}

		steps = append(steps, step)
		seen[step.String()] = true
	}

	return append(steps, quietFor(quiet))
}

func (s *Subject) actorNames() []string { return slices.Sorted(maps.Keys(s.base.Actors)) }

// clean returns the scenario of a clean run.
func (s *Subject) clean(name string, quiet, slo time.Duration) (*scenario.Scenario, error) {
	c := s.base
	c.Name = name
	c.SLO = scenario.Duration(slo)
	c.Steps = s.workload(quiet)
	c.Arms = map[string]scenario.Arm{scenario.ControlArm: {Use: s.actorNames()}}

	return render(&c)
}

// script returns a plan as a scenario with a control arm and a fault arm. The fault arm is expected to break the
// listed invariants, and end, if any, is the invariant SameEndState.
func (s *Subject) script(m *model, p plan, end scenario.Conditions, violates []string) (*scenario.Scenario, error) {
	c := s.base
	c.Name = p.name
	c.Summary = fmt.Sprintf("%s at %s, in an exploration of %s.", p.kind, p.write, s.base.Name)
	c.SLO = scenario.Duration(p.slo)
	if timeout := (crowding * m.length).Round(time.Second); timeout > c.WaitLimit() {
		c.Timeout = scenario.Duration(timeout)
	}

	c.Actors = s.actorsWithReadiness(m)
	c.Faults = map[string]scenario.Fault{faultName: &p.fault}
	c.Steps = s.steps(m, p)
	c.Arms = map[string]scenario.Arm{
		scenario.ControlArm: {Use: s.actorNames()},
		scenario.FaultArm:   {Use: append(s.actorNames(), faultName), Violates: violates},
	}

	if len(end) > 0 {
		c.Expect = map[string]scenario.Conditions{}
		maps.Copy(c.Expect, s.base.Expect)
		c.Expect[SameEndState] = end
	}

	return render(&c)
}

// actorsWithReadiness returns the actors, with what the clean runs showed of when each is ready.
func (s *Subject) actorsWithReadiness(m *model) map[string]scenario.Actor {
	actors := maps.Clone(s.base.Actors)
	for name, actor := range actors {
		if ready := m.profiles[name].ready; ready != nil {
			actor.Ready = ready
			actors[name] = actor
		}
	}
	return actors
}

// steps is the workload with the fault woven in. Its waits are bounded, since the fault may keep them from ending.
func (s *Subject) steps(m *model, p plan) []scenario.Step {
	steps := s.workload(m.quiet)
	for i, step := range steps {
		awaitsQuiet := step.Await != nil && step.Await.Quiet != 0

		switch {
		case step.AtMost != 0:
		case awaitsQuiet && p.fault.Sticky: // The subject may retry for ever.
			steps[i].AtMost = m.bound(2 * time.Duration(step.Await.Quiet))
		case awaitsQuiet:
		case step.Await != nil, step.Patch != nil, step.Delete != nil:
			steps[i].AtMost = m.bound(m.took[i])
		}
	}
	at := afterCause(steps, p.write.step)

	for _, name := range s.actorNames() {
		if m.profiles[name].exits {
			awaitExit := scenario.Step{Await: &scenario.Condition{Exited: name}, AtMost: m.bound(m.quiet)}
			steps = slices.Insert(steps, len(steps)-1, awaitExit)
		}
	}

	return slices.Concat([]scenario.Step{{Inject: faultName}}, steps[:at], s.stepsAfterFault(m, p), steps[at:])
}

// bound is how long a plan waits for what should take a certain time.
func (m *model) bound(usual time.Duration) scenario.Duration {
	return scenario.Duration((usual + m.slo).Round(time.Second))
}

// afterCause returns the index that follows the actions which led to what happened during a step.
func afterCause(steps []scenario.Step, during int) int {
	at := min(during, len(steps)-1)
	for at > 0 && steps[at].Await != nil {
		at--
	}

	// The workload ends with a wait, so this stops.
	for steps[at].Await == nil {
		at++
	}
	return at
}

// stepsAfterFault wait for the fault, and then do for a controller what its Deployment and its network would.
func (s *Subject) stepsAfterFault(m *model, p plan) []scenario.Step {
	steps := []scenario.Step{{Await: &scenario.Condition{Fired: faultName}}}

	pause := quietFor(m.quiet)
	if p.kind.crashes() && len(s.remedies) > 0 {
		pause = quietFor(max(m.quiet, 2*s.grace)) // No remedy can act in less than its grace.
	}
	pause.With = faultName

	owner := p.write.owner()
	mayExit := p.kind.crashes() || !p.write.byChild()

	switch {
	case p.kind == FrozenWatch:
		return append(steps, pause, scenario.Step{Release: faultName})
	case m.isController(owner) && mayExit:
		return append(steps, pause, scenario.Step{Start: owner, With: faultName})
	}
	return steps
}
