package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/verify"
)

// Finding is one of an ExploreFile's.
type Finding struct {
	// Scenario is the file that replays it, and Run the directory of that replay. Both start at the exploration's.
	Scenario, Run string
	Plans         []string
	Violations    []verify.Violation
}

// FindingOf returns the finding with that number, from 1, in the content of an ExploreFile.
func FindingOf(explored []byte, number int) (Finding, error) {
	e, err := parseExploration(explored)
	switch {
	case err != nil:
		return Finding{}, err
	case len(e.Findings) == 0:
		return Finding{}, fmt.Errorf("the exploration has no findings, and so no finding %d: --format html shows its plans", number)
	case number < 1 || number > len(e.Findings):
		return Finding{}, fmt.Errorf("the exploration has no finding %d: name one from 1 to %d", number, len(e.Findings))
	}

	f := e.Findings[number-1]
	if len(f.Plans) > 0 {
		f.Run = cmp.Or(f.Run, filepath.Join("replays", f.Plans[0])) // An older file does not name it.
	}
	if !filepath.IsLocal(f.Run) {
		return Finding{}, fmt.Errorf("%s names no run inside its directory for finding %d: get a fresh copy", ExploreFile, number)
	}
	return f, nil
}

// Explain gives the finding's run the explorer's words for the scenario's own invariants. They say how the end differed
// from that of a clean run, where the judge can only say that it did.
func (f Finding) Explain(run *rundir.Run) {
	for _, arm := range run.Result.Arms {
		for i, v := range arm.Violations {
			told := slices.IndexFunc(f.Violations, func(other verify.Violation) bool { return other.Invariant == v.Invariant })
			if told >= 0 && run.Scenario.Expect[v.Invariant] != nil {
				arm.Violations[i].Message = f.Violations[told].Message
			}
		}
	}
}
