package journal

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
)

// Admit returns zero if one attempt may be made now, or how long to wait before asking again. The case keeps its place
// meanwhile. Call it before the live reads, so that no wait comes after them.
func (j *Journal) Admit(c *Case) time.Duration {
	newcomer := c.place == place{}

	wait := j.lanes.advance(c.Namespace, &c.place, time.Now())
	if newcomer && wait > 0 {
		j.metrics.limited.WithLabelValues(c.Namespace).Inc()
	}
	return wait
}

// Throttled reports whether the case of this name is waiting for Admit.
func (j *Journal) Throttled(key control.Key) bool {
	c := j.Find(key)
	return c != nil && c.place != place{}
}

// lanes shares one rate limit between namespaces. Each queues its cases in a lane of its own, and holds at most one
// place in the shared queue. So a case waits for its own namespace's backlog, and for one case of each other.
type lanes struct {
	shared *rate.Limiter

	mu          sync.Mutex
	byNamespace map[string]*lane
}

type lane struct {
	queue *rate.Limiter
	// sharedUntil is the end of the wait of the lane's last case in the shared queue.
	sharedUntil time.Time
}

// place is where a case waits. It is zero if the case does not.
type place struct {
	until  time.Time
	shared bool
}

// advance moves a case on as far as it can go now, and returns how long it must wait there.
func (l *lanes) advance(namespace string, p *place, now time.Time) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()

	lane := l.lane(namespace, now)
	turnIn := func(queue *rate.Limiter) time.Time { return now.Add(queue.ReserveN(now, 1).DelayFrom(now)) }

	if p.until.IsZero() {
		p.until = turnIn(lane.queue)
	}

	if !p.shared && !now.Before(p.until) {
		if now.Before(lane.sharedUntil) {
			// Another case of the lane is in the shared queue, so this one goes round again.
			p.until = latest(turnIn(lane.queue), lane.sharedUntil)
		} else {
			*p = place{until: turnIn(l.shared), shared: true}
			lane.sharedUntil = p.until
		}
	}

	if wait := p.until.Sub(now); wait > 0 {
		return wait
	}

	*p = place{}
	return 0
}

func (l *lanes) lane(namespace string, now time.Time) *lane {
	if existing := l.byNamespace[namespace]; existing != nil {
		return existing
	}
	if l.byNamespace == nil {
		l.byNamespace = map[string]*lane{}
	}

	// Namespaces come and go, and an idle lane is the same as a new one.
	maps.DeleteFunc(l.byNamespace, func(_ string, other *lane) bool {
		return other.queue.TokensAt(now) >= float64(other.queue.Burst()) && now.After(other.sharedUntil)
	})

	l.byNamespace[namespace] = &lane{queue: rate.NewLimiter(l.shared.Limit(), l.shared.Burst())}
	return l.byNamespace[namespace]
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
