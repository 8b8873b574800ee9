package gate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

const (
	formatVersion   = 1
	maxBaselineSize = 1 << 20
)

// Baseline is what a project knows to be wrong with its program. It holds nothing that differs between two runs of one
// build, so that it can be committed.
type Baseline struct {
	FormatVersion int    `json:"formatVersion"`
	System        string `json:"system"`
	// Scenarios has an entry for each scenario that was judged, by its name.
	Scenarios map[string]Failures `json:"scenarios"`
}

// Failures names the invariants that each arm of a regression test violated.
type Failures struct {
	Control []string `json:"control,omitempty"`
	Fault   []string `json:"fault,omitempty"`
}

// None reports whether both arms passed.
func (f Failures) None() bool { return len(f.Control)+len(f.Fault) == 0 }

// NewBaseline returns a baseline that knows of no scenario.
func NewBaseline(systemName string) *Baseline {
	return &Baseline{FormatVersion: formatVersion, System: systemName, Scenarios: map[string]Failures{}}
}

// ReadBaseline reads the baseline of a system from a file.
func ReadBaseline(path, systemName string) (*Baseline, error) {
	const cure = "Write one from a build of your main branch, with --write-baseline"

	data, err := plain.ReadFile(path, maxBaselineSize)
	if err != nil {
		return nil, fmt.Errorf("cannot read the baseline: %w. %s", err, cure)
	}

	// A newer baseline may not decode, and its version says more than that error does.
	var b Baseline
	err = json.Unmarshal(data, &b)
	switch {
	case b.FormatVersion > formatVersion:
		return nil, fmt.Errorf("%s has format version %d and this sparkgap reads up to %d: upgrade sparkgap",
			path, b.FormatVersion, formatVersion)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged, or is not a baseline: %w. %s", path, err, cure)
	case b.FormatVersion < 1 || b.System == "" || b.Scenarios == nil:
		return nil, fmt.Errorf("%s is not a baseline: it lacks formatVersion, system or scenarios. %s", path, cure)
	case b.System != systemName:
		return nil, fmt.Errorf("%s is the baseline of %q, and not of %s. %s", path, b.System, systemName, cure)
	}
	return &b, nil
}

// Write writes the baseline as JSON, with its scenarios in the order of their names.
func (b *Baseline) Write(w io.Writer) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(b)
}

// With returns a copy that accepts the results of a comparison. The scenarios that did not run keep their entries.
func (b *Baseline) With(c Comparison) (*Baseline, error) {
	if len(c.In(Inconclusive)) > 0 || len(c.In(Skipped)) == len(c.Rows) {
		return nil, errors.New("no baseline was written, since the run was inconclusive: mend the cause, and run it again")
	}

	changed := *b
	changed.Scenarios = maps.Clone(b.Scenarios)
	for _, row := range c.Rows {
		if row.Change != Skipped {
			changed.Scenarios[row.Name()] = row.After
		}
	}
	return &changed, nil
}

// known returns what may fail in a scenario without that being news. For a scenario that the baseline lacks, that is
// the bug which the scenario itself describes. So a scenario that a newer sparkgap brings does not fail the next pull
// request for an old bug.
func (b *Baseline) known(written *scenario.Scenario) Failures {
	if failures, listed := b.Scenarios[written.Name]; listed {
		return failures
	}

	described := written.Arms[scenario.FaultArm].Violates
	if len(described) == 0 {
		return Failures{}
	}
	return Failures{Fault: slices.Sorted(slices.Values(append([]string{scenario.EndState}, described...)))}
}
