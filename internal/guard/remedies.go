package guard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/sparkgap/sparkgap/adopter"
	"github.com/sparkgap/sparkgap/internal/remedy/control"
	"github.com/sparkgap/sparkgap/observer"
	"github.com/sparkgap/sparkgap/reaper"
)

const (
	reaperName   = "reaper"
	adopterName  = "adopter"
	observerName = "observer"
)

type remedy interface {
	SetupWithManager(context.Context, manager.Manager) error
	Once(ctx context.Context, pod string) error
}

type namedRemedy struct {
	name string
	remedy
}

func newRemedies(config *rest.Config, f flags, audit io.Writer) ([]namedRemedy, error) {
	var remedies []namedRemedy
	for _, name := range f.enable {
		r, err := newRemedy(name, config, f, audit)
		if err != nil {
			return nil, err
		}
		remedies = append(remedies, namedRemedy{name, r})
	}
	return remedies, nil
}

func newRemedy(name string, config *rest.Config, f flags, audit io.Writer) (remedy, error) {
	// Each remedy has a rate limit of its own, so that a backlog of pods cannot delay an adoption.
	limiter := rate.NewLimiter(rate.Limit(f.rate), f.burst)

	switch name {
	case adopterName:
		return adopter.New(config, adopter.Options{
			Namespace: f.namespace, Apply: f.apply, Audit: audit, Limiter: limiter, MaxActionsPerHour: f.maxPerHour,
			Grace: f.adoptAfter,
			Rules: adopter.Rules{RepairFailed: f.repairFailed},
		})

	case observerName:
		return observer.New(config, observer.Options{
			Namespace: f.namespace, Apply: f.apply, Audit: audit, Limiter: limiter, MaxActionsPerHour: f.maxPerHour,
			Grace: f.grace,
		})

	default:
		return reaper.New(config, reaper.Options{
			Namespace: f.namespace, Apply: f.apply, Audit: audit, Limiter: limiter, MaxActionsPerHour: f.maxPerHour,
			Action: reaper.Action(f.action),
			Rules: reaper.Rules{
				Grace:             f.grace,
				MissingSecrets:    slices.Contains(f.rules, string(reaper.MissingSecret)),
				OrphanedExecutors: slices.Contains(f.rules, string(reaper.OrphanedExecutor)),
				WedgedExecutors:   slices.Contains(f.rules, string(reaper.WedgedExecutor)),
			},
		})
	}
}

// crdPoll is how often a remedy whose CRD is missing looks for it.
const crdPoll = 5 * time.Second

// setUp adds the remedies to mgr. One whose CRD is missing does not stop the others, and joins them once that is
// installed. It is an error if none can start.
func setUp(ctx context.Context, mgr manager.Manager, remedies []namedRemedy) error {
	var missing []error
	for _, r := range remedies {
		err := r.SetupWithManager(ctx, mgr)
		if err == nil {
			continue
		}

		err = fmt.Errorf("%s: %w", r.name, err)
		if !errors.Is(err, control.ErrNotServed) {
			return err
		}
		missing = append(missing, err)

		if err := mgr.Add(r.awaitCRD(mgr, err)); err != nil {
			return err
		}
	}

	if len(missing) == len(remedies) {
		return errors.Join(missing...)
	}
	return nil
}

// awaitCRD sets the remedy up as soon as it can be. Meanwhile it logs the reason once, and any other failure each time.
func (r namedRemedy) awaitCRD(mgr manager.Manager, reason error) control.OnEveryReplica {
	const waiting = "This remedy is not running, and starts once it can"
	logger := mgr.GetLogger().WithValues("remedy", r.name)

	return func(ctx context.Context) {
		logger.Error(reason, waiting)

		// The only error is the end of the context.
		_ = wait.PollUntilContextCancel(ctx, crdPoll, false, func(ctx context.Context) (bool, error) {
			err := r.SetupWithManager(ctx, runningManager{mgr})
			if err != nil && !errors.Is(err, control.ErrNotServed) {
				logger.Error(err, waiting)
			}
			return err == nil, nil
		})
	}
}

// runningManager passes over a new readiness check, which a manager refuses once it has started.
type runningManager struct{ manager.Manager }

func (runningManager) AddReadyzCheck(string, healthz.Checker) error { return nil }
