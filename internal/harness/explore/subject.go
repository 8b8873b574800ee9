package explore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// The names of the actors that the explorer adds.
const (
	commandActor = "subject"
	guardActor   = "remedies"
)

// AllInvariants in Input.Ignore switches every built-in invariant off.
const AllInvariants = "all"

// Remedies are those of the guard.
var Remedies = []string{"reaper", "adopter", "observer"}

// remedyGroups holds the API group without whose CRD a remedy does not start.
var remedyGroups = map[string]string{"adopter": spark.Kubeflow.Group, "observer": spark.Apache.Group}

const defaultSLO = 5 * time.Second

// Input is what the user asked to explore: a scenario, a command, or both.
type Input struct {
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
}

// Subject is the programs under test and their workload, with no fault.
type Subject struct {
	// base has the actors and the workload's steps, and no arms.
	base     scenario.Scenario
	remedies []string
	grace    time.Duration
	// idle tells of each remedy that was asked for and has nothing to act on.
	idle []string
}

// NewSubject checks the input, and reports all its mistakes. It starts nothing.
func NewSubject(in Input) (*Subject, error) {
	s := &Subject{base: scenario.Scenario{
		FormatVersion: scenario.FormatVersion, SLO: scenario.Duration(defaultSLO),
		Actors: map[string]scenario.Actor{},
	}}
	if in.Scenario != nil {
		s.adopt(in.Scenario)
	}
	var errs []error
	if len(in.Command) > 0 {
		errs = append(errs, s.addCommand(scenario.Actor{Command: in.Command, Dir: in.Dir, Env: in.Env}))
	}
	if len(s.base.Actors) == 0 {
		return nil, fmt.Errorf("%s starts no program to explore: add an actor to its control arm, or give a command after --", s.base.Name)
	}
	for i, manifest := range in.Manifests {
		s.base.Steps = slices.Insert(s.base.Steps, i, scenario.Step{Apply: manifest})
	}
	errs = append(errs, s.addRemedies(in), s.ignore(in.Ignore))
	for _, name := range slices.Sorted(maps.Keys(s.base.Actors)) {
		errs = append(errs, staysOnProxy(s.base.Actors[name]))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	_, err := s.clean("command-line", time.Second, defaultSLO)
	return s, err
}

// Scenario returns the actors and the workload, from which the programs that they need can be told.
func (s *Subject) Scenario() *scenario.Scenario { return &s.base }

// adopt takes the subjects and the steps of a scenario's control arm. Its end state becomes the last steps.
func (s *Subject) adopt(from *scenario.Scenario) {
	s.base.Name, s.base.SLO, s.base.SLOs, s.base.Timeout = from.Name, from.SLO, from.SLOs, from.Timeout
	s.base.Only, s.base.Recovers, s.base.Ignore, s.base.Expect = from.Only, from.Recovers, from.Ignore, from.Expect
	name := controlArm(from)
	arm := from.Arms[name]
	if len(from.FaultsOf(name)) > 0 {
		arm.End = nil // It describes the damage.
	}
	arm.Use = slices.DeleteFunc(slices.Clone(arm.Use), func(name string) bool {
		actor, isActor := from.Actors[name]
		return !isActor || isRemedy(actor)
	})
	for _, name := range arm.Use {
		s.base.Actors[name] = anchored(from, name)
	}
	bare := scenario.Scenario{Steps: slices.Clone(from.Steps), Arms: map[string]scenario.Arm{name: arm}}
	for _, c := range arm.End {
		bare.Steps = append(bare.Steps, scenario.Step{Await: &c})
	}
	var justStarted []string
	for _, step := range bare.StepsOf(name) {
		switch step.With = ""; {
		case step.Await != nil:
			justStarted = nil
		case slices.Contains(justStarted, step.Start):
			continue // It was a restart after the fault.
		case step.Start != "":
			justStarted = append(justStarted, step.Start)
		}
		s.base.Steps = append(s.base.Steps, step)
	}
}

// controlArm falls back on the first arm without a fault, and then on the first arm.
func controlArm(s *scenario.Scenario) string {
	names := s.ArmNames()
	if slices.Contains(names, scenario.ControlArm) {
		return scenario.ControlArm
	}
	return names[max(0, slices.IndexFunc(names, func(name string) bool { return len(s.FaultsOf(name)) == 0 }))]
}

func isRemedy(a scenario.Actor) bool {
	return a.EffectiveRole() == history.Remedy
}

// anchored returns an actor that runs in the same directory wherever its scenario is saved.
func anchored(s *scenario.Scenario, name string) scenario.Actor {
	a := s.Actors[name]
	if a.Builtin == "" && s.Path != "" && !filepath.IsAbs(a.Dir) && !strings.HasPrefix(a.Dir, "{{") {
		a.Dir = filepath.Join(filepath.Dir(s.Path), a.Dir)
	}
	return a
}

// addCommand starts the command as soon as the workload's CRDs are there.
func (s *Subject) addCommand(actor scenario.Actor) error {
	program := actor.Command[0]
	if _, taken := s.base.Actors[commandActor]; taken {
		return fmt.Errorf("the command becomes the actor %q, and %s has one of that name: rename it", commandActor, s.base.Name)
	}
	s.base.Name = cmp.Or(s.base.Name, filepath.Base(program))
	s.base.Actors[commandActor] = actor
	at := 0
	for at < len(s.base.Steps) && s.base.Steps[at].Apply.Head().Kind == "CustomResourceDefinition" {
		at++
	}
	s.base.Steps = slices.Insert(s.base.Steps, at, scenario.Step{Start: commandActor})
	if _, err := exec.LookPath(program); err != nil && !strings.Contains(program, "{{") {
		return fmt.Errorf("%w. Name a program and its arguments after --: no shell reads them", err)
	}
	return nil
}

func (s *Subject) addRemedies(in Input) error {
	var own, builtin []string
	if in.Scenario != nil {
		own = slices.DeleteFunc(slices.Sorted(maps.Keys(in.Scenario.Actors)), func(name string) bool { return !isRemedy(in.Scenario.Actors[name]) })
	}
	var errs []error
	add := func(name string, actor scenario.Actor) {
		if _, taken := s.base.Actors[name]; taken {
			errs = append(errs, fmt.Errorf("--with adds the actor %q, and %s has one of that name: rename it", name, s.base.Name))
		}
		s.base.Actors[name], s.remedies, s.grace = actor, append(s.remedies, name), in.Grace
		s.base.Steps = slices.Insert(s.base.Steps, 0, scenario.Step{Start: name})
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(in.With))) {
		switch {
		case slices.Contains(own, name):
			add(name, anchored(in.Scenario, name))
		case remedyGroups[name] != "" && !slices.Contains(s.base.Groups(), remedyGroups[name]):
			s.idle = append(s.idle, fmt.Sprintf("the %s is left out: it acts on applications of %s, and this workload has none", name, remedyGroups[name]))
		case slices.Contains(Remedies, name):
			builtin = append(builtin, name)
		default:
			errs = append(errs, suggest.Unknown("remedy", name, slices.Compact(slices.Sorted(slices.Values(append(own, Remedies...))))))
		}
	}
	if len(builtin) > 0 {
		add(guardActor, scenario.Actor{Builtin: systems.Guard, Args: []string{"--enable", strings.Join(builtin, ","), "--grace", in.Grace.String()}})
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
	s.base.Ignore = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.base.Ignore, names))))
	return errors.Join(errs...)
}

// staysOnProxy refuses an actor that names a cluster of its own, where it would do its work once for each plan.
func staysOnProxy(a scenario.Actor) error {
	const why = "It is about to be run many times, and must reach only sparkgap's proxy"
	words := slices.Concat(a.Command, a.Args)
	for name, value := range a.Env {
		words = append(words, name+"="+value)
	}
	for i, word := range words {
		if strings.Contains(strings.ReplaceAll(strings.ToLower(word), "k8s://{{master}}", ""), "k8s://") {
			return fmt.Errorf("the command names a k8s:// address of its own. %s: write k8s://{{master}}", why)
		}
		name, value, joined := strings.Cut(word, "=")
		if !joined && i+1 < len(words) {
			value = words[i+1]
		}
		if (name == "--kubeconfig" || name == "-kubeconfig" || name == "KUBECONFIG" && joined) && value != "{{kubeconfig}}" {
			return fmt.Errorf("the command names a kubeconfig of its own. %s: leave it out, or write {{kubeconfig}}", why)
		}
	}
	return nil
}
