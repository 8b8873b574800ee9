package reaper

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
)

// Once makes a single pass over all pods or, given a name, over that pod. It does not wait for a grace to end or for an
// action to take effect.
func (r *Reconciler) Once(ctx context.Context, pod string) error {
	r.singlePass = true
	if err := r.loop.Load(ctx); err != nil {
		return err
	}

	keys := r.pods.Keys()
	if pod != "" {
		keys = slices.DeleteFunc(keys, func(key control.Key) bool { return key.Name != pod })
	}

	err := r.loop.Each(ctx, keys, r.journal.Throttled)
	if pod != "" && err == nil {
		r.logWhyLeft(ctx, pod, keys)
	}

	r.logPass(ctx, keys)
	return err
}

// logWhyLeft answers a user who named a pod to which nothing was then done.
func (r *Reconciler) logWhyLeft(ctx context.Context, pod string, keys []control.Key) {
	logger := log.FromContext(ctx)
	if len(keys) == 0 {
		logger.Info("Left alone", "object", pod, "reason", string(notCovered))
	}

	for _, key := range keys {
		if r.journal.Find(key) != nil {
			continue
		}

		// A pod that the cache condemns was spared by live reads, and their reason is in the log already.
		switch d, err := r.suspect(ctx, r.pods.Get(key)); {
		case err != nil:
			logger.Info("Left alone", "object", key.String(), "reason", err.Error())
		case d.Verdict == Wait:
			reason := fmt.Sprintf("its grace ends in %s", time.Until(d.Due).Round(time.Second))
			logger.Info("Left alone", "object", key.String(), "reason", reason)
		case d.Verdict == Leave:
			logger.Info("Left alone", "object", key.String(), "reason", d.Reason)
		}
	}
}

func (r *Reconciler) logPass(ctx context.Context, keys []control.Key) {
	const pending = "Pending: its kubelet fails it within about two minutes, once it has a live one"
	logger := log.FromContext(ctx)

	wedged := 0
	for _, key := range keys {
		c := r.journal.Find(key)
		if c == nil {
			continue
		}

		wedged++
		if Action(c.Pending()) == Fail {
			logger.Info(pending, "object", key.String())
		}
	}

	logger.Info("Finished one pass", "pods", len(keys), "wedged", wedged)
}
