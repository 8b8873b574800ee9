package gate

import (
	"slices"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
)

// Change is how a scenario's result differs from the baseline.
type Change string

// A scenario is NewlyBroken if an arm violates an invariant that it did not before, even if it violated others.
const (
	NewlyBroken  Change = "newly broken"
	Fixed        Change = "fixed"
	StillOpen    Change = "still open"
	StillPasses  Change = "still passes"
	Inconclusive Change = "inconclusive"
	Skipped      Change = "skipped"
)

// Changes lists them all, with the most important first.
var Changes = []Change{NewlyBroken, Fixed, StillOpen, StillPasses, Inconclusive, Skipped}

// Comparison is a build's results beside a baseline.
type Comparison struct {
	System string
	Rows   []Row
}

// Row is one scenario of a comparison.
type Row struct {
	Run           *rundir.Run
	Before, After Failures
	Change        Change
	// MustFix says that the scenario has to pass, whatever the baseline says.
	MustFix bool
}

// Name returns the name of the scenario.
func (r Row) Name() string { return r.Run.Result.Scenario }

// Fails reports whether the scenario makes the gate fail.
func (r Row) Fails() bool { return r.Change == NewlyBroken || (r.MustFix && r.Change == StillOpen) }

// Undecided reports whether the gate lacks an answer that it needs.
func (r Row) Undecided() bool { return r.Change == Inconclusive || (r.MustFix && r.Change == Skipped) }

// Compare holds runs that were regression tests against a baseline.
func Compare(baseline *Baseline, runs []*rundir.Run, mustFix []string) (Comparison, error) {
	c := Comparison{System: baseline.System}
	for _, run := range runs {
		// The run's own scenario no longer says which bug it describes.
		written, err := scenario.Parse(run.Scenario.Name, run.Scenario.Source)
		if err != nil {
			return Comparison{}, err
		}

		row := Row{Run: run, Before: baseline.known(written), After: failuresOf(run.Result)}
		row.Change = changeOf(row.Before, row.After, run.Result)
		row.MustFix = slices.Contains(mustFix, row.Name())
		c.Rows = append(c.Rows, row)
	}
	return c, nil
}

func failuresOf(result rundir.Result) Failures {
	return Failures{
		Control: violated(armOf(result, scenario.ControlArm)),
		Fault:   violated(armOf(result, scenario.FaultArm)),
	}
}

// armOf returns a skipped arm for one that the result lacks.
func armOf(result rundir.Result, name string) rundir.Arm {
	for _, arm := range result.Arms {
		if arm.Name == name {
			return arm
		}
	}
	return rundir.Arm{Name: name, Verdict: rundir.Skipped}
}

func violated(arm rundir.Arm) []string {
	if arm.OK || arm.Verdict != verify.Violated {
		return nil
	}
	return scenario.Violated(arm.Violations)
}

func changeOf(before, after Failures, result rundir.Result) Change {
	control, fault := armOf(result, scenario.ControlArm), armOf(result, scenario.FaultArm)

	switch {
	case adds(before.Control, after.Control) || adds(before.Fault, after.Fault):
		return NewlyBroken
	case control.Verdict == verify.Inconclusive || fault.Verdict == verify.Inconclusive:
		return Inconclusive
	case fault.Verdict == rundir.Skipped:
		return Skipped
	case !after.None():
		return StillOpen
	case !before.None():
		return Fixed
	default:
		return StillPasses
	}
}

// adds reports whether after has a name that before lacks.
func adds(before, after []string) bool {
	return slices.ContainsFunc(after, func(name string) bool { return !slices.Contains(before, name) })
}

// In returns the rows that have that change.
func (c Comparison) In(change Change) []Row {
	return slices.DeleteFunc(slices.Clone(c.Rows), func(r Row) bool { return r.Change != change })
}

// ExitCode gives the exit code of the gate. A definite failure outweighs an inconclusive run.
func (c Comparison) ExitCode() int {
	switch {
	case slices.ContainsFunc(c.Rows, Row.Fails):
		return exit.Unexpected
	case slices.ContainsFunc(c.Rows, Row.Undecided), len(c.In(Skipped)) == len(c.Rows):
		return exit.Inconclusive
	default:
		return exit.OK
	}
}
