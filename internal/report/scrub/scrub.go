// Package scrub reads a run directory with its secrets removed, for reports and bundles. It applies package redact to
// each file by its structure, so that what comes out is still a scenario, a result and histories.
//
// It also remembers the values that it hid in the scenario and in command lines, and hides them wherever they recur,
// as when a program prints its password with no name beside it.
package scrub

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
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
	if err == nil {
		r.scenario, err = scenario.Parse(rundir.ScenarioFile, source)
	}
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
	r.texts(&env.Sparkgap, &env.Cluster, &env.Kubernetes, &env.Platform)
	for i := range env.Parts {
		r.texts(&env.Parts[i].Name, &env.Parts[i].Version, &env.Parts[i].Note)
	}
	result.Arms = slices.Clone(result.Arms)
	for i := range result.Arms {
		arm := &result.Arms[i]
		arm.Violations, arm.Notes = slices.Clone(arm.Violations), slices.Clone(arm.Notes)
		r.texts(&arm.Reason)
		for j := range arm.Violations {
			r.texts(&arm.Violations[j].Message)
		}
		for j := range arm.Notes {
			r.texts(&arm.Notes[j])
		}
	}
	return result
}

func (r *Run) texts(fields ...*string) {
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
	distinct := r.known.distinct(names)
	for _, e := range h.Entries {
		if e.Request != nil {
			r.texts(&e.Request.Path)
		}
		if e.Fault != nil && e.Fault.Request != nil {
			r.texts(&e.Fault.Request.Path)
		}
		if e.Process != nil {
			e.Process.Command = r.known.args(e.Process.Command)
			r.texts(&e.Process.Exit)
		}
		if e.Owner != nil {
			r.texts(&e.Owner.Message)
		}
		if e.Step != nil {
			r.texts(&e.Step.Text)
		}
		if e.End != nil {
			r.texts(&e.End.Broken)
		}
		if e.Object != nil {
			if e.Object.Body, err = distinct.object(e.Object.Body); err != nil {
				e.Object.Body = json.RawMessage(`"` + redact.Mask + `"`) // It stays unreadable, for the judge to report.
			}
		}
	}
	return h, nil
}

// Log is what an actor printed.
type Log struct {
	// File is the log's path within the directory of its run of the arm.
	File string
	Text string
}

const (
	cutNote = "[earlier lines are left out]\n"
	// lookBack is read before the part of a log that is kept, since what marks a secret can be lines ahead of it.
	lookBack = 32 << 10
)

// Logs reads the last limit bytes of each log of run n of an arm. It follows no links.
func (r *Run) Logs(arm string, n int, limit int) ([]Log, error) {
	dir := r.run.TrialDir(arm, n)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var logs []Log
	for _, entry := range entries {
		if !entry.Type().IsRegular() || filepath.Ext(entry.Name()) != ".log" {
			continue
		}
		text, cut, err := readEnd(filepath.Join(dir, entry.Name()), int64(limit+lookBack))
		if err != nil {
			return nil, err
		}
		text = r.known.text(plain.Text(colours.ReplaceAllString(text, "")))
		if cut {
			text = text[min(lookBack, len(text)):]
			_, text, _ = strings.Cut(text, "\n")
			text = cutNote + text
		}
		logs = append(logs, Log{entry.Name(), Tail(text, limit)})
	}
	return logs, nil
}

func readEnd(path string, size int64) (text string, cut bool, err error) {
	f, err := os.Open(path)
	if err != nil {
		return "", false, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "", false, err
	}
	from := max(0, info.Size()-size)
	data, err := io.ReadAll(io.NewSectionReader(f, from, size))
	return string(data), from > 0, err
}

// Tail returns the end of a text in about limit bytes, and says so if that is not all of it.
func Tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = strings.ToValidUTF8(text[len(text)-limit:], "")
	if _, rest, _ := strings.Cut(text, "\n"); rest != "" {
		text = rest
	}
	return cutNote + text
}
