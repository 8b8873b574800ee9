// Package scrub reads a run directory with its secrets removed, for reports and bundles. It applies package redact to
// each file by its structure, so that what comes out is still a scenario, a result and histories.
//
// It also remembers the values that it hid in the scenario and in command lines, and hides them wherever they recur,
// as when a program prints its password with no name beside it.
package scrub

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Run is a run directory as it may be shown in public.
type Run struct {
	run      *rundir.Run
	scenario *scenario.Scenario
	known    secrets
}

// New reads the run's scenario for secrets. It changes neither the run nor its files.
func New(run *rundir.Run) (*Run, error) {
	r := &Run{run: run}
	r.known.learnArgs(run.Result.Command)

	source, err := r.known.scenario(run.Scenario)
	if err != nil {
		return nil, fmt.Errorf("removing the scenario's secrets: %w", err)
	}
	r.scenario, err = scenario.Parse(rundir.ScenarioFile, source)
	if err != nil {
		return nil, fmt.Errorf("the scenario is not valid once its secrets are removed: %w", err)
	}
	return r, nil
}

// Scenario returns the scenario file, with all its arms and its own SLO. Its Source is redacted too.
func (r *Run) Scenario() *scenario.Scenario { return r.scenario }

// Result returns result.json.
func (r *Run) Result() rundir.Result {
	result := r.run.Result
	result.Command = r.known.args(result.Command)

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
		*field = r.known.text(*field)
	}
}

// History reads run n of an arm.
func (r *Run) History(arm string, n int) (*history.History, error) {
	h, err := r.run.History(arm, n)
	if err != nil {
		return nil, err
	}

	var names []string
	for _, e := range h.Entries {
		if e.Process != nil {
			r.known.learnArgs(e.Process.Command)
		}
		if e.Object != nil {
			names = append(names, e.Object.Name)
		}
	}

	inObjects := r.known.distinct(names)
	for _, e := range h.Entries {
		r.redactEntry(e, inObjects)
	}
	return h, nil
}

func (r *Run) redactEntry(e history.Entry, inObjects *secrets) {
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
		e.Process.Command = r.known.args(e.Process.Command)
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
		body, err := inObjects.object(e.Object.Body)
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
		r.redactAll(&field.From, &field.To)
	}
}
