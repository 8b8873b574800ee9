package local

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/internal/host/limits"
)

const (
	checkPeriod = 100 * time.Millisecond
	// suspensionLimit is the number of checks in a row at which a component may be found suspended.
	suspensionLimit = 5
)

// Wait implements clusters.Supervised. The cluster breaks when a component ends or is suspended for half a second,
// when etcd fails, and when the disk or this process's file descriptors run out.
func (c *Cluster) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-c.alive.Done():
	}
	return context.Cause(c.alive)
}

// fail breaks the cluster. A lack of disk or descriptors is named first, since it is then the likely cause.
func (c *Cluster) fail(err error) {
	if shortage := limits.Exhausted(c.dir); shortage != nil {
		err = fmt.Errorf("%w\n%w", shortage, err)
	}
	c.end(err)
}

// supervise looks for the failures that announce themselves to nobody, for as long as the cluster lives.
func (c *Cluster) supervise() {
	ticker := time.NewTicker(checkPeriod)
	defer ticker.Stop()

	suspensions := map[*component]int{}
	for {
		select {
		case <-c.alive.Done():
			return
		case <-ticker.C:
		}

		if err := c.check(suspensions); err != nil {
			c.end(err)
		}
	}
}

// check looks at the cluster once. suspensions counts the checks in a row that found each component suspended.
func (c *Cluster) check(suspensions map[*component]int) error {
	if err := limits.Exhausted(c.dir); err != nil {
		return err
	}
	if err := c.etcd.checkAlarms(); err != nil {
		return err
	}

	c.mu.Lock()
	components := slices.Clone(c.components)
	c.mu.Unlock()

	for _, comp := range components {
		if !comp.suspended() {
			delete(suspensions, comp)
			continue
		}
		suspensions[comp]++
		if suspensions[comp] > suspensionLimit {
			return fmt.Errorf("%s was suspended, as by SIGSTOP or a debugger", comp.name)
		}
	}
	return nil
}
