package scenario

import (
	"cmp"
	"iter"
)

// Step does one thing. An arm passes over a step that names an actor or a fault that the arm does not use.
type Step struct {
	// Start starts an actor, unless it is running.
	Start string `json:"start,omitempty"`
	// Inject arms a request fault, or carries out any other fault.
	Inject string `json:"inject,omitempty"`
	// Release disarms a fault, lets go of what it holds, or undoes it.
	Release string `json:"release,omitempty"`
	// Apply creates or changes an object.
	Apply Manifest `json:"apply,omitempty"`
	// ApplyFile applies the objects in a file, whose path starts at the scenario file's directory.
	ApplyFile string     `json:"applyFile,omitempty"`
	Patch     *Patch     `json:"patch,omitempty"`
	Delete    *Delete    `json:"delete,omitempty"`
	Await     *Condition `json:"await,omitempty"`
	// Finish has the running pods with such a name complete their work. It may have wildcards.
	Finish string `json:"finish,omitempty"`

	// With names an actor or a fault, and so limits the step to the arms that use it.
	With string `json:"with,omitempty"`
	// AtMost has the arm go on after that long, if an await, a patch or a delete is still waiting.
	AtMost Duration `json:"atMost,omitempty"`
}

// Patch changes the objects of a kind and name. It waits until there is one.
type Patch struct {
	Kind string `json:"kind"`
	// Name may have wildcards. The default is every object of the kind.
	Name string `json:"name,omitempty"`
	// Merge is a JSON merge patch. It cannot reach a status.
	Merge Manifest `json:"merge"`
}

// Delete deletes the objects of a kind and name. It waits until there is one.
type Delete struct {
	Kind string `json:"kind"`
	// Name may have wildcards. The default is every object of the kind.
	Name string `json:"name,omitempty"`
	// Orphan leaves the objects' dependants, as kubectl's --cascade=orphan does.
	Orphan bool `json:"orphan,omitempty"`
}

// StepsOf returns the steps that an arm carries out, each with its number in the file.
func (s *Scenario) StepsOf(arm string) iter.Seq2[int, Step] {
	return func(yield func(int, Step) bool) {
		for i, step := range s.Steps {
			if step.within(s.Arms[arm]) && !yield(i+1, step) {
				return
			}
		}
	}
}

func (s Step) within(arm Arm) bool {
	names := []string{s.Start, s.Inject, s.Release, s.With}
	if c := s.Await; c != nil {
		names = append(names, c.Fired, c.Exited, c.Actor)
		if c.Request != nil {
			names = append(names, c.Request.Actor)
		}
	}

	for _, name := range names {
		if name != "" && !arm.Uses(ActorOf(name)) {
			return false
		}
	}
	return true
}

func (s Step) String() string {
	switch {
	case s.Start != "":
		return "start " + s.Start
	case s.Inject != "":
		return "inject " + s.Inject
	case s.Release != "":
		return "release " + s.Release
	case s.Apply != nil:
		head := s.Apply.Head()
		return "apply " + head.Kind + " " + head.Name
	case s.ApplyFile != "":
		return "apply " + s.ApplyFile
	case s.Patch != nil:
		return "patch " + s.Patch.Kind + " " + cmp.Or(s.Patch.Name, "*")
	case s.Delete != nil:
		return "delete " + s.Delete.Kind + " " + cmp.Or(s.Delete.Name, "*")
	case s.Await != nil:
		return "await " + s.Await.String()
	default:
		return "finish " + s.Finish
	}
}
