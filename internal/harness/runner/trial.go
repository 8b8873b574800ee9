package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/harness/actors"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/cleanup"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
	"github.com/sparkgap/sparkgap/verify/history/watch"
)

const (
	cleanUpTimeout = 2 * time.Minute
	// healthTimeout is how long the cluster gets to show that it is well, before a subject is blamed for failing.
	healthTimeout = 10 * time.Second
)

// actor is a process that the harness starts, or the drivers that a kubelet does.
type actor interface {
	Start(context.Context) error
	// Find and FindChild return the way to signal the actor, and its spark-submit or its executor.
	Find() (func(apiproxy.Signal), error)
	FindChild(instance string) (func(apiproxy.Signal), error)
	Running() bool
	// Loading reports whether it is sure to make a request, and has yet to.
	Loading() bool
	Log() string
	Close() error
}

// trial is one run of one arm.
type trial struct {
	*Runner
	TrialID
	scenario *scenario.Scenario

	namespace string
	values    scenario.Values
	node      clusters.Node
	recorder  *history.Recorder
	stalls    *stallDetector
	watcher   *watch.Watcher
	proxy     *apiproxy.Proxy
	actors    map[string]actor
	cleanups  cleanup.Stack

	// inForce holds the faults that have been injected and not released.
	inForce map[string]scenario.Effect
	// finished holds the pods that a step has finished, as they were before.
	finished []finishedPod
	// started gives up the arm's place among those that are starting. It may be called more than once.
	started func()
}

// runTrial sets up, acts, records and judges. The caller has admitted it.
func (r *Runner) runTrial(ctx context.Context, id TrialID) rundir.Trial {
	t := &trial{
		Runner:   r,
		TrialID:  id,
		scenario: id.Run.Scenario,
		actors:   map[string]actor{},
		inForce:  map[string]scenario.Effect{},
		started:  sync.OnceFunc(func() { <-r.starting }),
	}
	defer r.dismiss(t.scenario)
	defer t.cleanUp()
	defer t.started()

	file, err := t.createHistory()
	if err != nil {
		result := verify.Result{Verdict: verify.Inconclusive, Reason: err.Error()}
		return rundir.Trial{Judgement: scenario.Judgement{Result: result}}
	}

	// If there is no namespace, there is still a history to say so in.
	err = t.takeNamespace(ctx)
	t.recorder = history.NewRecorder(file, history.Header{Scenario: t.scenario.Name, Arm: t.Arm, Namespace: t.namespace})
	followed := t.follow()
	if err == nil {
		err = t.experiment(ctx)
	}
	t.end(ctx, errors.Join(err, t.recorder.Err()))
	<-followed

	h, _ := t.recorder.Snapshot()
	outcome := id.Run.Judge(id.Arm, h)
	if r.Judged != nil {
		r.Judged(id, outcome)
	}
	return outcome
}

func (t *trial) createHistory() (*os.File, error) {
	dir := t.Run.TrialDir(t.Arm, t.N)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(dir, rundir.HistoryFile))
	if err != nil {
		return nil, err
	}
	t.cleanups.Push(file.Close)
	return file, nil
}

// experiment returns nil once the arm has come to rest, and its history has ended.
func (t *trial) experiment(ctx context.Context) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	err := t.setUp(ctx, abort)
	if err == nil {
		err = t.act(ctx)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx) // The error is only what that did to the step in progress.
	}
	return err
}

// follow passes entries to the observer until the history ends, and notices when the arm's programs are at work.
func (t *trial) follow() <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)

		var start startTracker
		for next := 0; ; {
			h, changed := t.recorder.Snapshot()
			for _, e := range h.Entries[next:] {
				if start.atWork(e) {
					t.started()
				}
				if t.Observe != nil {
					t.Observe(t.TrialID, e)
				}
			}
			next = len(h.Entries)

			if h.End() != nil {
				return
			}
			<-changed
		}
	}()
	return done
}

// end closes the history of an arm that did not come to rest. It does nothing to one that did.
func (t *trial) end(ctx context.Context, broken error) {
	end := &history.End{}
	if _, failed := errors.AsType[actors.Failure](broken); failed {
		end.SubjectFailed = !t.beforeItsFaults() && t.harnessIsWell(ctx)
	}
	if !end.SubjectFailed && t.Broken() != nil {
		broken = t.Broken()
	}
	if broken != nil {
		end.Broken = redact.Text(broken.Error())
	}
	t.recorder.Record(history.Entry{End: end})
}

// beforeItsFaults reports whether the arm has faults and none has fired. A failure then says nothing about them.
func (t *trial) beforeItsFaults() bool {
	h, _ := t.recorder.Snapshot()
	faults := t.scenario.FaultsOf(t.Arm)
	return len(faults) > 0 && !slices.ContainsFunc(faults, h.Fired)
}

// harnessIsWell reports whether the harness and its cluster have done their part, so that a failure is the subject's.
func (t *trial) harnessIsWell(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	if t.watcher.Sync(ctx) != nil || t.Broken() != nil {
		return false
	}

	t.stalls.check()
	h, _ := t.recorder.Snapshot()
	return !slices.ContainsFunc(h.Entries, func(e history.Entry) bool {
		return e.Gap != nil && e.At-e.Gap.Since >= time.Second
	})
}

// onCleanUp adds a clean-up that talks to the cluster. It runs to its end even when the run was interrupted.
func (t *trial) onCleanUp(step func(context.Context) error) {
	t.cleanups.Push(func() error {
		timeout := cleanUpTimeout
		if t.Broken() != nil {
			timeout = 0 // The cluster may never answer.
		}
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		return step(ctx)
	})
}

func (t *trial) cleanUp() {
	err := t.cleanups.Close()
	if err != nil && t.Warn != nil && t.Broken() == nil {
		t.Warn(fmt.Errorf("cleaning up after %s/%s: %w", t.scenario.Name, t.Arm, err))
	}
}
