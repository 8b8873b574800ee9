package apiproxy

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// Drain returns once every request that had arrived has been recorded, so that the history is up to date. It does not
// wait for watches, for other streams, or for requests that a fault still holds.
func (p *Proxy) Drain(ctx context.Context) error {
	p.mu.Lock()
	arrived := slices.Collect(maps.Keys(p.pending))
	p.mu.Unlock()

	for {
		p.mu.Lock()
		waiting := slices.ContainsFunc(arrived, p.inFlight)
		progress := p.progress
		p.mu.Unlock()

		if !waiting {
			return nil
		}

		select {
		case <-progress:
		case <-ctx.Done():
			return fmt.Errorf("waiting for the requests in the proxy to be answered: %w", context.Cause(ctx))
		}
	}
}

// inFlight reports whether Drain must wait for the request. The caller holds the mutex.
func (p *Proxy) inFlight(x *exchange) bool {
	if _, pending := p.pending[x]; !pending {
		return false
	}
	return x.heldBy == nil || x.heldBy.isReleased()
}

// addPending has Drain wait for the request.
func (p *Proxy) addPending(x *exchange) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending[x] = struct{}{}
}

// removePending has Drain wait for the request no longer.
func (p *Proxy) removePending(x *exchange) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.pending, x)
	p.wakeDrain()
}

// markHeld has Drain pass over the request until the fault is released.
func (p *Proxy) markHeld(x *exchange, in *Injection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	x.heldBy = in
	p.wakeDrain()
}

// wakeDrain has every Drain look again. The caller holds the mutex.
func (p *Proxy) wakeDrain() {
	close(p.progress)
	p.progress = make(chan struct{})
}
