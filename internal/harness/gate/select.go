// Package gate says what a build of a system has fixed and broken. It chooses the scenarios that can judge a build,
// and compares their results as regression tests with a baseline.
package gate

import (
	"cmp"
	"slices"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/internal/systems/system"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Systems lists the systems that have a gate.
func Systems() []string {
	var names []string
	for _, s := range systems.Table {
		isSubject := func(b system.Builtin) bool { return b.Role != history.Remedy }
		if s.PartOf == "" && slices.ContainsFunc(s.Builtins, isSubject) {
			names = append(names, s.Name)
		}
	}
	return names
}

// Scenarios returns the names of the catalogue's scenarios that can judge a build of the system.
func Scenarios(systemName string) ([]string, error) {
	catalogue, err := scenario.LoadAll(scenario.Names())
	if err != nil {
		return nil, err
	}

	var names []string
	for _, s := range catalogue {
		test, err := s.Fixed()
		if err == nil && s.Fix.Elsewhere == "" && Exercises(test, systemName) {
			names = append(names, s.Name)
		}
	}
	return names, nil
}

// Exercises reports whether the fault arm of a regression test runs the system's program. One that does not would
// give the same verdict on any build. A command may be any program.
func Exercises(test *scenario.Scenario, systemName string) bool {
	for _, actor := range test.ActorsOf(scenario.FaultArm) {
		builtin := actor.Traits()
		owner := cmp.Or(builtin.System.PartOf, builtin.System.Name)
		if actor.Command != nil || (owner == systemName && builtin.Role != history.Remedy) {
			return true
		}
	}
	return false
}
