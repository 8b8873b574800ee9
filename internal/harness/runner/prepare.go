package runner

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/internal/systems/sparksubmit"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// prepare finds out which of a run's arms can run here, installs the CRDs that they need, and names what takes part.
func (r *Runner) prepare(ctx context.Context, run *rundir.Run) []*armRuns {
	s := run.Scenario
	ctx, cancel := context.WithTimeout(ctx, s.WaitLimit())
	defer cancel()

	obstacle := r.scenarioSkip(ctx, s)
	if obstacle == nil {
		obstacle = r.installCRDs(ctx, s)
	}

	var arms []*armRuns
	var runnable []string
	for _, name := range s.ArmNames() {
		skip := r.armSkip(s, name)
		if skip == nil {
			runnable = append(runnable, name)
		}
		arms = append(arms, &armRuns{name: name, obstacle: cmp.Or(obstacle, skip)})
	}

	run.Result.Environment = r.environment(s.WithArms(runnable...))
	return arms
}

func (r *Runner) environment(s *scenario.Scenario) rundir.Environment {
	info := r.Cluster.Info()
	env := rundir.NewEnvironment(info.Kind)
	env.Kubernetes = info.Version
	env.Parts = r.parts(s)

	standIns := info.StandIns
	if s.RunsJobs() {
		standIns = r.jobStandIns()
	}
	for _, standIn := range standIns {
		name, note, _ := strings.Cut(standIn, ": ")
		env.Parts = append(env.Parts, rundir.Part{Name: name, Note: note, StandIn: true})
	}
	return env
}

// Parts names what would take part in a scenario with these programs, but for the cluster.
func Parts(programs *systems.Programs, s *scenario.Scenario) []rundir.Part {
	r := Runner{Options: Options{Programs: programs}}
	return r.parts(s)
}

// parts names the programs behind the actors that a scenario's arms use, and says which are stand-ins.
func (r *Runner) parts(s *scenario.Scenario) []rundir.Part {
	var parts []rundir.Part
	for _, arm := range s.ArmNames() {
		for _, actor := range s.ActorsOf(arm) {
			parts = append(parts, r.part(actor))
			if actor.HasChild() {
				parts = append(parts, rundir.Part(r.programsFor(s).Spark().Part(sparksubmit.Submit, nil)))
			}
		}
	}

	slices.SortFunc(parts, func(a, b rundir.Part) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Note, b.Note))
	})
	return slices.Compact(parts)
}

func (r *Runner) part(actor scenario.Actor) rundir.Part {
	if actor.Builtin == "" {
		return rundir.Part{Name: filepath.Base(actor.Command[0]), Note: "the scenario's own command"}
	}
	part := r.programOf(actor).Part(string(actor.Builtin), actor.Args)
	return rundir.Part(part)
}

// programOf returns nil for an actor that is a command.
func (r *Runner) programOf(actor scenario.Actor) system.Program {
	return r.Programs.Of(actor.Traits().System.Name)
}
