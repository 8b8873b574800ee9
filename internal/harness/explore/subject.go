package explore

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
)

// commandActor is the name of the actor that a command becomes.
const commandActor = "subject"

// AllInvariants in Input.Ignore switches every built-in invariant off.
const AllInvariants = "all"

const defaultSLO = 5 * time.Second

// Input is what the user asked to explore: a scenario, a command, or both; or else a system.
type Input struct {
	// System is one of Systems. All its workloads are explored, or those that Workloads names.
	System    string
	Workloads []string

	Scenario *scenario.Scenario
	// Command runs in Dir, which is absolute, with Env added to its environment.
	Command []string
	Dir     string
	Env     map[string]string
	// Manifests are applied before anything starts.
	Manifests []scenario.Manifest
	// With names remedies: the scenario's own, or the guard's, which then wait for Grace.
	With  []string
	Grace time.Duration
	// Ignore names invariants to switch off.
	Ignore []string
	// Actors, if set, are the only ones whose writes get faults.
	Actors []string
}

// Subject is the programs under test and their workload, with no fault.
type Subject struct {
	// base has the actors and the workload's steps, and no arms.
	base scenario.Scenario
	// workloadName is set if it is one of a system's workloads.
	workloadName string

	remedies []string
	grace    time.Duration
	// spared are the actors whose writes get no faults, beside the remedies.
	spared []string
	// idle tells of each remedy that was asked for and has nothing to act on.
	idle []string
}

// newSubject takes an input without a system.
func newSubject(in Input) (*Subject, error) {
	s := &Subject{base: scenario.Scenario{
		FormatVersion: scenario.FormatVersion,
		SLO:           scenario.Duration(defaultSLO),
		Actors:        map[string]scenario.Actor{},
		Faults:        map[string]scenario.Fault{},
	}}
	if in.Scenario != nil {
		s.takeControlArm(in.Scenario)
	}

	var mistakes []error
	if len(in.Command) > 0 {
		mistakes = append(mistakes, s.addCommand(scenario.Actor{Command: in.Command, Dir: in.Dir, Env: in.Env}))
	}
	if len(s.base.Actors) == 0 {
		return nil, fmt.Errorf("%s starts no program to explore: add an actor to its control arm, or give a command after --",
			s.base.Name)
	}

	for i, manifest := range in.Manifests {
		s.base.Steps = slices.Insert(s.base.Steps, i, scenario.Step{Apply: manifest})
	}

	mistakes = append(mistakes, s.spareAllBut(in.Actors))
	mistakes = append(mistakes, s.addRemedies(in), s.ignore(in.Ignore))
	for _, name := range s.actorNames() {
		mistakes = append(mistakes, staysOnProxy(s.base.Actors[name]))
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}

	// Writing a scenario has it validated, with its placeholders.
	if _, err := s.clean("command-line", time.Second, defaultSLO); err != nil {
		return nil, err
	}
	return s, nil
}

// Scenario returns the actors and the workload, from which the programs that they need can be told.
func (s *Subject) Scenario() *scenario.Scenario { return &s.base }

// labelled puts the workload's name, if it has one, before a text.
func (s *Subject) labelled(text string) string {
	if s.workloadName == "" {
		return text
	}
	return s.workloadName + ": " + text
}

// spares reports whether a sender's writes get no faults.
func (s *Subject) spares(sender string) bool {
	return slices.Contains(slices.Concat(s.remedies, s.spared), scenario.ActorOf(sender))
}

// takeControlArm takes the subjects and the steps of a scenario's control arm. Its end state becomes the last steps.
func (s *Subject) takeControlArm(from *scenario.Scenario) {
	name := controlArm(from)
	arm := from.Arms[name]

	// A kill in the arm named control is a restart that belongs to the workload.
	for _, fault := range from.FaultsOf(name) {
		if kill, isKill := from.Faults[fault].(*scenario.KillFault); isKill && name == scenario.ControlArm {
			s.base.Faults[fault] = kill
		} else {
			arm.End = nil // It describes the damage.
		}
	}

	for _, name := range arm.Use {
		if actor, isActor := from.Actors[name]; isActor && !isRemedy(actor) {
			s.base.Actors[name] = anchored(from, name)
		}
	}
	arm.Use = s.uses()

	s.base.Steps = stepsOfArm(from.Steps, arm)
	for i, step := range s.base.Steps {
		if step.ApplyFile != "" {
			s.base.Steps[i].ApplyFile = from.Resolve(step.ApplyFile) // The plans are saved elsewhere.
		}
	}

	s.base.FormatVersion, s.base.Name, s.base.Namespace = from.FormatVersion, from.Name, from.Namespace
	s.base.JobLabel, s.base.SameJob = from.JobLabel, from.SameJob
	s.base.SLO, s.base.SLOs, s.base.Timeout = from.SLO, from.SLOs, from.Timeout
	s.base.Only, s.base.Recovers, s.base.Ignore, s.base.Expect = from.Only, from.Recovers, from.Ignore, from.Expect
}

