package systems

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/systems/sparkjob"
	"github.com/sparkgap/sparkgap/internal/systems/sparksubmit"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// Choices is what the user asked for of each system. The zero value is each system's default.
type Choices struct {
	// Self is the sparkgap program. The default is the running one.
	Self string
	// JobsOnlyIfChosen has real jobs skipped unless a Spark was chosen. Otherwise they fetch a default release.
	JobsOnlyIfChosen bool

	bySystem map[string]system.Choice
}

func (c *Choices) of(s system.System) system.Choice {
	if c.bySystem == nil {
		c.bySystem = map[string]system.Choice{}
	}
	if c.bySystem[s.Name] == nil {
		c.bySystem[s.Name] = s.NewChoice()
	}
	return c.bySystem[s.Name]
}

// Bind adds the flags of all systems.
func (c *Choices) Bind(cmd *cobra.Command) {
	for _, s := range Table {
		c.of(s).Bind(cmd)
	}
}

// Check reports the mistakes that can be found without fetching anything.
func (c *Choices) Check() error {
	var errs []error
	for _, s := range Table {
		errs = append(errs, c.of(s).Check())
	}
	return exit.With(exit.Usage, errors.Join(errs...))
}

// Fetch provides the programs of the named systems, and spark-submit, which any of them may run.
func (c *Choices) Fetch(ctx context.Context, progress func(string), needed ...string) (*Programs, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	cache, err := fetch.Open(progress)
	if err != nil {
		return nil, err
	}

	programs := &Programs{Self: c.Self, bySystem: map[string]system.Program{}}
	if programs.Self == "" {
		if programs.Self, err = os.Executable(); err != nil {
			return nil, err
		}
	}

	jobs := c.of(sparkjob.System).(*sparkjob.Choice)
	jobs.Spark, jobs.OnlyIfChosen = c.of(sparksubmit.System).(*sparksubmit.Choice), c.JobsOnlyIfChosen

	for _, s := range Table {
		if s.Name != sparksubmit.System.Name && !slices.Contains(needed, s.Name) {
			continue
		}
		if programs.bySystem[s.Name], err = c.of(s).Fetch(ctx, cache); err != nil {
			return nil, err
		}
	}
	return programs, nil
}

// Programs are the programs that were chosen, ready to run.
type Programs struct {
	// Self is the sparkgap program.
	Self string

	bySystem map[string]system.Program
}

// Of returns the program of a system that was fetched.
func (p *Programs) Of(systemName string) system.Program { return p.bySystem[systemName] }

// Spark returns the spark-submit that was chosen.
func (p *Programs) Spark() sparksubmit.Program {
	return p.Of(sparksubmit.System.Name).(sparksubmit.Program)
}

// Jobs returns what runs real jobs, which is the zero value if no scenario needs that.
func (p *Programs) Jobs() sparkjob.Program {
	jobs, _ := p.Of(sparkjob.System.Name).(sparkjob.Program)
	return jobs
}

// ForJobs returns the programs with the Spark of real jobs as the spark-submit.
func (p *Programs) ForJobs() *Programs {
	changed := &Programs{Self: p.Self, bySystem: maps.Clone(p.bySystem)}
	changed.bySystem[sparksubmit.System.Name] = p.Jobs().Spark
	return changed
}

// UsesJVM reports whether any of the programs is a JVM.
func (p *Programs) UsesJVM() bool {
	for _, program := range p.bySystem {
		if program.Describe().JVM {
			return true
		}
	}
	return false
}
