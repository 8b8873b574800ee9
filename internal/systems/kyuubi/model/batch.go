package model

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/verify/history"
)

// ownerPath is where sparkgap's proxy takes the state of an owner that lives outside Kubernetes.
const ownerPath = "/sparkgap/owner"

// batch is Kyuubi's BatchJobSubmission. It learns of its application only by polling the store.
type batch struct {
	Options
	apps  *store
	proxy rest.Interface

	stored metadata
	// submitted is when the submit timeout starts to count.
	submitted time.Time
	// app is what the last poll found.
	app app
}

func (b *batch) metadataPath() string {
	return filepath.Join(b.Dir, "batch-"+b.Batch+".json")
}

// run takes a new or recovered batch to its end.
func (b *batch) run(ctx context.Context) error {
	if err := b.open(ctx); err != nil {
		return err
	}

	if b.InformAtStart {
		if err := b.apps.startInformer(ctx); err != nil {
			b.Log.Warn("cannot list pods", "error", err)
		}
	}

	// A batch that had ended is not recovered, and so starts no informer.
	if b.stored.State.ended() {
		return nil
	}

	start := b.start
	if b.stored.State == batchRunning {
		start = b.resume
	}
	if err := start(ctx); err != nil {
		return err
	}

	return b.monitor(ctx)
}

// start submits a pending batch, unless it has a driver from before a restart.
func (b *batch) start(ctx context.Context) error {
	if err := b.poll(ctx); err != nil {
		return err
	}
	if b.app.found() {
		return nil
	}

	return b.submit(ctx)
}

// resume recovers a running batch, which is never submitted again. It is PENDING until it has looked for its driver,
// but only in memory.
func (b *batch) resume(ctx context.Context) error {
	if err := b.publish(ctx, batchPending, "recovering"); err != nil {
		return err
	}
	if err := b.poll(ctx); err != nil {
		return err
	}

	return b.publish(ctx, batchRunning, b.app.describe())
}

// open accepts the batch, or reads it back after a restart, and publishes its state.
func (b *batch) open(ctx context.Context) error {
	stored, err := loadMetadata(b.metadataPath())
	if err != nil {
		return err
	}

	b.stored = stored
	b.submitted = stored.Opened
	if b.submitted.IsZero() {
		b.submitted = time.Now()
	}

	return b.commit(ctx)
}

// submit returns once the batch has failed, or spark-submit has succeeded and a driver has been seen.
func (b *batch) submit(ctx context.Context) error {
	child, err := startSparkSubmit(b.Options)
	if err != nil {
		return b.enter(ctx, batchError, "spark-submit did not start: "+err.Error())
	}

	for exited := false; ; {
		// The child's exit cuts one pause short, and no later one.
		early := child.done
		if exited {
			early = nil
		}
		if err := pause(ctx, b.CheckInterval, early); err != nil {
			return err
		}

		exited = child.exited()
		if err := b.poll(ctx); err != nil {
			return err
		}

		switch {
		case b.app.state == appFailed:
			child.terminate()
			return b.enter(ctx, batchError, b.app.describe())
		case !exited:
			continue
		case child.err != nil:
			return b.enter(ctx, batchError, "spark-submit ended with "+child.err.Error())
		case b.stored.State == batchRunning:
			return nil
		case b.app.state == appNotFound:
			return b.enter(ctx, batchError, b.app.describe())
		}
	}
}

// monitor follows a submitted application until the batch has ended.
func (b *batch) monitor(ctx context.Context) error {
	for !b.stored.State.ended() {
		next := monitored(b.app.state)
		if err := b.enter(ctx, next, b.app.describe()); err != nil {
			return err
		}
		if next.ended() {
			break
		}

		if err := pause(ctx, b.CheckInterval, nil); err != nil {
			return err
		}
		if err := b.poll(ctx); err != nil {
			return err
		}
	}

	return nil
}

// poll refreshes the application, unless it was seen to end. The first sight of a pod makes the batch RUNNING.
func (b *batch) poll(ctx context.Context) error {
	if b.app.found() && b.app.state.terminated() {
		return nil
	}

	current, err := b.apps.lookUp(ctx, b.Batch, b.submitted)
	if err != nil {
		return err
	}
	b.app = current

	if !current.found() || b.stored.State != batchPending {
		return nil
	}

	b.stored.Opened = time.Now()
	return b.enter(ctx, batchRunning, current.describe())
}

func (b *batch) enter(ctx context.Context, state batchState, message string) error {
	if state == b.stored.State {
		return nil
	}

	b.stored.State = state
	b.stored.Message = message
	return b.commit(ctx)
}

// commit stores the state and then publishes it, so a published state survives a crash.
func (b *batch) commit(ctx context.Context) error {
	if err := b.stored.save(b.metadataPath()); err != nil {
		return fmt.Errorf("cannot store the batch's metadata (the working directory must be writable): %w", err)
	}

	return b.publish(ctx, b.stored.State, b.stored.Message)
}

func (b *batch) publish(ctx context.Context, state batchState, message string) error {
	b.Log.Info("batch state", "batch", b.Batch, "state", state, "message", message)

	body, err := json.Marshal(history.Owner{Job: b.Batch, State: string(state), Phase: claims[state], Message: message})
	if err != nil {
		return err
	}

	request := b.proxy.Post().AbsPath(ownerPath).SetHeader("Content-Type", "application/json").Body(body)
	if err := request.Do(ctx).Error(); err != nil {
		return fmt.Errorf("cannot publish the batch's state to %s (the kubeconfig must name sparkgap's proxy): %w",
			ownerPath, err)
	}

	return nil
}
