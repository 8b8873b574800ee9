package model

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sparkgap/sparkgap/verify/history"
)

// ownerPath is where sparkgap's proxy takes the state of an owner that lives outside Kubernetes.
const ownerPath = "/sparkgap/owner"

// batch is Kyuubi's BatchJobSubmission. It learns of its application only by polling the store.
type batch struct {
	*store
	stored metadata
	// submitted is when the submit timeout starts to count.
	submitted time.Time
	app       app
}

func (b *batch) path() string { return filepath.Join(b.Dir, "batch-"+b.Batch+".json") }

func (b *batch) ended() bool { return b.stored.State == batchFinished || b.stored.State == batchError }

// run takes a new or recovered batch to its end. A batch that had ended is not recovered, and so starts no informer.
func (b *batch) run(ctx context.Context) (err error) {
	if b.stored, err = load(b.path()); err != nil {
		return err
	}
	if err := b.commit(ctx); err != nil {
		return err
	}
	if b.InformAtStart {
		if err := b.inform(ctx); err != nil {
			return err
		}
	}
	if b.ended() {
		return nil
	}
	if b.submitted = b.stored.Opened; b.submitted.IsZero() {
		b.submitted = time.Now()
	}
	if err := b.poll(ctx); err != nil {
		return err
	}
	if needsSubmit(b.stored.State, b.app) {
		if err := b.submit(ctx); err != nil || b.ended() {
			return err
		}
	}
	return b.monitor(ctx)
}

// submit returns once the batch has failed, or spark-submit has succeeded and a driver has been seen.
func (b *batch) submit(ctx context.Context) error {
	child := exec.Command(b.Submit, submitArgs(b.Namespace, b.Batch, b.Args)...)
	child.Stdout, child.Stderr = b.Output, b.Output
	if err := child.Start(); err != nil {
		return b.enter(ctx, batchError, "spark-submit did not start: "+err.Error())
	}
	b.Log.Info("started spark-submit", "pid", child.Process.Pid)
	var failure error
	exited := make(chan struct{})
	go func() {
		failure = child.Wait()
		close(exited)
	}()

	for wake := exited; ; {
		if err := pause(ctx, b.CheckInterval, wake); err != nil {
			return err
		}
		select {
		case <-exited:
			wake = nil
		default:
		}
		if err := b.poll(ctx); err != nil {
			return err
		}
		switch over := wake == nil; {
		case b.app.state == appFailed:
			_ = child.Process.Signal(syscall.SIGTERM) // it may have exited
			return b.enter(ctx, batchError, b.report())
		case over && failure != nil:
			return b.enter(ctx, batchError, "spark-submit ended with "+failure.Error())
		case over && b.stored.State == batchRunning:
			return nil
		case over && b.app.state == appNotFound:
			return b.enter(ctx, batchError, b.report())
		}
	}
}

func (b *batch) monitor(ctx context.Context) error {
	for {
		if err := b.enter(ctx, monitored(b.app.state), b.report()); err != nil || b.ended() {
			return err
		}
		if err := pause(ctx, b.CheckInterval, nil); err != nil {
			return err
		}
		if err := b.poll(ctx); err != nil {
			return err
		}
	}
}

// poll refreshes the application, unless it was seen to end. The first sight of a pod makes the batch RUNNING.
func (b *batch) poll(ctx context.Context) (err error) {
	if b.app.pod != "" && b.app.state.terminated() {
		return nil
	}
	if b.app, err = b.lookUp(ctx, b.Batch, b.submitted); err != nil || b.app.pod == "" || b.stored.State != batchPending {
		return err
	}
	b.stored.Opened = time.Now()
	return b.enter(ctx, batchRunning, b.report())
}

func (b *batch) report() string { return "the application is " + string(b.app.state) }

func (b *batch) enter(ctx context.Context, state batchState, message string) error {
	if state == b.stored.State {
		return nil
	}
	b.stored.State, b.stored.Message = state, message
	return b.commit(ctx)
}

// commit stores the state and then publishes it, so a published state survives a crash.
func (b *batch) commit(ctx context.Context) error {
	if err := b.stored.save(b.path()); err != nil {
		return fmt.Errorf("cannot store the batch's metadata (the working directory must be writable): %w", err)
	}
	b.Log.Info("batch state", "batch", b.Batch, "state", b.stored.State, "message", b.stored.Message)
	body, err := json.Marshal(history.Owner{Job: b.Batch, State: string(b.stored.State), Phase: claims[b.stored.State], Message: b.stored.Message})
	if err != nil {
		return err
	}
	err = b.core.RESTClient().Post().AbsPath(ownerPath).SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error()
	if err != nil {
		return fmt.Errorf("cannot publish the batch's state to %s (the kubeconfig must name sparkgap's proxy): %w", ownerPath, err)
	}
	return nil
}
