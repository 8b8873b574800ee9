package guard

import (
	"context"
	"io"
	"slices"

	"golang.org/x/time/rate"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/sparkgap/sparkgap/adopter"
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
			Namespace: f.namespace, Apply: f.apply, Audit: audit, Limiter: limiter,
			Grace: f.adoptAfter,
			Rules: adopter.Rules{RepairFailed: f.repairFailed},
		})

	case observerName:
		return observer.New(config, observer.Options{
			Namespace: f.namespace, Apply: f.apply, Audit: audit, Limiter: limiter,
			Grace: f.grace,
		})

	default:
		return reaper.New(config, reaper.Options{
			Namespace: f.namespace, Apply: f.apply, Audit: audit, Limiter: limiter,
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
