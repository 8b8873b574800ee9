package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

func (v *view) kubernetes() string {
	return fmt.Sprintf("%s (%s cluster)", cmp.Or(v.Environment.Kubernetes, "unknown"), v.Environment.Cluster)
}

func (v *view) sparkgap() string { return v.Environment.Sparkgap + " on " + v.Environment.Platform }

// unbracket keeps a note's brackets from nesting within those that are put around it.
var unbracket = strings.NewReplacer(" (", ", ", ")", "")

func describe(p rundir.Part) string {
	var remarks []string
	if p.Note != "" {
		remarks = append(remarks, unbracket.Replace(p.Note))
	}
	if p.SHA256 != "" {
		remarks = append(remarks, fmt.Sprintf("SHA-256 %.12s", p.SHA256))
	}

	name := strings.TrimSpace(p.Name + " " + p.Version)
	if len(remarks) == 0 {
		return name
	}
	return name + " (" + strings.Join(remarks, ", ") + ")"
}

// realParts names what took part as it is. Kubernetes always does, if the run got as far as a cluster.
func (v *view) realParts() string {
	if v.Environment.Kubernetes == "" {
		return "not recorded"
	}

	names := []string{"Kubernetes " + v.Environment.Kubernetes}
	for _, p := range v.Environment.Parts {
		if !p.StandIn {
			names = append(names, describe(p))
		}
	}
	return strings.Join(names, "; ")
}

// detail says whether stand-ins come with the notes that say how they stand in.
type detail bool

const (
	withNotes    detail = true
	withoutNotes detail = false
)

// standIns names what was modelled.
func (v *view) standIns(d detail) string {
	if len(v.Environment.Parts) == 0 {
		return "not recorded"
	}

	var names []string
	for _, p := range v.Environment.Parts {
		if d == withoutNotes {
			p.Note = ""
		}
		if p.StandIn {
			names = append(names, describe(p))
		}
	}
	return cmp.Or(strings.Join(names, "; "), "none")
}

// versionOf fills in a form's version field for the part with that word in its name. It claims no version for a
// program that did not run. One that did counts, even if a model of it ran in another arm.
func (v *view) versionOf(word string) string {
	absent := "not part of this run"
	for _, p := range v.Environment.Parts {
		if !strings.Contains(strings.ToLower(p.Name), word) {
			continue
		}

		switch {
		case p.StandIn && p.Version != "":
			absent = "not run; a model of " + p.Version + " stood in"
		case p.StandIn:
			absent = "not run; a model stood in"
		default:
			return cmp.Or(p.Version, p.Name+", of unknown version")
		}
	}
	return absent
}

// guarantees word the built-in invariants. SLO stands for the one in force.
var guarantees = map[string]string{
	"no-pod-wedged":      "A driver that cannot start, or that was deleted, is terminal or gone within SLO.",
	"status-is-true":     "Within SLO, a job's status agrees with its driver.",
	"one-driver-per-job": "A job starts one driver, unless the one before failed by itself or the user asked for another run.",
	"nothing-leaked":     "Within SLO, all that was created for a driver has a driver or is gone.",
	"spec-is-honoured":   "The driver has the volumes, mounts and tolerations that its application declares.",
	"healthy-untouched":  "No remedy writes to a driver that has started or will start.",

	"no-job-stuck":           "Within SLO, a job that should run gets its driver or fails visibly, and leaves any passing state.",
	"newest-spec-runs":       "Within SLO of an edit, the driver that runs is of the newest spec.",
	"no-driver-outlives-app": "Within SLO of the deletion or cancellation of a job, its driver is stopped.",

	"answer-is-right":     "A job that ends gives the right answer, or fails visibly.",
	"executors-can-start": "A running driver waits no longer than SLO for an executor that cannot start.",

	scenario.EndState:      "The run reaches its end state.",
	scenario.SubjectFailed: "The program under test does not crash.",
}

// sameEndState is the invariant that the explorer adds to a scenario.
const sameEndState = "same-end-state"

// expectation states the guarantees that the main arm broke or is known to break.
func (v *view) expectation() string {
	a := v.main
	if a == nil {
		return "Nothing ran."
	}

	names := slices.Concat(a.violated(), v.public.Arms[a.Name].Violates)
	slices.Sort(names)

	var sentences []string
	for _, name := range slices.Compact(names) {
		if guarantee, builtIn := guarantees[name]; builtIn {
			slo := cmp.Or(v.public.SLOs[name], v.SLO)
			sentences = append(sentences, strings.Replace(guarantee, "SLO", slo.String(), 1))
		}
		if name == sameEndState {
			sentences = append(sentences, "In the end, all is as it would have been without the fault.")
			continue
		}
		for _, c := range v.public.Expect[name] {
			sentences = append(sentences, fmt.Sprintf("The run ends with %s.", c))
		}
	}
	return cmp.Or(strings.Join(sentences, " "), "Nothing goes wrong.")
}

// provenFixes tells of the arms that passed every time under a fault, with actors that the arm which failed did not
// have.
func (v *view) provenFixes() []string {
	if v.main == nil || v.main.Verdict != verify.Violated {
		return nil
	}

	var fixes []string
	for _, a := range v.arms {
		added := v.actorsBeyondMain(a)
		passedUnderFault := a.OK && a.Verdict == verify.Pass && a.faulted
		if passedUnderFault && len(added) > 0 {
			fixes = append(fixes, fmt.Sprintf("With %s, nothing went wrong in %d of %d runs under the same fault.",
				strings.Join(added, " and "), a.AsExpected, a.Runs))
		}
	}
	return fixes
}

// actorsBeyondMain names the actors that an arm has and the main arm has not.
func (v *view) actorsBeyondMain(a *arm) []string {
	var added []string
	for _, name := range v.public.Arms[a.Name].Use {
		if _, isActor := v.public.Actors[name]; isActor && !v.public.Arms[v.main.Name].Uses(name) {
			added = append(added, v.describeActor(name))
		}
	}
	return added
}

func (v *view) isGuard(actor string) bool { return v.public.Actors[actor].Builtin == "guard" }

// describeActor names an actor to a reader who does not know the guard's parts.
func (v *view) describeActor(name string) string {
	if v.isGuard(name) {
		return "sparkgap's own workaround"
	}
	return name
}

// commands returns the first command line of each actor of the main arm.
func (v *view) commands() map[string][]string {
	commands := map[string][]string{}
	if v.main == nil {
		return commands
	}

	for _, e := range slices.Backward(v.main.history.Entries) {
		if p := e.Process; p != nil && p.State == history.Started {
			commands[p.Actor] = p.Command
		}
	}
	return commands
}

// properties returns the settings with that prefix on those command lines.
func (v *view) properties(prefix string) []string {
	properties := map[string]bool{}
	for _, command := range v.commands() {
		for i, arg := range command {
			property, isInline := strings.CutPrefix(arg, "--conf=")
			followsFlag := i > 0 && command[i-1] == "--conf"
			if (isInline || followsFlag) && strings.HasPrefix(property, prefix) {
				properties[property] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(properties))
}
