package explore

import (
	"errors"
	"slices"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/verify"
)

const formatVersion = 1

// Result is explore.json. Its paths are relative to its directory.
type Result struct {
	FormatVersion int    `json:"formatVersion"`
	Scenario      string `json:"scenario"`
	// Reason says why the exploration did not get to its end.
	Reason      string             `json:"reason,omitempty"`
	Environment rundir.Environment `json:"environment"`
	// Workloads is set for a system. Quiet and SLO are then the longest of theirs.
	Workloads []Workload        `json:"workloads,omitempty"`
	Quiet     scenario.Duration `json:"quiet"`
	SLO       scenario.Duration `json:"slo"`
	// Took covers the clean runs, the plans and their confirmation, and not the cluster's start.
	Took scenario.Duration `json:"took"`
	// Writes were made by every clean run. Unstable ones were not, and have no plans.
	Writes   []string `json:"writes"`
	Unstable []string `json:"unstable,omitempty"`
	// Shard is the value of --shard. Total counts the plans of all shards, and the pairs of this one.
	Shard    string    `json:"shard,omitempty"`
	Total    int       `json:"total"`
	Plans    []Plan    `json:"plans"`
	Findings []Finding `json:"findings"`
}

// Workload is one of a system's workloads.
type Workload struct {
	Name string `json:"name"`
	// Reason says why it was not explored.
	Reason string `json:"reason,omitempty"`
}

// Plan is the verdict on one fault at one write.
type Plan struct {
	Name       string             `json:"name"`
	Workload   string             `json:"workload,omitempty"`
	Write      string             `json:"write"`
	Fault      Fault              `json:"fault"`
	Verdict    verify.Verdict     `json:"verdict"`
	Violations []verify.Violation `json:"violations"`
	Reason     string             `json:"reason,omitempty"`
	// Finding is the number of the violation's finding, from 1.
	Finding int `json:"finding,omitempty"`
	// Run is the plan's run directory.
	Run string `json:"run,omitempty"`
}

// Finding is the violations that have one cause, of which a second run has confirmed one.
type Finding struct {
	Title string `json:"title"`
	// Cause is what the violations have in common. It is the same in every exploration that finds them.
	Cause string `json:"cause,omitempty"`
	// Known names the catalogue's scenario with that cause, if there is one.
	Known string `json:"known,omitempty"`
	// Scenario is the file that replays the first of Plans, whose Violations these are. Run is its second run.
	Scenario   string             `json:"scenario"`
	Run        string             `json:"run,omitempty"`
	Plans      []string           `json:"plans"`
	Violations []verify.Violation `json:"violations"`
}

// Count returns the number of plans with that verdict.
func (r *Result) Count(verdict verify.Verdict) int {
	count := 0
	for _, p := range r.Plans {
		if p.Verdict == verdict {
			count++
		}
	}
	return count
}

// ExitCode lets a finding outweigh what is inconclusive. A shard that was dealt no plan is no failure.
func (r *Result) ExitCode() int {
	allSkipped := len(r.Plans) > 0 && r.Count(Skipped) == len(r.Plans)

	switch {
	case len(r.Findings) > 0:
		return exit.Unexpected
	case r.Reason != "", r.Count(verify.Inconclusive) > 0, allSkipped:
		return exit.Inconclusive
	}
	return exit.OK
}

// noteWorkload lists one of a system's workloads, with what kept it from being explored, if anything did. Unless that
// is a skip, it leaves the exploration incomplete.
func (r *Result) noteWorkload(s *Subject, obstacle error) {
	if s.workloadName == "" {
		return
	}

	workload := Workload{Name: s.workloadName}
	if obstacle != nil {
		workload.Reason = redact.Text(obstacle.Error())
	}
	r.Workloads = append(r.Workloads, workload)

	if _, skipped := errors.AsType[skipError](obstacle); obstacle != nil && !skipped {
		r.Reason = "the workload " + s.labelled(workload.Reason)
	}
}

// describe records what was learnt from a workload's clean runs.
func (r *Result) describe(m *model) {
	r.Environment = m.environment
	r.Quiet = max(r.Quiet, scenario.Duration(m.quiet))
	r.SLO = max(r.SLO, scenario.Duration(m.slo))

	for _, w := range m.writes {
		r.Writes = append(r.Writes, m.subject.labelled(w.String()))
	}
	for _, w := range m.unstable {
		r.Unstable = append(r.Unstable, m.subject.labelled(w))
	}
}

// add records a plan, and the finding that it belongs to, which is nil unless it is a violation. The finding's own
// Plans need only name the one that it replays.
func (r *Result) add(p Plan, f *Finding) {
	if f == nil {
		r.Plans = append(r.Plans, p)
		return
	}

	i := slices.IndexFunc(r.Findings, func(known Finding) bool { return known.Cause == f.Cause })
	if i < 0 {
		i = len(r.Findings)
		r.Findings = append(r.Findings, *f)
		r.Findings[i].Plans = []string{f.Plans[0]}
	}
	if p.Name != r.Findings[i].Plans[0] {
		r.Findings[i].Plans = append(r.Findings[i].Plans, p.Name)
	}

	p.Finding = i + 1
	r.Plans = append(r.Plans, p)
}
