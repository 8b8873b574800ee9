package control

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

const (
	workers = 8

	// A step that failed is tried again after a delay that doubles between these two.
	firstRetry = 50 * time.Millisecond
	lastRetry  = 30 * time.Second
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Loop runs a remedy's step for each object that its mirrors report.
type Loop struct {
	Name    string
	Mirrors []Filler
	// Keys returns all that there is to reconcile.
	Keys func() []Key
	// Step reconciles one object. It returns when to come back even if nothing changes, or zero for never.
	Step func(context.Context, Key) (time.Duration, error)
	// WatchFailed is called for each list or watch request that fails.
	WatchFailed func()

	queue atomic.Pointer[queue]
}

// Enqueue does nothing until this replica leads. It then starts with all of Keys.
func (l *Loop) Enqueue(key Key) {
	if q := l.queue.Load(); q != nil {
		(*q).Add(reconcile.Request{NamespacedName: key})
	}
}

// Reconcile runs Step under Timeout. A write that was overtaken is tried once more at once, from fresh reads: pods
// change often, and that is no failure.
func (l *Loop) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	try := func() (time.Duration, error) {
		ctx, cancel := context.WithTimeout(ctx, Timeout)
		defer cancel()

		return l.Step(ctx, request.NamespacedName)
	}

	after, err := try()
	if Overtaken(err) {
		after, err = try()
	}
	if err != nil {
		return reconcile.Result{}, err
	}

	return reconcile.Result{RequeueAfter: after}, nil
}

// Recheck is how often to look again at an object when what holds a remedy back is not watched.
func Recheck(grace time.Duration) time.Duration {
	return min(max(grace, time.Second), time.Minute)
}

// Setup checks that the mirrors can be filled, and adds them and a controller to mgr. The mirrors run on every replica,
// so that a standby takes over with the exact age of each object.
func (l *Loop) Setup(ctx context.Context, mgr manager.Manager) error {
	var checks errgroup.Group
	for _, mirror := range l.Mirrors {
		checks.Go(func() error { return mirror.Check(ctx) })
	}
	if err := checks.Wait(); err != nil {
		return err
	}

	for _, mirror := range l.Mirrors {
		follow := func(ctx context.Context) { mirror.Follow(ctx, l.WatchFailed) }
		if err := mgr.Add(OnEveryReplica(follow)); err != nil {
			return err
		}
	}

	if err := mgr.AddReadyzCheck(l.Name, l.ready); err != nil {
		return err
	}
	return l.addController(mgr)
}

func (l *Loop) addController(mgr manager.Manager) error {
	logger := mgr.GetLogger().WithValues("remedy", l.Name)
	loggerFor := func(request *reconcile.Request) logr.Logger {
		if request == nil {
			return logger
		}
		return logger.WithValues("object", request.String())
	}

	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, lastRetry)
	c, err := controller.New(l.Name, mgr, controller.Options{
		Reconciler:              reconcile.Func(l.reconcileOnceSynced),
		MaxConcurrentReconciles: workers,
		LogConstructor:          loggerFor,
		SkipNameValidation:      new(true),
		RateLimiter:             backoff,
	})
	if err != nil {
		return err
	}

	return c.Watch(source.Func(l.startLeading))
}

func (l *Loop) startLeading(_ context.Context, q queue) error {
	l.queue.Store(&q)

	for _, key := range l.Keys() {
		l.Enqueue(key)
	}
	return nil
}

func (l *Loop) reconcileOnceSynced(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	for _, mirror := range l.Mirrors {
		select {
		case <-mirror.Synced():
		case <-ctx.Done():
			return reconcile.Result{}, nil
		}
	}

	return l.Reconcile(ctx, request)
}

func (l *Loop) ready(*http.Request) error {
	for _, mirror := range l.Mirrors {
		if !isClosed(mirror.Synced()) {
			return errors.New("the first list is not complete")
		}
	}
	return nil
}

// Load fills the mirrors once, with no watch.
func (l *Loop) Load(ctx context.Context) error {
	for _, mirror := range l.Mirrors {
		if err := mirror.Load(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Each reconciles each key in turn, and again after the delay it asks for as long as throttled says that it is only
// waiting for the rate limit. One failure does not stop the others.
func (l *Loop) Each(ctx context.Context, keys []Key, throttled func(Key) bool) error {
	var failures []error
	for _, key := range keys {
		if err := l.reconcileUntilAdmitted(ctx, key, throttled); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", key, err))
		}
	}

	switch len(failures) {
	case 0:
		return ctx.Err()
	case 1:
		return failures[0]
	default:
		return fmt.Errorf("%w (and %d more failures)", failures[0], len(failures)-1)
	}
}

func (l *Loop) reconcileUntilAdmitted(ctx context.Context, key Key, throttled func(Key) bool) error {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("object", key.String()))

	for ctx.Err() == nil {
		result, err := l.Reconcile(ctx, reconcile.Request{NamespacedName: key})
		if err != nil || !throttled(key) {
			return err
		}

		select {
		case <-time.After(result.RequeueAfter):
		case <-ctx.Done():
		}
	}
	return nil
}

// OnEveryReplica is a manager.Runnable that runs whether or not this replica leads.
type OnEveryReplica func(context.Context)

// Start implements manager.Runnable.
func (run OnEveryReplica) Start(ctx context.Context) error {
	run(ctx)
	return nil
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (OnEveryReplica) NeedLeaderElection() bool { return false }
