package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// command runs the scenario again, from a POSIX shell on another machine: where a flag named a local copy of
// Kubernetes or Spark, it asks for that version.
func (v *view) command() string {
	if len(v.Command) == 0 {
		return "sparkgap run " + shellescape.Quote(v.Scenario)
	}
	args := slices.Clone(v.Command)
	for i, arg := range args {
		switch flag, _, _ := strings.Cut(arg, "="); {
		case flag == "--kube-bin" && release.MatchString(v.Environment.Kubernetes):
			args[i] = "--k8s-version=" + v.Environment.Kubernetes
		case flag == "--spark-home" && release.MatchString(v.versionOf("spark-submit")):
			args[i] = "--spark=" + v.versionOf("spark-submit")
		}
	}
	return shellescape.QuoteCommand(args)
}

var release = regexp.MustCompile(`^\d+\.\d+\.\d+$`)

func (v *view) kubernetes() string {
	return fmt.Sprintf("%s (%s cluster)", cmp.Or(v.Environment.Kubernetes, "unknown"), v.Environment.Cluster)
}

func (v *view) harness() string { return v.Environment.Sparkgap + " on " + v.Environment.Platform }

var unbracket = strings.NewReplacer(" (", ", ", ")", "")

func describe(p rundir.Part) string {
	name, note := strings.TrimSpace(p.Name+" "+p.Version), unbracket.Replace(p.Note)
	if p.SHA256 != "" {
		note = strings.TrimPrefix(fmt.Sprintf("%s, SHA-256 %.12s", note, p.SHA256), ", ")
	}
	if note == "" {
		return name
	}
	return name + " (" + note + ")"
}

// real names what took part as it is. Kubernetes always does, if the run got as far as a cluster.
func (v *view) real() string {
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

// standIns names what was modelled, with or without the notes that say how.
func (v *view) standIns(notes bool) string {
	var names []string
	for _, p := range v.Environment.Parts {
		if !notes {
			p.Note = ""
		}
		if p.StandIn {
			names = append(names, describe(p))
		}
	}
	if len(v.Environment.Parts) == 0 {
		return "not recorded"
	}
	return cmp.Or(strings.Join(names, "; "), "none")
}

// versionOf fills in a form's version field for the part with that word in its name. It claims no version for a
// program that did not run. One that did counts, even if a model of it ran in another arm.
func (v *view) versionOf(word string) string {
	absent := "not part of this run"
	for _, p := range v.Environment.Parts {
		switch {
		case !strings.Contains(strings.ToLower(p.Name), word):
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

// limitation warns of a remedy whose result on a model may not hold for the real program. It is empty if there is none.
func (v *view) limitation() string {
	for _, a := range v.arms {
		var model, observer bool
		for _, name := range v.public.Arms[a.Name].Use {
			actor := v.public.Actors[name]
			model = model || actor.Builtin == "apache-model"
			observer = observer || actor.Builtin == "guard" && strings.Contains(strings.Join(actor.Args, " "), "observer")
		}
		if model && observer && a.history != nil {
			return "The observer's repair was shown only against the model. The real Apache operator caches each status in memory, " +
				"so it may ignore the repair until it restarts, or write over it."
		}
	}
	return ""
}

// guarantees word the built-in invariants. SLO stands for the one in force.
var guarantees = map[string]string{
	"no-pod-wedged":      "A driver that cannot start, or that was deleted, is terminal or gone within SLO.",
	"status-is-true":     "Within SLO, a job's status agrees with its driver.",
	"one-driver-per-job": "A job starts one driver, unless the one before failed by itself.",
	"nothing-leaked":     "Within SLO, all that was created for a driver has a driver or is gone.",
	"spec-is-honoured":   "The driver has the volumes, mounts and tolerations that its application declares.",
	"healthy-untouched":  "No remedy writes to a driver that has started or will start.",
}

// expectation states the guarantees that the main arm broke or is known to break, or else the end that it should reach.
func (v *view) expectation() string {
	a := v.main()
	if a == nil {
		return "No arm ran."
	}
	names := slices.Concat(violated(a), v.public.Arms[a.Name].Violates)
	slices.Sort(names)
	var sentences []string
	for _, name := range slices.Compact(names) {
		switch {
		case guarantees[name] != "":
			sentences = append(sentences, strings.Replace(guarantees[name], "SLO", cmp.Or(v.public.SLOs[name], v.SLO).String(), 1))
		case name == scenario.EndState:
			sentences = append(sentences, "The run reaches its end state.")
		default:
			for _, c := range v.public.Expect[name] {
				sentences = append(sentences, fmt.Sprintf("The run ends with %s (%s).", c, name))
			}
		}
	}
	return cmp.Or(strings.Join(sentences, " "), "No invariant is violated.")
}

// cures tells of the arms that passed every time under a fault, with actors that the arm which failed did not have.
func (v *view) cures() []string {
	broken := v.main()
	if broken == nil || broken.Verdict != verify.Violated {
		return nil
	}
	var cures []string
	for _, a := range v.arms {
		var added []string
		for _, name := range v.public.Arms[a.Name].Use {
			if actor, ok := v.public.Actors[name]; ok && !v.public.Arms[broken.Name].Uses(name) {
				program := slices.Concat([]string{string(actor.Builtin)}, actor.Command, actor.Args)
				added = append(added, name+" ("+strings.TrimSpace(strings.Join(program, " "))+")")
			}
		}
		if a.OK && a.Verdict == verify.Pass && a.faulted && added != nil {
			cures = append(cures, fmt.Sprintf("With %s, %d of %d runs under the same fault had no violation.", strings.Join(added, " and "), a.AsExpected, a.Runs))
		}
	}
	return cures
}

// commands returns the first command line of each actor of the main arm.
func (v *view) commands() map[string][]string {
	commands := map[string][]string{}
	if a := v.main(); a != nil {
		for _, e := range slices.Backward(a.history.Entries) {
			if p := e.Process; p != nil && p.State == history.Started {
				commands[p.Actor] = p.Command
			}
		}
	}
	return commands
}

// properties returns the Spark properties on those command lines.
func (v *view) properties() []string {
	properties := map[string]bool{}
	for _, command := range v.commands() {
		for i, arg := range command {
			if property, inline := strings.CutPrefix(arg, "--conf="); inline || i > 0 && command[i-1] == "--conf" {
				properties[property] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(properties))
}
