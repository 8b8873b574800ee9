package explore

import (
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// reactionQuiet lets an operator react to a user's action while its write is still held back.
const reactionQuiet = 500 * time.Millisecond

// application is one that a workload applies.
type application struct {
	manifest   scenario.Manifest
	kind, name string
	dialect    *spark.Dialect
}

// action is what a user does to an application.
type action struct {
	// during is done while the operator is held back or down, and after once it is at work again.
	during, after []scenario.Step
	// final is set if the application is gone afterwards.
	final bool
}

// racePlans have a user act while a write is on its way.
func (m *model) racePlans(kind Fault) []plan {
	var plans []plan
	for _, w := range m.writes {
		if act, applies := m.actionAt(kind, w); applies {
			p := m.plan(kind, w, holding(w))
			p.act(act, quietFor(reactionQuiet), scenario.Step{Release: faultName})
			plans = append(plans, p)
		}
	}
	return plans
}

// downPlans have a user act while the operator is down, once in each state of the application.
func (m *model) downPlans(kind Fault) []plan {
	var plans []plan
	for _, w := range m.writes {
		if act, applies := m.actionAt(kind, w); applies && w.movesState {
			p := m.plan(kind, w, m.faultAt(CrashAfter, w))
			p.act(act, m.pauseAfter(CrashAfter), scenario.Step{Start: w.owner()})
			plans = append(plans, p)
		}
	}
	return plans
}

// act adds an action, and within it the steps that let the operator go on.
func (p *plan) act(a action, goOn ...scenario.Step) {
	p.then(slices.Concat(a.during, goOn, a.after)...)
	p.changesOutcome, p.endsWorkload = true, a.final
}

// actionAt returns a fault's action on the application that exists at a write, if there is one to which it applies.
func (m *model) actionAt(kind Fault, w write) (action, bool) {
	app := m.subject.applicationBefore(m.causeOf(w))
	if app == nil || !m.isController(w.owner()) {
		return action{}, false
	}

	patch := func(merge string) scenario.Step {
		return scenario.Step{Patch: &scenario.Patch{Kind: app.kind, Name: app.name, Merge: scenario.Manifest(merge)}}
	}
	remove := scenario.Step{Delete: &scenario.Delete{Kind: app.kind, Name: app.name}}

	switch kind {
	case Annotate, AnnotateWhileDown:
		return action{during: []scenario.Step{patch(`{"metadata": {"annotations": {"sparkgap.dev/touched": "true"}}}`)}}, true

	case Edit, EditWhileDown:
		return action{during: []scenario.Step{patch(`{"spec": {"sparkConf": {"spark.sparkgap.edited": "true"}}}`)}}, true

	case Suspend, SuspendWhileDown:
		return action{
			during: []scenario.Step{patch(`{"spec": {"suspend": true}}`)},
			after:  []scenario.Step{quietFor(m.quiet), awaitSettled(), patch(`{"spec": {"suspend": false}}`)},
		}, app.dialect.CanSuspend

	case Delete, DeleteWhileDown:
		return action{during: []scenario.Step{remove}, final: true}, true
	}

	create := scenario.Step{Apply: app.manifest}
	if !m.finalizes {
		return action{during: []scenario.Step{remove, create}}, true
	}

	// The name is free only once the operator has removed its finalizer.
	gone := scenario.Step{Await: &scenario.Condition{Kind: app.kind, Name: app.name, Gone: true}, AtMost: m.bound(m.quiet)}
	return action{during: []scenario.Step{remove}, after: []scenario.Step{gone, create}}, true
}

// applicationBefore returns the last application that the workload has applied, and not deleted, before a step.
func (s *Subject) applicationBefore(index int) *application {
	var app *application
	for _, step := range s.workload(0)[:index] {
		if step.Delete != nil && app != nil && step.Delete.Kind == app.kind {
			app = nil
		}

		manifests, _ := s.base.Manifests(step) // The clean runs have read any file.
		for _, manifest := range manifests {
			head := manifest.Head()
			if dialect := spark.DialectOf(head.APIVersion, head.Kind); dialect != nil {
				app = &application{manifest: manifest, kind: head.Kind, name: head.Name, dialect: dialect}
			}
		}
	}
	return app
}
