package explore

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
)

// What an exploration writes into its directory.
const (
	ResultFile  = "explore.json"
	findingsDir = "findings"
	runsDir     = "runs"
	replaysDir  = "replays"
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
func (r *Result) Count(verdict verify.Verdict) (n int) {
	for _, p := range r.Plans {
		if p.Verdict == verdict {
			n++
		}
	}
	return n
}

// ExitCode lets a finding outweigh what is inconclusive. A shard that was dealt no plan is no failure.
func (r *Result) ExitCode() int {
	switch {
	case len(r.Findings) > 0:
		return exit.Unexpected
	case r.Reason != "" || r.Count(verify.Inconclusive) > 0 || len(r.Plans) > 0 && r.Count(Skipped) == len(r.Plans):
		return exit.Inconclusive
	}
	return exit.OK
}

// Create prepares the directory. What an earlier exploration left there moves to earlier.1, earlier.2 and so on.
// Until it is saved again, the result says that the exploration was cut short.
func Create(dir string, s *Subject) (*Result, error) {
	r := &Result{
		FormatVersion: formatVersion, Scenario: s.base.Name, Reason: "the exploration did not finish",
		Writes: []string{}, Plans: []Plan{}, Findings: []Finding{},
	}
	err := setAside(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err == nil {
		err = r.Save(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the results: %w. Choose another directory with --out", err)
	}
	return r, nil
}

func setAside(dir string) error {
	there := slices.DeleteFunc([]string{findingsDir, runsDir, replaysDir, ResultFile}, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err != nil
	})
	if len(there) == 0 {
		return nil
	}
	if !slices.Contains(there, ResultFile) {
		return fmt.Errorf("%s exists and is not from an exploration", filepath.Join(dir, there[0]))
	}
	for n := 1; ; n++ {
		aside := filepath.Join(dir, "earlier."+strconv.Itoa(n))
		err := os.Mkdir(aside, 0o755)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		for i := 0; err == nil && i < len(there); i++ {
			err = os.Rename(filepath.Join(dir, there[i]), filepath.Join(aside, there[i]))
		}
		return err
	}
}

// Save writes explore.json, whole or not at all.
func (r *Result) Save(dir string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	path := filepath.Join(dir, ResultFile)
	if err := os.WriteFile(path+".new", append(data, '\n'), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// group makes a finding of each cause, and writes its scenario.
func (r *Result) group(dir string) error {
	numbers := map[string]int{}
	for i, p := range r.Plans {
		if p.Verdict != verify.Violated {
			continue
		}
		if numbers[p.cause] == 0 {
			file := filepath.Join(findingsDir, p.Name+".yaml")
			if err := errors.Join(os.MkdirAll(filepath.Join(dir, findingsDir), 0o755), os.WriteFile(filepath.Join(dir, file), p.replay.Source, 0o644)); err != nil {
				return err
			}
			r.Findings = append(r.Findings, Finding{Scenario: file, Violations: p.Violations})
			numbers[p.cause] = len(r.Findings)
		}
		finding := &r.Findings[numbers[p.cause]-1]
		finding.Plans, r.Plans[i].Finding = append(finding.Plans, p.Name), numbers[p.cause]
	}
	return nil
}
