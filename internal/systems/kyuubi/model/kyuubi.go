// Package model is a model of an Apache Kyuubi 1.10.3 server that has one batch: its spark-submit child, its store
// of applications, its recovery after a restart, its clean-up of drivers, and the sweeper that
// https://github.com/apache/kyuubi/pull/7425 proposes.
package model

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"

	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// StateSource is a value of kyuubi.kubernetes.application.state.source.
type StateSource string

// An application's state comes from its pod's phase, or from the driver container.
const (
	FromPod       StateSource = "POD"
	FromContainer StateSource = "CONTAINER"
)

// CleanupKind is a value of kyuubi.kubernetes.spark.cleanupTerminatedDriverPod.kind.
type CleanupKind string

// CleanupCompleted spares the drivers that failed.
const (
	CleanupNone      CleanupKind = "NONE"
	CleanupAll       CleanupKind = "ALL"
	CleanupCompleted CleanupKind = "COMPLETED"
)

// Options configure the server. Every interval must be positive.
type Options struct {
	// Config must lead to sparkgap's proxy, which takes the batch's state.
	Config    *rest.Config
	Namespace string
	Log       *slog.Logger

	// Dir holds the metadata store, which a restart reads.
	Dir string
	// Batch is the batch's id, and its driver's tag.
	Batch string
	// Submit is the path of spark-submit, and Args are the batch's arguments for it.
	Submit string
	Args   []string
	// Output takes spark-submit's output. Unless it is a file, a child that outlives the server loses it.
	Output io.Writer

	CheckInterval time.Duration
	// SubmitTimeout is how long after its submission an application without a pod is UNKNOWN rather than NOT_FOUND.
	SubmitTimeout time.Duration
	StateSource   StateSource
	// InformAtStart starts the informer with the server, and not on the first look-up.
	InformAtStart bool

	CleanupKind     CleanupKind
	CleanupInterval time.Duration
	RetainPeriod    time.Duration

	Sweeper          bool
	SweeperInterval  time.Duration
	SweeperThreshold int32
}

// Run serves until ctx is cancelled, also after the batch has ended. Like Kyuubi, it leaves a spark-submit that is
// still running behind.
func Run(ctx context.Context, options Options) error {
	core, err := coreclient.NewForConfig(options.Config)
	if err != nil {
		return err
	}
	apps := newStore(core, options)

	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()

	background.Go(func() { every(ctx, options.CleanupInterval, options.CleanupInterval, apps.cleanUp) })
	if options.Sweeper {
		background.Go(func() { every(ctx, firstSweep(options.SweeperInterval), options.SweeperInterval, apps.sweep) })
	}

	b := &batch{Options: options, apps: apps, proxy: core.RESTClient()}
	err = b.run(ctx)
	if err != nil && ctx.Err() == nil {
		return err
	}

	<-ctx.Done()
	return nil
}

// every waits for first before the first call, and for the interval before each later one.
func every(ctx context.Context, first, interval time.Duration, do func(context.Context)) {
	for delay := first; pause(ctx, delay, nil) == nil; delay = interval {
		do(ctx)
	}
}

// pause waits for the interval or for early, which may be nil.
func pause(ctx context.Context, interval time.Duration, early <-chan struct{}) error {
	select {
	case <-time.After(interval):
	case <-early:
	case <-ctx.Done():
	}

	return ctx.Err()
}
