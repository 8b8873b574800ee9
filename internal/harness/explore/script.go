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

// maxShown is the number of differences that a finding holds a replay to.
const maxShown = 3

// crowding is how many times longer than a clean run a plan may take, since it shares the CPUs with the others.
const crowding = 15

func quietFor(d time.Duration) scenario.Step {
	return scenario.Step{Await: &scenario.Condition{Quiet: scenario.Duration(d)}}
}

// workload returns the subject's steps with a quiet at the end, and before each step that changes an object that
// exists. So the same writes come between the same steps in every run.
func (s *Subject) workload(quiet time.Duration) (steps []scenario.Step) {
	seen := map[string]bool{}
	for _, step := range s.base.Steps {
		if step.Patch != nil || step.Delete != nil || step.Finish != "" || step.Apply != nil && seen[step.String()] {
			steps = append(steps, quietFor(quiet))
		}
		steps, seen[step.String()] = append(steps, step), true
	}
	return append(steps, quietFor(quiet))
}

func (s *Subject) actorNames() []string { return slices.Sorted(maps.Keys(s.base.Actors)) }

// clean returns the scenario of a clean run.
func (s *Subject) clean(name string, quiet, slo time.Duration) (*scenario.Scenario, error) {
	c := s.base
	c.Name, c.SLO, c.Steps = name, scenario.Duration(slo), s.workload(quiet)
	c.Arms = map[string]scenario.Arm{scenario.ControlArm: {Use: s.actorNames()}}
	return render(&c)
}

// script returns a plan as a scenario with a control arm and a fault arm. The fault arm is expected to break the
// listed invariants, and end, if any, is the invariant SameEndState.
func (s *Subject) script(m *model, p plan, end scenario.Conditions, violates []string) (*scenario.Scenario, error) {
	c := s.base
	c.Name, c.SLO, c.Steps = p.name, scenario.Duration(p.slo), s.steps(m, p)
	if patience := (crowding * m.length).Round(time.Second); patience > c.Patience() {
		c.Timeout = scenario.Duration(patience)
	}
	c.Summary = fmt.Sprintf("%s at %s, in an exploration of %s.", p.kind, p.write, s.base.Name)
	c.Faults = map[string]scenario.Fault{faultName: &p.fault}
	c.Arms = map[string]scenario.Arm{
		scenario.ControlArm: {Use: s.actorNames()},
		scenario.FaultArm:   {Use: append(s.actorNames(), faultName), Violates: violates},
	}
	c.Actors = maps.Clone(c.Actors)
	for name, actor := range c.Actors {
		if ready := m.habits[name].ready; ready != nil {
			actor.Ready = ready
			c.Actors[name] = actor
		}
	}
	if len(end) > 0 {
		c.Expect = map[string]scenario.Conditions{}
		maps.Copy(c.Expect, s.base.Expect)
		c.Expect[SameEndState] = end
	}
	return render(&c)
}

// steps is the workload with the fault woven in. Its waits are bounded, since the fault may keep them from ending.
func (s *Subject) steps(m *model, p plan) []scenario.Step {
	steps := s.workload(m.quiet)
	bound := func(took time.Duration) scenario.Duration {
		return scenario.Duration((took + m.slo).Round(time.Second))
	}
	for i, step := range steps {
		waits := step.Patch != nil || step.Delete != nil || step.Await != nil && step.Await.Quiet == 0
		if waits && step.AtMost == 0 {
			steps[i].AtMost = bound(m.took[i])
		} else if step.Await != nil && p.fault.Sticky && step.AtMost == 0 { // It may retry for ever.
			steps[i].AtMost = bound(2 * time.Duration(step.Await.Quiet))
		}
	}
	at := afterCause(steps, p.write.step)
	for _, name := range s.actorNames() {
		if last := len(steps) - 1; m.habits[name].exits {
			steps = slices.Insert(steps, last, scenario.Step{Await: &scenario.Condition{Exited: name}, AtMost: bound(m.quiet)})
		}
	}
	return slices.Concat([]scenario.Step{{Inject: faultName}}, steps[:at], s.aftermath(m, p), steps[at:])
}

// afterCause returns the index that follows the actions which led to what happened during a step.
func afterCause(steps []scenario.Step, during int) int {
	at := min(during, len(steps)-1)
	for at > 0 && steps[at].Await != nil {
		at--
	}
	for steps[at].Await == nil {
		at++
	}
	return at
}

// aftermath waits for the fault, and then does for a controller what its Deployment and its network would.
func (s *Subject) aftermath(m *model, p plan) []scenario.Step {
	steps := []scenario.Step{{Await: &scenario.Condition{Fired: faultName}}}
	pause := quietFor(m.quiet)
	if p.kind.crashes() && len(s.remedies) > 0 {
		pause = quietFor(max(m.quiet, 2*s.grace)) // No remedy can act in less than its grace.
	}
	pause.With = faultName
	switch {
	case p.kind == FrozenWatch:
		return append(steps, pause, scenario.Step{Release: faultName})
	case m.habits[p.write.owner()].controller && (p.kind.crashes() || p.write.Actor == p.write.owner()):
		return append(steps, pause, scenario.Step{Start: p.write.owner(), With: faultName})
	}
	return steps
}
