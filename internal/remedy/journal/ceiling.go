package journal

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// AtCeiling returns zero if the remedy may still act in this hour. Otherwise it logs that, and returns how long to wait
// before asking again.
func (j *Journal) AtCeiling(ctx context.Context, c *Case) time.Duration {
	wait := j.ceiling.wait(time.Now())
	if wait == 0 {
		return 0
	}

	j.LeftAlone(ctx, c.UID, fmt.Sprintf("the ceiling of %d actions an hour is reached", j.ceiling.limit))

	// A write that is under way may be refused, and give its share back.
	return min(wait, time.Minute)
}

// ceiling counts the actions of the last hour. A limit of zero permits any number.
type ceiling struct {
	limit int

	mu    sync.Mutex
	taken []time.Time
}

// wait returns how long it is until another action is permitted.
func (c *ceiling) wait(now time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()

	if !c.full(now) {
		return 0
	}
	return c.taken[0].Add(time.Hour).Sub(now)
}

// take counts an action, if one is permitted.
func (c *ceiling) take(now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()

	if c.full(now) {
		return false
	}
	if c.limit > 0 {
		c.taken = append(c.taken, now)
	}
	return true
}

// giveBack undoes the take of the given time.
func (c *ceiling) giveBack(taken time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()

	if i := slices.IndexFunc(c.taken, taken.Equal); i >= 0 {
		c.taken = slices.Delete(c.taken, i, i+1)
	}
}

func (c *ceiling) full(now time.Time) bool {
	for len(c.taken) > 0 && now.Sub(c.taken[0]) >= time.Hour {
		c.taken = c.taken[1:]
	}
	return c.limit > 0 && len(c.taken) >= c.limit
}
