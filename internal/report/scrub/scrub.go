// Package scrub reads a run directory with its secrets removed, for reports and bundles. It applies package redact to
// each file by its structure, so that what comes out is still a scenario, a result and histories.
//
// One Redactor learns the whole run first, so that a value which is dropped in one file is removed from all.
package scrub

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// maxLearnt bounds the histories that are read ahead, in bytes. A report refuses a run that has more to show.
const maxLearnt = 256 << 20

// Run is a run directory as it may be shown in public.
type Run struct {
	run      *rundir.Run
	scenario *scenario.Scenario
	redactor *redact.Redactor
	// learnt holds the histories that have been read ahead, until they are asked for.
	learnt map[trial]*history.History
}

// trial is run n of an arm.
type trial struct {
	arm string
	n   int
}

// New reads the run's scenario and the history that is shown of each arm. It changes neither the run nor its files.
func New(run *rundir.Run) (*Run, error) {
	r := &Run{run: run, redactor: newRedactor(), learnt: map[trial]*history.History{}}
	r.redactor.Allow(namesIn(run.Scenario)...)
	r.redactor.LearnCommand(run.Result.Command)

	editor, err := newEditor(r.redactor, run.Scenario)
	if err != nil {
		return nil, fmt.Errorf("removing the scenario's secrets: %w", err)
	}
	r.learnShown()

	source, err := editor.redact()
	if err != nil {
		return nil, fmt.Errorf("removing the scenario's secrets: %w", err)
	}
	r.scenario, err = scenario.Parse(rundir.ScenarioFile, source)
	if err != nil {
		return nil, fmt.Errorf("the scenario is not valid once its secrets are removed: %w", err)
	}
	return r, nil
}

// newRedactor returns one that knows what is harmless in sparkgap's own builtins and scenarios.
func newRedactor() *redact.Redactor {
	r := &redact.Redactor{}
	r.Allow(shippedValues()...)

	for _, s := range systems.Table {
		for _, builtin := range s.Builtins {
			r.Allow(builtin.Name)
			r.Allow(builtin.HarmlessOptions...)
		}
	}
	return r
}

// namesIn returns the names that a scenario needs in order to stay one.
func namesIn(s *scenario.Scenario) []string {
	actors, faults := slices.Collect(maps.Keys(s.Actors)), slices.Collect(maps.Keys(s.Faults))
	return slices.Concat([]string{s.Name}, s.ArmNames(), actors, faults, verify.Invariants())
}

// learnShown passes over a history that cannot be read. History says why, to a caller that needs it.
func (r *Run) learnShown() {
	size := int64(0)
	for _, arm := range r.run.Result.Arms {
		shown := trial{arm.Name, max(1, arm.Shown)}
		size += r.run.HistorySize(shown.arm, shown.n)
		if size > maxLearnt {
			return
		}

		if h, err := r.learn(shown); err == nil {
			r.learnt[shown] = h
		}
	}
}

func (r *Run) learn(t trial) (*history.History, error) {
	if h, isRead := r.learnt[t]; isRead {
		delete(r.learnt, t)
		return h, nil
	}

	h, err := r.run.History(t.arm, t.n)
	if err != nil {
		return nil, err
	}

	r.redactor.Allow(h.Namespace)
	for _, e := range h.Entries {
		if e.Process != nil {
			r.redactor.LearnCommand(e.Process.Command)
		}
		if e.Object != nil {
			r.redactor.Learn(e.Object.Body)
		}
		if e.Request != nil {
			r.learnRequest(e.Request)
		}
	}
	return h, nil
}

// learnRequest keeps the names in a request, since a timeline shows them in any case.
func (r *Run) learnRequest(request *history.Request) {
	r.redactor.LearnNames(request.Resource, request.Name)
	if request.Change == nil {
		return
	}

	for _, field := range request.Change.Fields {
		r.redactor.LearnField(field.Path, field.From)
		r.redactor.LearnField(field.Path, field.To)
	}
}

// Scenario returns the scenario file, with all its arms and its own SLO. Its Source is redacted too.
func (r *Run) Scenario() *scenario.Scenario { return r.scenario }

// Result returns result.json.
func (r *Run) Result() rundir.Result {
	result := r.run.Result
	result.Command = r.redactor.Command(result.Command)

	env := &result.Environment
	env.Parts = slices.Clone(env.Parts)
	r.redactAll(&env.Sparkgap, &env.Cluster, &env.Kubernetes, &env.Platform)
	for i := range env.Parts {
		r.redactAll(&env.Parts[i].Name, &env.Parts[i].Version, &env.Parts[i].Note)
	}

	result.Arms = slices.Clone(result.Arms)
	for i := range result.Arms {
		arm := &result.Arms[i]
		arm.Violations, arm.Notes = slices.Clone(arm.Violations), slices.Clone(arm.Notes)

		r.redactAll(&arm.Reason)
		for j := range arm.Violations {
			r.redactAll(&arm.Violations[j].Message)
		}
		for j := range arm.Notes {
			r.redactAll(&arm.Notes[j])
		}
	}
	return result
}

func (r *Run) redactAll(fields ...*string) {
	for _, field := range fields {
		*field = r.redactor.Text(*field)
	}
}

// History reads run n of an arm.
func (r *Run) History(arm string, n int) (*history.History, error) {
	h, err := r.learn(trial{arm, n})
	if err != nil {
		return nil, err
	}

	for _, e := range h.Entries {
		r.redactEntry(e)
	}
	return h, nil
}

func (r *Run) redactEntry(e history.Entry) {
	if e.Request != nil {
		r.redactRequest(e.Request)
	}
	if e.Fault != nil {
		r.redactAll(&e.Fault.Reason)
		if e.Fault.Request != nil {
			r.redactRequest(e.Fault.Request)
		}
	}

	if e.Process != nil {
		e.Process.Command = r.redactor.Command(e.Process.Command)
		r.redactAll(&e.Process.Exit)
	}
	if e.Owner != nil {
		r.redactAll(&e.Owner.Message)
	}
	if e.Step != nil {
		r.redactAll(&e.Step.Text)
	}
	if e.End != nil {
		r.redactAll(&e.End.Broken)
	}

	if e.Object != nil {
		body, err := r.redactor.Object(e.Object.Body)
		if err != nil {
			body = json.RawMessage(`"` + redact.Mask + `"`) // It stays unreadable, for the judge to report.
		}
		e.Object.Body = body
	}
}

func (r *Run) redactRequest(request *history.Request) {
	r.redactAll(&request.Path)
	if request.Change == nil {
		return
	}

	for i := range request.Change.Fields {
		field := &request.Change.Fields[i]
		for _, value := range []*string{&field.From, &field.To} {
			if *value != history.Elided {
				*value = r.redactor.Field(field.Path, *value)
			}
		}
	}
}