// stepsOfArm returns the steps that an arm without faults takes, and then a wait for each condition of its end.
func stepsOfArm(all []scenario.Step, arm scenario.Arm) []scenario.Step {
	bare := scenario.Scenario{Steps: slices.Clone(all), Arms: map[string]scenario.Arm{scenario.ControlArm: arm}}
	for _, c := range arm.End {
		bare.Steps = append(bare.Steps, scenario.Step{Await: &c})
	}

	var steps []scenario.Step
	var justStarted []string
	for _, step := range bare.StepsOf(scenario.ControlArm) {
		switch {
		case step.Await != nil, step.Inject != "":
			justStarted = nil
		case slices.Contains(justStarted, step.Start):
			continue // It was a restart after the fault.
		case step.Start != "":
			justStarted = append(justStarted, step.Start)
		}

		step.With = ""
		steps = append(steps, step)
	}
	return steps
}

// controlArm falls back on the first arm without a fault, and then on the first arm.
func controlArm(s *scenario.Scenario) string {
	names := s.ArmNames()
	if slices.Contains(names, scenario.ControlArm) {
		return scenario.ControlArm
	}

	for _, name := range names {
		if len(s.FaultsOf(name)) == 0 {
			return name
		}
	}
	return names[0]
}

// anchored returns an actor that runs in the same directory wherever its scenario is saved.
func anchored(s *scenario.Scenario, name string) scenario.Actor {
	a := s.Actors[name]

	relative := !filepath.IsAbs(a.Dir) && !strings.HasPrefix(a.Dir, "{{")
	if a.Builtin == "" && s.Path != "" && relative {
		a.Dir = filepath.Join(filepath.Dir(s.Path), a.Dir)
	}
	return a
}

// addCommand starts the command as soon as the workload's CRDs are there.
func (s *Subject) addCommand(actor scenario.Actor) error {
	if _, taken := s.base.Actors[commandActor]; taken {
		return fmt.Errorf("the command becomes the actor %q, and %s has one of that name: rename it", commandActor, s.base.Name)
	}

	program := actor.Command[0]
	s.base.Name = cmp.Or(s.base.Name, filepath.Base(program))
	s.base.Actors[commandActor] = actor

	at := 0
	for at < len(s.base.Steps) && s.appliesOnlyCRDs(s.base.Steps[at]) {
		at++
	}
	s.base.Steps = slices.Insert(s.base.Steps, at, scenario.Step{Start: commandActor})

	if _, err := exec.LookPath(program); err != nil && !strings.Contains(program, "{{") {
		return fmt.Errorf("%w. Name a program and its arguments after --: no shell reads them", err)
	}
	return nil
}

func (s *Subject) appliesOnlyCRDs(step scenario.Step) bool {
	manifests, err := s.base.Manifests(step)
	if err != nil || len(manifests) == 0 {
		return false // The run reports a file that cannot be read.
	}

	return !slices.ContainsFunc(manifests, func(m scenario.Manifest) bool { return m.Head().Kind != "CustomResourceDefinition" })
}

func (s *Subject) spareAllBut(chosen []string) error {
	if len(chosen) == 0 {
		return nil
	}
	s.spared = slices.DeleteFunc(s.actorNames(), func(name string) bool { return slices.Contains(chosen, name) })

	var errs []error
	for _, name := range chosen {
		errs = append(errs, suggest.Check("actor", name, s.actorNames()))
	}
	return errors.Join(errs...)
}

func (s *Subject) ignore(names []string) error {
	var errs []error
	for _, name := range names {
		errs = append(errs, suggest.Check("invariant", name, append(verify.Invariants(), AllInvariants)))
	}

	if slices.Contains(names, AllInvariants) {
		names = verify.Invariants()
	}
	s.base.Ignore = sortedSet(s.base.Ignore, names)

	return errors.Join(errs...)
}

// staysOnProxy refuses an actor that names a cluster of its own, where it would do its work once for each plan.
func staysOnProxy(a scenario.Actor) error {
	const why = "It is about to be run many times, and must reach only sparkgap's proxy"

	words := slices.Concat(a.Setup, a.Command, a.Args)
	for name, value := range a.Env {
		words = append(words, name+"="+value)
	}

	for i, word := range words {
		withoutProxy := strings.ReplaceAll(strings.ToLower(word), "k8s://{{master}}", "")
		if strings.Contains(withoutProxy, "k8s://") {
			return fmt.Errorf("the command names a k8s:// address of its own. %s: write k8s://{{master}}", why)
		}

		name, value, joined := strings.Cut(word, "=")
		if !joined && i+1 < len(words) {
			value = words[i+1]
		}

		isFlag := name == "--kubeconfig" || name == "-kubeconfig"
		isVariable := name == "KUBECONFIG" && joined
		if (isFlag || isVariable) && value != "{{kubeconfig}}" {
			return fmt.Errorf("the command names a kubeconfig of its own. %s: leave it out, or write {{kubeconfig}}", why)
		}
	}
	return nil
}

// sortedSet returns the names in the lists, each once.
func sortedSet(lists ...[]string) []string {
	names := slices.Concat(lists...)
	slices.Sort(names)
	return slices.Compact(names)
}
