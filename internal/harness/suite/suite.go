// Package suite takes a set of scenarios from start to end: it fetches their programs, makes their run directories,
// starts a cluster, and runs them on it.
package suite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/runner"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/cleanup"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/verify"
)

// Entry is a scenario as it is to be run.
type Entry struct {
	*scenario.Scenario
	// Command runs it again, and Expect is the value of --expect. Both go into its result.
	Command []string
	Expect  string
	// Recorded, if set, is what took part in the run that this one replays. Other programs are then refused.
	Recorded []rundir.Part
}

// Suite is a set of scenarios, and how to run them. It must be closed.
type Suite struct {
	Entries  []Entry
	Repeat   int
	Programs *systems.Choices
	Cluster  ClusterChoice
	// Out is the directory for the run directories. If it is empty, Run makes a new one and sets it.
	Out string
	// Runner has the options of the runner, but for its Cluster and Programs.
	Runner runner.Options
	// Say is told of each slow step.
	Say func(string)

	// Runs has a result for each entry, once Run has got as far as making their directories. So a CI job has
	// something to show even if no cluster starts.
	Runs []*rundir.Run
	// Started is the cluster, once there is one. It lasts until Close.
	Started clusters.Cluster

	cleanups cleanup.Stack
}

// Run runs the scenarios and saves their results. The error is for what kept it from that, and not for a verdict.
func (s *Suite) Run(ctx context.Context) error {
	var scenarios []*scenario.Scenario
	for _, entry := range s.Entries {
		scenarios = append(scenarios, entry.Scenario)
	}

	// Bad usage leaves nothing behind. Any other failure to fetch is a result.
	programs, fetchErr := s.Programs.Fetch(ctx, s.Say, scenario.Systems(scenarios...)...)
	if exit.Code(fetchErr, exit.Inconclusive) == exit.Usage {
		return fetchErr
	}
	if fetchErr == nil {
		if err := s.checkRecorded(programs); err != nil {
			return err
		}
	}
	if err := s.createRuns(); err != nil {
		return exit.With(exit.Usage, err)
	}
	if fetchErr != nil {
		return s.giveUp(fetchErr)
	}

	needs := s.Needs()
	needs.SparkHome = programs.Jobs().Spark.Home
	cluster, err := s.Cluster.Start(ctx, needs, s.Say)
	if err != nil {
		return s.giveUp(err)
	}
	s.Started = cluster
	s.cleanups.Push(cluster.Close)

	s.Runner.Cluster, s.Runner.Programs = cluster, programs
	r, err := runner.New(s.Runner)
	if err != nil {
		return s.giveUp(err)
	}

	if slices.ContainsFunc(scenarios, (*scenario.Scenario).DeletesApplication) {
		if err := r.PrepareDeletions(ctx, scenarios...); err != nil {
			return s.giveUp(err)
		}
	}
	if err := r.RunAll(ctx, s.Repeat, s.Runs...); err != nil {
		return err
	}

	ranAny := slices.ContainsFunc(s.Runs, func(run *rundir.Run) bool { return !run.Result.Skipped() })
	if ranAny && ctx.Err() == nil && ExitCode(s.Runs) != exit.OK {
		exportLogs(cluster, s.Out, s.Say)
	}
	return nil
}

// Needs sums up what the scenarios ask of a cluster.
func (s *Suite) Needs() ClusterNeeds {
	needs := ClusterNeeds{Keep: s.Runner.Keep, Out: s.Out}
	for _, entry := range s.Entries {
		for arm := range entry.Arms {
			needs.Arms += s.Repeat
			if entry.FaultsNode(arm) {
				needs.FaultNodes += s.Repeat
			}
		}
	}
	return needs
}

func (s *Suite) createRuns() (err error) {
	if s.Out == "" {
		if s.Out, err = rundir.NewOut(rundir.DefaultParent, time.Now()); err != nil {
			return err
		}
	}
	release, err := rundir.Claim(s.Out)
	if err != nil {
		return err
	}
	s.cleanups.Push(func() error {
		release()
		return nil
	})

	var runs []*rundir.Run
	for _, entry := range s.Entries {
		run, err := rundir.Create(s.Out, entry.Scenario, rundir.Result{
			Command:     entry.Command,
			Expect:      entry.Expect,
			Repeat:      s.Repeat,
			Started:     time.Now().UTC(),
			Environment: rundir.NewEnvironment(s.Cluster.Kind),
		})
		if err != nil {
			return fmt.Errorf("cannot write the results: %w", err)
		}
		runs = append(runs, run)
	}
	s.Runs = runs
	return nil
}

// giveUp stores the cause as the reason why every arm is inconclusive, and returns it.
func (s *Suite) giveUp(cause error) error {
	errs := []error{cause}
	for _, run := range s.Runs {
		for i, arm := range run.Result.Arms {
			run.Result.Arms[i] = rundir.Unrun(arm.Name, verify.Inconclusive, redact.Text(cause.Error()))
		}
		errs = append(errs, run.Save())
	}
	return errors.Join(errs...)
}

// Close ends the cluster, and lets other runs use the output directory.
func (s *Suite) Close() error { return s.cleanups.Close() }

// ExitCode gives the exit code for the results of some runs.
func ExitCode(runs []*rundir.Run) int {
	var results []rundir.Result
	for _, run := range runs {
		results = append(results, run.Result)
	}
	return rundir.ExitCode(results...)
}
