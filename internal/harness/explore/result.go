package explore

import (
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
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
	Quiet       scenario.Duration  `json:"quiet"`
	SLO         scenario.Duration  `json:"slo"`
	// Took covers the clean runs, the plans and their confirmation, and not the cluster's start.
	Took scenario.Duration `json:"took"`
	// Writes were made by every clean run. Unstable ones were not, and have no plans.
	Writes   []string `json:"writes"`
	Unstable []string `json:"unstable,omitempty"`
	// Total counts the plans of all shards.
	Total    int       `json:"total"`
	Plans    []Plan    `json:"plans"`
	Findings []Finding `json:"findings"`
}

// Plan is the verdict on one fault at one write.
type Plan struct {
	Name       string             `json:"name"`
	Write      string             `json:"write"`
	Fault      Fault              `json:"fault"`
	Verdict    verify.Verdict     `json:"verdict"`
	Violations []verify.Violation `json:"violations"`
	Reason     string             `json:"reason,omitempty"`
	// Finding is the number of the violation's finding, from 1.
	Finding int `json:"finding,omitempty"`
	// Run is the plan's run directory.
	Run string `json:"run,omitempty"`

	cause  string
	replay *scenario.Scenario
}

// Finding is the confirmed violations that have one cause.
type Finding struct {
	// Scenario is the file that replays the first of Plans, whose Violations these are.
	Scenario   string             `json:"scenario"`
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

// describe records what was learnt from the clean runs.
func (r *Result) describe(m *model) {
	r.Quiet = scenario.Duration(m.quiet)
	r.SLO = scenario.Duration(m.slo)
	r.Unstable = m.unstable

	for _, w := range m.writes {
		r.Writes = append(r.Writes, w.String())
	}
}

// group makes a finding of each cause, and writes its scenario.
func (r *Result) group(dir string) error {
	numbers := map[string]int{}

	for i, p := range r.Plans {
		if p.Verdict != verify.Violated {
			continue
		}

		if numbers[p.cause] == 0 {
			file, err := saveFinding(dir, p)
			if err != nil {
				return err
			}
			r.Findings = append(r.Findings, Finding{Scenario: file, Violations: p.Violations})
			numbers[p.cause] = len(r.Findings)
		}

		number := numbers[p.cause]
		r.Plans[i].Finding = number
		r.Findings[number-1].Plans = append(r.Findings[number-1].Plans, p.Name)
	}
	return nil
}
