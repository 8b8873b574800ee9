package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/harness/actors"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
	"github.com/sparkgap/sparkgap/verify/history/watch"
)

const cleanUpTimeout = 2 * time.Minute

// trial is one run of one arm.
type trial struct {
	*Runner
	TrialID
	scenario  *scenario.Scenario
	namespace string
	values    scenario.Values
	node      clusters.Node
	recorder  *history.Recorder
	watcher   *watch.Watcher
	proxy     *apiproxy.Proxy
	actors    map[string]*actors.Actor
	// armed and undo hold the faults that are in force.
	armed map[string]*apiproxy.Injection
	undo  map[string]clusters.Undo
	// loaded gives up the arm's place among those that are loading.
	loaded   func()
	cleanups []func(context.Context) error
}

// runTrial sets up, acts, records and judges. The caller has admitted it.
func (r *Runner) runTrial(ctx context.Context, id TrialID) (outcome rundir.Trial) {
	t := &trial{
		Runner: r, TrialID: id, scenario: id.Run.Scenario, loaded: sync.OnceFunc(func() { <-r.loading }),
		actors: map[string]*actors.Actor{}, armed: map[string]*apiproxy.Injection{}, undo: map[string]clusters.Undo{},
	}
	defer func() { <-r.running }()
	defer t.cleanUp(ctx)
	defer t.loaded()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	err := t.open(ctx)
	if t.recorder == nil {
		outcome.Verdict, outcome.Reason = verify.Inconclusive, err.Error()
		return outcome
	}
	followed := t.follow()
	if err == nil {
		err = t.setUp(ctx, abort)
	}
	if err == nil {
		err = t.act(ctx)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	t.end(errors.Join(err, t.recorder.Err()))
	<-followed

	h, _ := t.recorder.Snapshot()
	outcome = id.Run.Judge(id.Arm, h)
	if r.Judged != nil {
		r.Judged(id, outcome)
	}
	return outcome
}

// open gets a namespace and starts the history. If only the namespace fails, there is a history to say so in.
func (t *trial) open(ctx context.Context) error {
	dir := t.Run.TrialDir(t.Arm, t.N)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, rundir.HistoryFile))
	if err != nil {
		return err
	}
	t.onCleanUp(func(context.Context) error { return file.Close() })

	wish := strings.TrimRight(fmt.Sprintf("%.57s", "sparkgap-"+t.scenario.Name+"-"+t.Arm), "-") + "-" + rand.String(5)
	var release clusters.Release
	if t.namespace, release, err = t.Cluster.Namespace(ctx, wish); err != nil {
		err = fmt.Errorf("getting a namespace: %w", err)
	} else if !t.Keep {
		t.onCleanUp(release)
	}
	t.recorder = history.NewRecorder(file, history.Header{Scenario: t.scenario.Name, Arm: t.Arm, Namespace: t.namespace})
	return err
}

// follow passes entries to the observer until the history ends, and notices when the arm's programs are at work.
func (t *trial) follow() <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		var start loading
		for next := 0; ; {
			h, changed := t.recorder.Snapshot()
			for _, e := range h.Entries[next:] {
				if start.over(e) {
					t.loaded()
				}
				if t.Observe != nil {
					t.Observe(t.TrialID, e)
				}
			}
			if next = len(h.Entries); h.End() != nil {
				return
			}
			<-changed
		}
	}()
	return done
}

// act carries out the steps and then lets the arm come to rest.
func (t *trial) act(ctx context.Context) error {
	for number, step := range t.scenario.StepsOf(t.Arm) {
		err := t.patiently(ctx, func(ctx context.Context) error { return t.boundedStep(ctx, step) })
		if errors.Is(err, errNeverFires) {
			return nil // The judge says so, with the requests that were seen.
		}
		if err != nil {
			return fmt.Errorf("step %d (%s): %w", number, step, err)
		}
		t.recorder.Record(history.Entry{Step: &history.Step{Number: number, Text: t.values.Expand(step.String())}})
	}
	for _, fault := range t.scenario.FaultsOf(t.Arm) {
		if err := t.patiently(ctx, func(ctx context.Context) error { return t.awaitFired(ctx, fault) }); err != nil {
			return nil
		}
	}
	// An end state that does not come is for the judge to find, too.
	_ = t.patiently(ctx, func(ctx context.Context) error { return t.await(ctx, t.scenario.Arms[t.Arm].End...) })
	ctx, cancel := context.WithTimeout(ctx, t.scenario.Patience()+2*t.scenario.LongestSLO())
	defer cancel()
	return t.conclude(ctx)
}

func (t *trial) patiently(ctx context.Context, wait func(context.Context) error) error {
	patience := t.scenario.Patience()
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("gave up after the scenario's timeout of %s", patience))
	defer cancel()
	return wait(ctx)
}

// end does nothing if the arm came to rest, which has ended its history.
func (t *trial) end(broken error) {
	end := &history.End{}
	if broken != nil {
		end.Broken = redact.Text(broken.Error())
	}
	t.recorder.Record(history.Entry{End: end})
}

func (t *trial) onCleanUp(cleanup func(context.Context) error) {
	t.cleanups = append(t.cleanups, cleanup)
}

// cleanUp runs to its end even when the run was interrupted.
func (t *trial) cleanUp(ctx context.Context) {
	for _, cleanup := range slices.Backward(t.cleanups) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
		if err := cleanup(ctx); err != nil && t.Warn != nil {
			t.Warn(fmt.Errorf("cleaning up after %s/%s: %w", t.scenario.Name, t.Arm, err))
		}
		cancel()
	}
}
