package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/internal/systems/sparkjob"
)

// Systems returns the names of the systems whose programs or CRDs any of the scenarios needs.
func Systems(all ...*Scenario) []string {
	var names []string
	for _, s := range all {
		names = append(names, s.Only.systems()...)
		for _, arm := range s.Arms {
			names = append(names, arm.Only.systems()...)
		}
		for _, actor := range s.Actors {
			names = append(names, actor.Traits().System.Name)
		}
		names = append(names, s.systemsApplied()...)
	}
	return slices.DeleteFunc(systems.Names(), func(name string) bool { return !slices.Contains(names, name) })
}

// systemsApplied returns the systems whose applications the steps apply.
func (s *Scenario) systemsApplied() []string {
	var names []string
	for _, step := range s.Steps {
		manifests, _ := s.Manifests(step) // The step that applies a file says why it cannot be read.
		for _, manifest := range manifests {
			head := manifest.Head()
			for _, candidate := range systems.Table {
				if candidate.Group != "" && candidate.Group == head.GroupVersionKind().Group {
					names = append(names, candidate.Name)
				}
			}
		}
	}
	return names
}

// Groups returns the API groups of the operators whose applications the scenario uses.
func (s *Scenario) Groups() []string {
	var groups []string
	for _, name := range Systems(s) {
		if used, _ := systems.Find(name); used.Group != "" {
			groups = append(groups, used.Group)
		}
	}
	return groups
}

// HasWebhook reports whether the API server calls one of the actors.
func (s *Scenario) HasWebhook() bool {
	for _, actor := range s.Actors {
		if actor.Traits().Webhook {
			return true
		}
	}
	return false
}

// RunsJobs reports whether the scenario's Spark jobs really run.
func (s *Scenario) RunsJobs() bool {
	for _, actor := range s.Actors {
		if actor.Traits().System.Name == sparkjob.System.Name {
			return true
		}
	}
	return false
}

// Resolve returns a path as seen from the scenario file's directory.
func (s *Scenario) Resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(s.Path), path)
}

// Manifests returns the objects that a step applies. A file is read only now, and not with the scenario, so that a
// stored run opens without it.
func (s *Scenario) Manifests(step Step) ([]Manifest, error) {
	switch {
	case step.Apply != nil:
		return []Manifest{step.Apply}, nil
	case step.ApplyFile == "":
		return nil, nil
	}

	path := s.Resolve(step.ApplyFile)
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%w. The path of applyFile starts at the scenario file's directory", err)
	}
	data, err := plain.ReadFile(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	objects, err := kube.ParseManifests(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	found := &problems{file: path, lines: lines{}}
	if len(objects) == 0 {
		found.addf("", "the file holds no object")
	}
	var manifests []Manifest
	for i, object := range objects {
		manifest, err := object.MarshalJSON()
		if err != nil {
			return nil, err
		}
		validator{s, found}.manifest(join("objects", i+1), manifest)
		manifests = append(manifests, manifest)
	}
	if err := found.err(); err != nil {
		return nil, err
	}
	return manifests, nil
}
