package suite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/runner"
	"github.com/sparkgap/sparkgap/internal/systems"
)

// checkRecorded refuses to replay a run with other programs than it had, since the verdict would pass for theirs.
func (s *Suite) checkRecorded(programs *systems.Programs) error {
	for _, entry := range s.Entries {
		if entry.Recorded == nil {
			continue
		}

		if lines := differences(entry.Recorded, runner.Parts(programs, entry.Scenario)); lines != nil {
			return exit.Usagef("the bundle of %s was recorded with other programs than this run would use:\n  %s\n"+
				"Name the same ones, as the command in 'sparkgap report BUNDLE --format markdown' does, or add --other-programs",
				entry.Name, strings.Join(lines, "\n  "))
		}
	}
	return nil
}

// differences has a printable line for each program of which the two runs have other builds. It passes over one that
// only one of them has, as that of a skipped arm, and over sparkgap's own.
func differences(recorded, planned []rundir.Part) []string {
	var names []string
	for _, part := range planned {
		if !strings.HasPrefix(part.Name, "sparkgap") && !slices.Contains(names, part.Name) {
			names = append(names, part.Name)
		}
	}

	var lines []string
	for _, name := range names {
		then, now := buildOf(name, recorded), buildOf(name, planned)
		if then != nil && !isSameBuild(*then, *now) {
			lines = append(lines, plain.Line(fmt.Sprintf("%s was %s, and would be %s", name, describe(*then), describe(*now))))
		}
	}
	return lines
}

// buildOf returns the real program of that name, or else its model, or nil. Some arms run a model beside the real one.
func buildOf(name string, parts []rundir.Part) *rundir.Part {
	var found *rundir.Part
	for _, part := range parts {
		if part.Name == name && (found == nil || found.StandIn) {
			found = &part
		}
	}
	return found
}

// isSameBuild goes by the version of a release, since one that is built on each machine has another digest on each.
func isSameBuild(a, b rundir.Part) bool {
	switch {
	case a.StandIn || b.StandIn:
		return a.StandIn == b.StandIn
	case a.SHA256 != "" && a.SHA256 == b.SHA256:
		return true
	case a.Supplied || b.Supplied:
		return a.Supplied == b.Supplied && a.Version == b.Version && a.SHA256 == b.SHA256
	}
	return a.Version == b.Version
}

func describe(part rundir.Part) string {
	switch {
	case part.StandIn:
		return "a model"
	case !part.Supplied && part.Version != "":
		return "the release " + part.Version
	case part.SHA256 == "":
		return "a supplied build of " + part.Version
	}
	return fmt.Sprintf("a supplied build with the SHA-256 %.12s", part.SHA256)
}
