package watch

import (
	"sync"
	"time"

	"github.com/sparkgap/sparkgap/verify/history"
)

// minGap is how long a watch must be down for that alone to be recorded. The API server ends every watch now and
// then, and the next one starts at once and loses nothing.
const minGap = 250 * time.Millisecond

// gapTracker records the times in which the history may be late or wrong about one resource.
type gapTracker struct {
	recorder *history.Recorder
	resource string

	mu     sync.Mutex
	isDown bool
	// downSince is when the watch went down, or the end of the last gap that was recorded since.
	downSince time.Duration
	// lastHeard is when the latest event or list came.
	lastHeard time.Duration
}

func newGapTracker(recorder *history.Recorder, resource string) *gapTracker {
	return &gapTracker{recorder: recorder, resource: resource, lastHeard: recorder.Now()}
}

// heard notes that an event or a list has been recorded.
func (g *gapTracker) heard() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lastHeard = g.recorder.Now()
}

// down notes that the watch has ended, or has failed to start.
func (g *gapTracker) down() {
	g.mu.Lock()
	defer g.mu.Unlock()

	if !g.isDown {
		g.isDown, g.downSince = true, g.recorder.Now()
	}
}

// up notes that a watch has started, and records a gap if there was none for long.
func (g *gapTracker) up() {
	g.mu.Lock()
	defer g.mu.Unlock()

	g.recordLongOutage()
	g.isDown = false
}

// flush records an outage that is still going on, since the history may end before it does.
func (g *gapTracker) flush() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.recordLongOutage()
}

// missedChanges records a gap however short the outage was. The watch may have lagged before it ended, so the changes
// may date from any time since it was last heard.
func (g *gapTracker) missedChanges() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.record(g.lastHeard)
}

func (g *gapTracker) recordLongOutage() {
	if g.isDown && g.recorder.Now()-g.downSince >= minGap {
		g.record(g.downSince)
	}
}

func (g *gapTracker) record(since time.Duration) {
	g.downSince = g.recorder.Now()
	g.recorder.Record(history.Entry{Gap: &history.Gap{Since: since, Resource: g.resource}})
}
