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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

const workers = 8

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Loop runs a reconciler over mirrors.
type Loop struct {
	Name       string
	Reconciler reconcile.Reconciler
	Mirrors    []Filler
	// Keys returns all that there is to reconcile.
	Keys func() []Key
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

// Setup checks that the mirrors can be filled, and adds them and a controller to mgr. The mirrors run on every replica,
// so that a standby takes over with the exact age of each object.
func (l *Loop) Setup(ctx context.Context, mgr manager.Manager) error {
	var checks errgroup.Group
	for _, mirror := range l.Mirrors {
		checks.Go(func() error { return mirror.Check(ctx) })
		if err := mgr.Add(Everywhere(func(ctx context.Context) { mirror.Follow(ctx, l.WatchFailed) })); err != nil {
			return err
		}
	}
	if err := checks.Wait(); err != nil {
		return err
	}
	logger := mgr.GetLogger().WithValues("remedy", l.Name)
	c, err := controller.New(l.Name, mgr, controller.Options{
		Reconciler:              reconcile.Func(l.reconcileOnceSynced),
		MaxConcurrentReconciles: workers,
		LogConstructor: func(request *reconcile.Request) logr.Logger {
			if request == nil {
				return logger
			}
			return logger.WithValues("object", request.String())
		},
		SkipNameValidation: new(true),
		RateLimiter:        workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 30*time.Second),
	})
	if err != nil {
		return err
	}
	return errors.Join(mgr.AddReadyzCheck(l.Name, l.ready), c.Watch(source.Func(func(_ context.Context, q queue) error {
		l.queue.Store(&q)
		for _, key := range l.Keys() {
			l.Enqueue(key)
		}
		return nil
	})))
}

func (l *Loop) reconcileOnceSynced(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	for _, mirror := range l.Mirrors {
		select {
		case <-mirror.Synced():
		case <-ctx.Done():
			return reconcile.Result{}, nil
		}
	}
	return l.Reconciler.Reconcile(ctx, request)
}

func (l *Loop) ready(*http.Request) error {
	for _, mirror := range l.Mirrors {
		if !closed(mirror.Synced()) {
			return errors.New("the first list is not complete")
		}
	}
	return nil
}

// Reconcile runs step under Timeout. step returns when to come back even if nothing changes, or zero for never. A write
// that was overtaken is tried once more at once, from fresh reads: pods change often, and that is no failure.
func Reconcile(ctx context.Context, key Key, step func(context.Context, Key) (time.Duration, error)) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	after, err := step(ctx, key)
	if Overtaken(err) {
		after, err = step(ctx, key)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: after}, nil
}

// Overtaken reports whether a write failed because its object changed or went away after the live read.
func Overtaken(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err)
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
		ctx := logr.NewContext(ctx, log.FromContext(ctx).WithValues("object", key.String()))
		for ctx.Err() == nil {
			result, err := l.Reconciler.Reconcile(ctx, reconcile.Request{NamespacedName: key})
			if err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", key, err))
			}
			if err != nil || !throttled(key) {
				break
			}
			select {
			case <-time.After(result.RequeueAfter):
			case <-ctx.Done():
			}
		}
	}
	if len(failures) > 1 {
		return fmt.Errorf("%w (and %d more failures)", failures[0], len(failures)-1)
	}
	return errors.Join(append(failures, ctx.Err())...)
}

// Everywhere is a manager.Runnable that runs whether or not this replica leads.
type Everywhere func(context.Context)

// Start implements manager.Runnable.
func (run Everywhere) Start(ctx context.Context) error {
	run(ctx)
	return nil
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (Everywhere) NeedLeaderElection() bool { return false }
