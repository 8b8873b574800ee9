package explore

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/scenarios/workloads"
)

// knownFile says which causes the catalogue shows.
const knownFile = "known.yaml"

// Systems lists the systems that have workloads.
func Systems() []string {
	entries, _ := fs.ReadDir(workloads.Files, ".") // They are embedded.

	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// NewSubjects checks the input, and reports all its mistakes. It starts nothing. A system has a subject for each of its
// workloads, and any other input has one.
func NewSubjects(in Input) ([]*Subject, error) {
	switch {
	case in.System == "" && len(in.Workloads) > 0:
		return nil, fmt.Errorf("--workload chooses among a system's workloads: name one of %s", Systems())
	case in.System == "":
		s, err := newSubject(in)
		return []*Subject{s}, err
	case len(in.Command) > 0:
		return nil, fmt.Errorf("the workloads of %s start their own programs: leave the command out, or name a scenario", in.System)
	}

	chosen, err := workloadsOf(in.System, in.Workloads)
	if err != nil {
		return nil, err
	}

	var subjects []*Subject
	for _, in.Scenario = range chosen {
		s, err := newSubject(in)
		if err != nil {
			return nil, err
		}

		s.workloadName = in.Scenario.Name
		subjects = append(subjects, s)
	}
	return subjects, nil
}

// workloadsOf returns a system's workloads with those names, or all for none, in the order of their files.
func workloadsOf(system string, names []string) ([]*scenario.Scenario, error) {
	files, _ := fs.Glob(workloads.Files, system+"/*.yaml") // The pattern is valid.

	var chosen []*scenario.Scenario
	var all []string
	for _, file := range files {
		data, _ := fs.ReadFile(workloads.Files, file) // It is embedded.
		s, err := scenario.Parse(file, data)
		if err != nil {
			return nil, err
		}

		all = append(all, s.Name)
		if len(names) == 0 || slices.Contains(names, s.Name) {
			chosen = append(chosen, s)
		}
	}

	var errs []error
	for _, name := range names {
		errs = append(errs, suggest.Check("workload", name, all))
	}
	return chosen, errors.Join(errs...)
}

func scenariosOf(subjects []*Subject) []*scenario.Scenario {
	var all []*scenario.Scenario
	for _, s := range subjects {
		all = append(all, s.Scenario())
	}
	return all
}

// knownCause is a row of knownFile.
type knownCause struct {
	// System is empty for a cause that any subject may show.
	System   string `json:"system"`
	Cause    string `json:"cause"`
	Scenario string `json:"scenario"`
}

func knownCauses() (known []knownCause, err error) {
	data, _ := fs.ReadFile(workloads.Files, knownFile) // It is embedded.
	err = yaml.UnmarshalStrict(data, &known)
	return known, err
}

// knownAs names the first scenario of the catalogue that has that cause in a system of the subject's, or returns "".
func knownAs(s *Subject, cause string) string {
	known, _ := knownCauses() // A test reads it.
	systems := scenario.Systems(&s.base)

	for _, k := range known {
		if k.Cause == cause && (k.System == "" || slices.Contains(systems, k.System)) {
			return k.Scenario
		}
	}
	return ""
}
