// Package runner carries scenarios out on a cluster. It only records: every verdict comes from the stored history.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// The most arms that run at once, by default. JVMs are large.
const (
	defaultParallel    = 64
	defaultParallelJVM = 12
	maxParallelJobs    = 4
)

// Options configures a Runner. The hooks may be nil, and may be called concurrently.
type Options struct {
	Cluster  clusters.Cluster
	Programs *systems.Programs
	// Parallel caps the arms that run at once.
	Parallel int
	// Keep leaves each arm's namespace and node in place. Faults are still undone.
	Keep bool

	// Observe is told of each entry of each history.
	Observe func(TrialID, history.Entry)
	// Judged is told of each verdict.
	Judged func(TrialID, rundir.Trial)
	// Warn is told of what could not be cleaned up.
	Warn func(error)
}

// TrialID names run N of an arm, from 1.
type TrialID struct {
	Run *rundir.Run
	Arm string
	N   int
}

// Runner runs arms side by side on one cluster.
type Runner struct {
	Options
	config  *rest.Config
	client  kubernetes.Interface
	dynamic dynamic.Interface
	mapper  meta.ResettableRESTMapper

	// An arm holds a place in running to its end. It holds one in starting only until its programs are at work, so
	// arms spend their waits together and their starts, which need the CPUs, apart.
	running, starting chan struct{}
	// runningJobs takes the place of running for an arm with a real job, which needs the CPUs for most of its time.
	runningJobs chan struct{}

	installing sync.Mutex
	// installed has the systems whose CRDs are in place.
	installed map[string]bool

	mu sync.Mutex
	// namespaceTurns has a place for each namespace that a scenario names.
	namespaceTurns map[string]chan struct{}
	broken         error
}

// New returns a runner.
func New(opts Options) (*Runner, error) {
	parallel := defaultParallel
	if opts.Programs.UsesJVM() {
		parallel = defaultParallelJVM
	}
	r := &Runner{
		Options:        opts,
		config:         opts.Cluster.Config(),
		running:        make(chan struct{}, cmp.Or(opts.Parallel, parallel)),
		runningJobs:    make(chan struct{}, cmp.Or(opts.Parallel, min(runtime.NumCPU(), maxParallelJobs))),
		starting:       make(chan struct{}, runtime.NumCPU()+1),
		installed:      map[string]bool{},
		namespaceTurns: map[string]chan struct{}{},
	}
	r.config.WarningHandler = rest.NoWarnings{}

	var err error
	if r.client, err = kubernetes.NewForConfig(r.config); err != nil {
		return nil, err
	}
	if r.dynamic, err = dynamic.NewForConfig(r.config); err != nil {
		return nil, err
	}
	r.mapper = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(r.client.Discovery()))
	return r, nil
}

// RunAll runs each arm of each run's scenario repeat times, and saves the results. The slowest scenarios go first.
// If ctx ends or the cluster breaks, what was cut short is inconclusive. The error is only for results that could
// not be saved.
func (r *Runner) RunAll(ctx context.Context, repeat int, runs ...*rundir.Run) error {
	ctx, stop := r.supervise(ctx)
	defer stop()

	runs = slices.Clone(runs)
	slices.SortStableFunc(runs, func(a, b *rundir.Run) int {
		return cmp.Compare(b.Scenario.LongestSLO(), a.Scenario.LongestSLO())
	})

	// Installing CRDs loads the API server, so it is done before any SLO runs.
	var schedules [][]*armRuns
	for _, run := range runs {
		schedules = append(schedules, r.prepare(ctx, run))
	}

	errs := make([]error, len(runs))
	var saved sync.WaitGroup
	for i, run := range runs {
		trials := r.launch(ctx, run, schedules[i], repeat)
		saved.Go(func() {
			trials.Wait()
			errs[i] = save(run, schedules[i])
		})
	}
	saved.Wait()
	return errors.Join(errs...)
}

// supervise returns a context that also ends when the cluster breaks.
func (r *Runner) supervise(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)

	var watching sync.WaitGroup
	if cluster, ok := r.Cluster.(clusters.Supervised); ok {
		watching.Go(func() {
			if err := cluster.Wait(ctx); err != nil {
				r.mu.Lock()
				r.broken = fmt.Errorf("the cluster broke: %w", err)
				r.mu.Unlock()
				cancel(r.Broken())
			}
		})
	}
	return ctx, func() {
		cancel(nil)
		watching.Wait()
	}
}

// Broken says how the cluster broke while arms ran on it, or returns nil. No later arm can be conclusive then.
func (r *Runner) Broken() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.broken
}

// armRuns collects the runs of one arm.
type armRuns struct {
	name   string
	trials []*rundir.Trial
	// obstacle is why no more of them start.
	obstacle error
}

// launch returns once all of a run's trials have started, with the means to wait for them.
func (r *Runner) launch(ctx context.Context, run *rundir.Run, arms []*armRuns, repeat int) *sync.WaitGroup {
	run.Result.Started = time.Now().UTC()

	var trials sync.WaitGroup
	for n := 1; n <= repeat; n++ {
		for _, arm := range arms {
			if arm.obstacle == nil {
				arm.obstacle = r.admit(ctx, run.Scenario)
			}
			if arm.obstacle != nil {
				continue
			}
			outcome := &rundir.Trial{}
			arm.trials = append(arm.trials, outcome)
			trials.Go(func() { *outcome = r.runTrial(ctx, TrialID{run, arm.name, n}) })
		}
	}
	return &trials
}

// admit waits for a place among the running arms and one among the starting arms.
func (r *Runner) admit(ctx context.Context, s *scenario.Scenario) error {
	if err := acquire(ctx, r.placesFor(s)); err != nil {
		return err
	}
	if err := acquire(ctx, r.starting); err != nil {
		r.dismiss(s)
		return err
	}
	return nil
}

// dismiss gives up a place among the running arms.
func (r *Runner) dismiss(s *scenario.Scenario) { <-r.placesFor(s) }

func (r *Runner) placesFor(s *scenario.Scenario) chan struct{} {
	if s.RunsJobs() {
		return r.runningJobs
	}
	return r.running
}

func acquire(ctx context.Context, places chan<- struct{}) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case places <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func save(run *rundir.Run, arms []*armRuns) error {
	run.Result.Took = scenario.Duration(time.Since(run.Result.Started).Round(time.Millisecond))
	for i, arm := range arms {
		run.Result.Arms[i] = arm.summarise(run)
	}
	return run.Save()
}

func (a *armRuns) summarise(run *rundir.Run) rundir.Arm {
	switch {
	case errors.Is(a.obstacle, clusters.ErrUnsupported):
		return rundir.Unrun(a.name, rundir.Skipped, a.obstacle.Error())
	case len(a.trials) == 0:
		return rundir.Unrun(a.name, verify.Inconclusive, redact.Text(a.obstacle.Error()))
	}

	var trials []rundir.Trial
	for _, trial := range a.trials {
		trials = append(trials, *trial)
	}
	return run.Summarise(a.name, trials)
}

// borrowed returns nil unless the cluster is the user's own.
func (r *Runner) borrowed() clusters.Borrowed {
	borrowed, _ := r.Cluster.(clusters.Borrowed)
	return borrowed
}
