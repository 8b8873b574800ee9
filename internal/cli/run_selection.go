package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/cleanup"
	"github.com/sparkgap/sparkgap/internal/report/bundle"
)

// selection holds the flags that say which scenarios run, and in what form.
type selection struct {
	all, allowExec bool
	otherPrograms  bool
	arms           []string
	expect         string
	slo            time.Duration
	// withControl keeps the control arm in a regression test.
	withControl bool
	// unpacked removes the bundles that were opened.
	unpacked cleanup.Stack
}

// chosen is a scenario as it is to be run, and the argument that named it.
type chosen struct {
	*scenario.Scenario
	argument, expect string
	// bundled is set for a bundle, and recorded if its programs must be used again.
	bundled  bool
	recorded []rundir.Part
}

func (f *selection) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.arms, "arm", nil, "run only the arm of this `name`; repeatable")
	flags.DurationVar(&f.slo, "slo", 0, "replace the scenario's SLO; an invariant that has its own keeps it")
	flags.BoolVar(&f.allowExec, "allow-exec", false, "let the scenario of a bundle run programs of its own choosing")
	flags.BoolVar(&f.otherPrograms, "other-programs", false, "replay a bundle with other programs than it recorded")
}

// load reports every mistake at once.
func (f *selection) load(args []string) ([]chosen, error) {
	switch {
	case f.all && len(args) > 0:
		return nil, errors.New("give --all or the names of scenarios, not both")
	case f.all:
		args = scenario.Names()
	case len(args) == 0:
		return nil, errors.New("name a scenario, as in 'sparkgap run crash-after-pod'. 'sparkgap list' shows them all")
	}

	var errs []error
	if f.expect != "" {
		errs = append(errs, suggest.Check("--expect value", f.expect, []string{rundir.ExpectFixed}))
	}

	var selected []chosen
	for _, argument := range args {
		s, err := f.loadOne(argument)
		if err == nil {
			err = checkUnique(s, selected)
		}
		if err != nil {
			errs = append(errs, err)
			continue
		}
		selected = append(selected, s)
	}

	selected, err := f.narrow(selected)
	return selected, errors.Join(append(errs, err)...)
}

func checkUnique(s chosen, others []chosen) error {
	for _, other := range others {
		if other.Name == s.Name {
			return fmt.Errorf("%s and %s are both named %s, and would share a run directory: rename one, or use --repeat",
				other.argument, s.argument, s.Name)
		}
	}
	return nil
}

func (f *selection) loadOne(argument string) (c chosen, err error) {
	c.argument = argument
	if bundle.Is(argument) {
		c, err = f.loadBundle(argument)
	} else {
		c.Scenario, err = scenario.Load(argument)
	}
	if err != nil {
		return c, err
	}
	c.Scenario = c.WithSLO(f.slo)

	// A bundle may be a regression test already.
	if f.expect == rundir.ExpectFixed && c.expect != rundir.ExpectFixed {
		c.expect = rundir.ExpectFixed
		if c.Scenario, err = c.Fixed(); err != nil {
			return c, err
		}
		if len(f.arms) == 0 && !f.withControl {
			c.Scenario = c.WithArms(scenario.FaultArm)
		}
	}
	return c, nil
}

// loadBundle returns a bundle's scenario as it was run, with that run's --expect and programs.
func (f *selection) loadBundle(path string) (chosen, error) {
	run, remove, err := bundle.Open(path)
	if err != nil {
		return chosen{}, err
	}
	f.unpacked.Push(remove)

	if risks := bundle.RunsPrograms(run.Scenario); len(risks) > 0 && !f.allowExec {
		return chosen{}, fmt.Errorf(
			"the scenario in %s could run programs or read files as you:\n  %s\nIf you trust it, add --allow-exec",
			path, strings.Join(risks, "\n  "))
	}

	c := chosen{Scenario: run.Scenario, argument: path, expect: run.Result.Expect, bundled: true}
	if !f.otherPrograms {
		c.recorded = run.Result.Environment.Parts
	}
	return c, nil
}

// narrow applies --arm. A scenario that has none of the arms is left out.
func (f *selection) narrow(selected []chosen) ([]chosen, error) {
	if len(f.arms) == 0 || len(selected) == 0 {
		return selected, nil
	}

	var valid []string
	for i, s := range selected {
		valid = append(valid, s.ArmNames()...)
		selected[i].Scenario = s.WithArms(f.arms...)
	}
	slices.Sort(valid)
	valid = slices.Compact(valid)

	var errs []error
	for _, arm := range f.arms {
		errs = append(errs, suggest.Check("arm", arm, valid))
	}
	return slices.DeleteFunc(selected, func(s chosen) bool { return len(s.Arms) == 0 }), errors.Join(errs...)
}

func completeScenarios(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	named := func(name string) bool { return slices.Contains(args, name) }
	return slices.DeleteFunc(scenario.Names(), named), cobra.ShellCompDirectiveDefault
}
