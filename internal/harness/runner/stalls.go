package runner

import (
	"sync"
	"time"

	"github.com/sparkgap/sparkgap/verify/history"
)

// The detector looks at the clock every stallTick. If it is later than shortestStall, the harness has stood still:
// it was stopped, or starved of CPU or memory.
const (
	stallTick     = 100 * time.Millisecond
	shortestStall = 250 * time.Millisecond
)

// stallDetector records the times in which the harness did not run, so that the judge blames nobody else for them.
type stallDetector struct {
	now    func() time.Duration
	record func(history.Entry)

	mu sync.Mutex
	// seen is when the harness was last known to run.
	seen time.Duration
}

// detectStalls runs a detector until stop is called.
func detectStalls(recorder *history.Recorder) (d *stallDetector, stop func() error) {
	d = &stallDetector{now: recorder.Now, record: recorder.Record, seen: recorder.Now()}

	stopped := make(chan struct{})
	go func() {
		ticks := time.Tick(stallTick)
		for {
			select {
			case <-ticks:
				d.check()
			case <-stopped:
				return
			}
		}
	}()
	return d, func() error {
		close(stopped)
		return nil
	}
}

// check records a stall that has just ended. After one, every timer fires at once, so whoever is about to judge calls
// this first.
func (d *stallDetector) check() {
	d.mu.Lock()
	defer d.mu.Unlock()

	now, due := d.now(), d.seen+stallTick
	if now-due >= shortestStall {
		d.record(history.Entry{Gap: &history.Gap{Since: due}})
	}
	d.seen = now
}
