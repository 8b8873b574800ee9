package reaper

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
)

// note is what the reaper remembers of a suspect between two looks. Losing it costs time and nothing else.
type note struct {
	uid        types.UID
	early      *snapshot
	readEarly  bool
	orphanedAt time.Time

	// Other pods' workers use these two, under the Reconciler's lock.
	due    time.Time // set while it waits for its early read
	shared *surroundings
}

func (r *Reconciler) noteOn(pod *podEntry) *note {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := r.notes[pod.Key]
	if n == nil || n.uid != pod.UID {
		n = &note{uid: pod.UID}
		r.notes[pod.Key] = n
	}
	return n
}

func (r *Reconciler) forget(key control.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.notes, key)
}

// lead is how long before the end of the grace a suspect is read.
func (r *Reconciler) lead() time.Duration {
	return min(r.options.Rules.Grace/4, 250*time.Millisecond)
}

// maxAge is the oldest that any part of an early read may be when it is used.
func (r *Reconciler) maxAge() time.Duration { return 2 * r.lead() }

// prepare returns when to look again at a pod that is within its grace. Just before the end it reads the pod and its
// events, which leaves one read and one write for afterwards. That is safe because the write is conditional on the
// version that was read; a dry run has no write to catch a change, and so reads nothing early.
func (r *Reconciler) prepare(ctx context.Context, pod *podEntry, d Decision) time.Duration {
	if !r.options.Apply || r.singlePass || len(d.Missing) == 0 || pod.Value.executor {
		return until(d.Due)
	}
	n := r.noteOn(pod)
	if n.readEarly {
		return until(d.Due)
	}
	r.mu.Lock()
	n.due = d.Due
	r.mu.Unlock()
	if wait := time.Until(d.Due) - r.lead(); wait > 0 {
		return wait
	}
	n.readEarly = true
	ctx, cancel := context.WithTimeout(ctx, r.maxAge()) // a slower read would be of no use
	defer cancel()
	around, fresh := r.share(pod, n)
	if read, err := r.read(ctx, pod, around, fresh); err == nil { // a failure is met again, and reported, after the grace
		n.early = read
	}
	return until(d.Due)
}

// take hands out the early snapshot once, if it is young enough.
func (n *note) take(maxAge time.Duration) *snapshot {
	early := n.early
	n.early = nil
	if early == nil || time.Since(early.taken) > maxAge {
		return nil
	}
	return early
}

// orphaned returns when an executor will have been seen without its driver for a whole grace.
func (n *note) orphaned(grace time.Duration) time.Time {
	if n.orphanedAt.IsZero() {
		n.orphanedAt = time.Now()
	}
	return n.orphanedAt.Add(grace)
}

// rememberOptOut spares the other pods of a namespace their live reads for a while. Namespaces are not watched, since a
// Role cannot grant that.
func (r *Reconciler) rememberOptOut(namespace string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.optedOut[namespace] = time.Now().Add(r.recheck())
}

func (r *Reconciler) namespaceOptedOut(namespace string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Now().Before(r.optedOut[namespace]) {
		return true
	}
	delete(r.optedOut, namespace)
	return false
}
