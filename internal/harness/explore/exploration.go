package explore

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/harness/suite"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/internal/systems"
)

// usualArms is about how many plans run at once, for which the cluster needs its nodes.
const usualArms = 32

// Exploration takes an input from start to end: it fetches the programs, makes the directory, starts a cluster, and
// explores on it.
type Exploration struct {
	Input    Input
	Programs *systems.Choices
	Cluster  suite.ClusterChoice
	// Options need no cluster and no programs. If their Out is empty, Run makes a new directory and sets it.
	Options Options
}

// Run returns the result as it was saved, or nil if it did not get as far as making the directory. An error for bad
// input has the exit code exit.Usage, and leaves nothing behind.
func (e *Exploration) Run(ctx context.Context) (*Result, error) {
	if err := e.resolveSparkSubmit(ctx); err != nil {
		return nil, err
	}

	subjects, err := NewSubjects(e.Input)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}

	release, err := e.claimOut()
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	defer release()

	result, err := Create(e.Options.Out, cmp.Or(e.Input.System, subjects[0].base.Name))
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}

	if err := e.setUp(ctx, subjects); err != nil {
		result.Reason = redact.Text(err.Error())
		return result, errors.Join(err, result.Save(e.Options.Out))
	}
	defer e.closeCluster()

	return result, Run(ctx, subjects, result, e.Options)
}

// resolveSparkSubmit takes a bare spark-submit to mean that of the Spark that was chosen, if one was.
func (e *Exploration) resolveSparkSubmit(ctx context.Context) error {
	command := e.Input.Command
	if len(command) == 0 || command[0] != "spark-submit" {
		return nil
	}

	programs, err := e.Programs.Fetch(ctx, e.Options.Say)
	if err != nil {
		return err
	}

	if home := programs.Spark().Home; home != "" {
		e.Input.Command = slices.Concat([]string{filepath.Join(home, "bin", "spark-submit")}, command[1:])
		e.Input.Env = map[string]string{"SPARK_HOME": home}
	}
	return nil
}

func (e *Exploration) claimOut() (release func(), err error) {
	if e.Options.Out == "" {
		if e.Options.Out, err = rundir.NewOut(rundir.DefaultParent, time.Now()); err != nil {
			return nil, err
		}
	}
	return rundir.Claim(e.Options.Out)
}

// setUp fetches the programs and starts the cluster.
func (e *Exploration) setUp(ctx context.Context, subjects []*Subject) error {
	opts := &e.Options

	programs, err := e.Programs.Fetch(ctx, opts.Say, scenario.Systems(scenariosOf(subjects)...)...)
	if err != nil {
		return err
	}

	needs := suite.ClusterNeeds{Arms: cmp.Or(opts.Runner.Parallel, usualArms), Out: opts.Out, SparkHome: programs.Jobs().Spark.Home}
	if slices.ContainsFunc(subjects, (*Subject).namesNode) {
		needs.FaultNodes = needs.Arms
	}

	cluster, err := e.Cluster.Start(ctx, needs, opts.Say)
	if err != nil {
		return err
	}

	opts.Runner.Programs, opts.Runner.Cluster = programs, cluster
	opts.ownsCluster = true
	return nil
}

func (e *Exploration) closeCluster() {
	runner := e.Options.Runner
	if err := runner.Cluster.Close(); err != nil && runner.Warn != nil {
		runner.Warn(err)
	}
}
