package reaper

import (
	"context"
	"time"

	"github.com/sparkgap/sparkgap/internal/remedy/journal"
)

// shortestSpell is the least time without an answer after which the grace starts again. One slow answer on a busy
// cluster must not cost every wedged pod another grace.
func shortestSpell(grace time.Duration) time.Duration { return max(grace/10, time.Second) }

// freshGrace returns zero unless a blind spell, in which the pod's submitter may have been cut off too, has ended within
// the last grace. It then returns when to look again. A new process has just had such a spell. A single pass cannot
// wait, and leaves that to its user.
func (r *Reconciler) freshGrace(ctx context.Context, pod *podEntry) time.Duration {
	due := r.client.SeeingSince().Add(r.options.Rules.Grace)
	if r.singlePass || !time.Now().Before(due) {
		return 0
	}

	r.journal.LeftAlone(ctx, pod.UID, "it has a fresh grace, since the guard has just started or was cut off")
	return r.keepWatch(ctx, pod, due)
}

// keepWatch returns when to look again at a pod that is within its grace. While one has been waiting for long, the reaper
// sends a request now and then, so that a blind spell shows even if it ends before the grace does.
func (r *Reconciler) keepWatch(ctx context.Context, pod *podEntry, due time.Time) time.Duration {
	interval := shortestSpell(r.options.Rules.Grace)

	if !r.singlePass && time.Since(pod.Born) >= interval && time.Since(r.client.LastAsked()) >= interval {
		// All that matters is whether an answer comes, and the client notes that.
		_, err := r.client.Pod(ctx, pod.Key)
		_ = r.journal.Failed(journal.OpRead, pod.Key.Namespace, err)
	}
	return min(until(due), interval)
}
