// Package journal is what the remedies share between finding a candidate and seeing the end of it: the dry run, the
// rate limit, the audit, Kubernetes Events and metrics.
package journal

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
)

// The default rate limit.
const (
	DefaultRate  = 5
	DefaultBurst = 20
)

// repeatAfter is how long LeftAlone keeps quiet about something that it has logged.
const repeatAfter = time.Hour

// Options is what every remedy is told.
type Options struct {
	Apply bool
	Audit io.Writer
	// Limiter paces actions. Nil means DefaultRate and DefaultBurst.
	Limiter *rate.Limiter
	// MaxActionsPerHour is the ceiling on writes in any hour. Zero means none.
	MaxActionsPerHour int
}

// Journal tracks one remedy's open cases. All that it holds, but for the count of its ceiling, can be found again after
// a restart. Calls for the same key must not overlap, which a controller guarantees.
type Journal struct {
	remedy  string
	options Options
	events  corev1client.EventsGetter
	metrics *metrics
	logged  *cache.Expiring
	writing sync.Mutex
	lanes   lanes
	ceiling ceiling

	mu    sync.Mutex // guards cases, and the fields of a Case that the metrics read
	cases map[control.Key]*Case
}

// Case is an object that is past its grace and seems to need the remedy.
type Case struct {
	Subject
	// Attempt is the remedy's own, to tell which of an application's attempts the case is about.
	Attempt int64

	cause   string
	due     time.Time
	action  string
	done    bool   // acted on, or reported by a dry run
	pending bool   // acted on, and the effect is still to come
	audited string // the resource version in the last WouldAct or Intent
	refused string // the resource version in the last WriteFailed
	place   place
}

// Done reports whether there is nothing more to do than to watch how the case ends.
func (c *Case) Done() bool { return c.done }

// Pending returns the action that was accepted but has yet to take effect, if any.
func (c *Case) Pending() string {
	if c.pending {
		return c.action
	}
	return ""
}

// New returns the journal of a remedy, whose cases have the given causes.
func New(remedy string, events corev1client.EventsGetter, options Options, causes ...string) (*Journal, error) {
	if options.Audit == nil {
		return nil, errors.New("no audit writer is set; pass io.Discard to do without an audit")
	}
	if options.Limiter == nil {
		options.Limiter = rate.NewLimiter(DefaultRate, DefaultBurst)
	}

	j := &Journal{
		remedy:  remedy,
		options: options,
		events:  events,
		logged:  cache.NewExpiring(),
		lanes:   lanes{shared: options.Limiter},
		ceiling: ceiling{limit: options.MaxActionsPerHour},
		cases:   map[control.Key]*Case{},
	}
	j.metrics = newMetrics(j, causes)
	return j, nil
}

// Find returns the open case of this name, or nil.
func (j *Journal) Find(key control.Key) *Case {
	j.mu.Lock()
	defer j.mu.Unlock()

	return j.cases[key]
}

// Open returns the subject's case, opening one if need be. It shows in the metrics at once, but in the audit only when
// live reads have confirmed it. Close the case of an earlier object of the same name first.
func (j *Journal) Open(subject Subject, cause string, due time.Time) *Case {
	j.mu.Lock()
	defer j.mu.Unlock()

	key := control.Key{Namespace: subject.Namespace, Name: subject.Name}
	c := j.cases[key]
	if c == nil || c.UID != subject.UID {
		c = &Case{Subject: subject, due: due}
		j.cases[key] = c
	}

	c.cause = cause
	return c
}

// Resume notes that an action was taken, by this process or by an earlier one.
func (j *Journal) Resume(c *Case, action string, pending bool) {
	j.mu.Lock()
	defer j.mu.Unlock()

	c.action = action
	c.done = true
	c.pending = pending
}

// Close ends the case of this name, if there is one. If the audit cannot be written, the case stays open.
func (j *Journal) Close(key control.Key, step Step, message string) error {
	c := j.Find(key)
	if c == nil {
		return nil
	}

	if confirmed := c.done || c.audited != ""; confirmed {
		if err := j.write(c, Record{Step: step, Message: message}); err != nil {
			return err
		}
		j.metrics.ended(c, step)
	}

	j.mu.Lock()
	defer j.mu.Unlock()

	delete(j.cases, key)
	return nil
}

// LeftAlone logs why a remedy does not act on an object that looks wedged. A remedy looks at such an object again and
// again, so each reason is logged only once an hour.
func (j *Journal) LeftAlone(ctx context.Context, uid types.UID, reason string) {
	type statement struct {
		uid    types.UID
		reason string
	}
	key := statement{uid, reason}

	if _, logged := j.logged.Get(key); logged {
		return
	}

	j.logged.Set(key, nil, repeatAfter)
	log.FromContext(ctx).Info("Left alone", "reason", reason)
}
