// Package runner carries scenarios out on a cluster. It only records: every verdict comes from the stored history.
package runner

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/harness/actors"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Options configures a Runner. The hooks may be nil, and may be called concurrently.
type Options struct {
	Cluster  clusters.Cluster
	Programs *actors.Programs
	// Parallel caps the arms that run at once. The default is 64, or 12 with real Spark, whose JVMs are large.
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
	// An arm holds a place in running to its end. It holds one in loading only until its programs are at work, so
	// arms spend their waits together and their starts, which need the CPUs, apart.
	running, loading chan struct{}

	mu        sync.Mutex
	installed map[string]bool
}

// New returns a runner.
func New(opts Options) (*Runner, error) {
	parallel := 64
	if opts.Programs.SparkHome != "" {
		parallel = 12
	}
	r := &Runner{
		Options: opts, config: opts.Cluster.Config(), installed: map[string]bool{},
		running: make(chan struct{}, cmp.Or(opts.Parallel, parallel)), loading: make(chan struct{}, runtime.NumCPU()+1),
	}
	r.config.WarningHandler = rest.NoWarnings{}
	var err error
	if r.client, err = kubernetes.NewForConfig(r.config); err != nil {
		return nil, err
	}
	r.mapper = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(r.client.Discovery()))
	r.dynamic, err = dynamic.NewForConfig(r.config)
	return r, err
}

// RunAll runs each arm of each run's scenario repeat times, and saves the results. The slowest scenarios go first.
// If ctx ends, what was cut short is inconclusive. The error is only for results that could not be saved.
func (r *Runner) RunAll(ctx context.Context, repeat int, runs ...*rundir.Run) error {
	runs = slices.Clone(runs)
	slices.SortStableFunc(runs, func(a, b *rundir.Run) int { return cmp.Compare(b.Scenario.LongestSLO(), a.Scenario.LongestSLO()) })
	// Installing CRDs loads the API server, so it is done before any SLO runs.
	obstacles := make([]error, len(runs))
	for i, run := range runs {
		run.Result.Environment = r.environment(run.Scenario)
		obstacles[i] = r.prepare(ctx, run.Scenario)
	}
	errs := make([]error, len(runs))
	var all sync.WaitGroup
	for i, run := range runs {
		finish := r.launch(ctx, run, repeat, obstacles[i])
		all.Go(func() { errs[i] = finish() })
	}
	all.Wait()
	return errors.Join(errs...)
}

// launch returns once all of a run's trials have started. Its result waits for them and saves the run.
func (r *Runner) launch(ctx context.Context, run *rundir.Run, repeat int, obstacle error) (finish func() error) {
	arms := run.Scenario.ArmNames()
	trials := make([][]rundir.Trial, len(arms))
	for i := range trials {
		trials[i] = make([]rundir.Trial, 0, repeat)
	}
	run.Result.Started = time.Now().UTC()
	var started sync.WaitGroup
	for n := 1; n <= repeat && obstacle == nil; n++ {
		for i, arm := range arms {
			if obstacle = r.admit(ctx); obstacle != nil {
				break
			}
			trials[i] = trials[i][:n]
			outcome := &trials[i][n-1]
			started.Go(func() { *outcome = r.runTrial(ctx, TrialID{run, arm, n}) })
		}
	}
	return func() error {
		started.Wait()
		run.Result.Took = scenario.Duration(time.Since(run.Result.Started).Round(time.Millisecond))
		for i, arm := range arms {
			switch {
			case errors.Is(obstacle, clusters.ErrUnsupported):
				run.Result.Arms[i] = rundir.Unrun(arm, rundir.Skipped, obstacle.Error())
			case len(trials[i]) == 0:
				run.Result.Arms[i] = rundir.Unrun(arm, verify.Inconclusive, obstacle.Error())
			default:
				run.Result.Arms[i] = run.Summarise(arm, trials[i])
			}
		}
		return run.Save()
	}
}

func (r *Runner) admit(ctx context.Context) error {
	select {
	case r.running <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	select {
	case r.loading <- struct{}{}:
		return nil
	case <-ctx.Done():
		<-r.running
		return context.Cause(ctx)
	}
}

func (r *Runner) environment(s *scenario.Scenario) rundir.Environment {
	info := r.Cluster.Info()
	env := rundir.NewEnvironment(info.Kind)
	env.Kubernetes, env.Parts = info.Version, r.Programs.Parts(s)
	for _, standIn := range info.StandIns {
		name, note, _ := strings.Cut(standIn, ": ")
		env.Parts = append(env.Parts, rundir.Part{Name: name, Note: note, StandIn: true})
	}
	return env
}

func (r *Runner) borrowed() clusters.Borrowed {
	borrowed, _ := r.Cluster.(clusters.Borrowed)
	return borrowed
}
