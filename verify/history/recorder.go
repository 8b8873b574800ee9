package history

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"
)

// roomForEnd is the part of the size limit that a recorder keeps free, so that it can always say why it stopped.
const roomForEnd = 1 << 10

// Recorder writes a history as it happens. It is safe for concurrent use.
//
// It keeps the limits that Read has. In place of an entry that would pass one, it ends the history as broken.
type Recorder struct {
	out   io.Writer
	limit limits

	mu      sync.Mutex
	history History
	used    usage
	err     error
	changed chan struct{}
}

// NewRecorder starts a history now. Each entry goes to w in a single write, so a crash loses at most the last line.
func NewRecorder(w io.Writer, header Header) *Recorder {
	header.FormatVersion, header.Start = formatVersion, time.Now()
	r := &Recorder{out: w, limit: formatLimits, history: History{Header: header}, changed: make(chan struct{})}

	line, err := json.Marshal(header)
	r.err = err
	r.used.size = len(line) + 1
	r.writeLine(line)

	return r
}

// Now returns the time on the history's clock.
func (r *Recorder) Now() time.Duration { return time.Since(r.history.Start) }

// Record stamps the entry with the time and appends it. Entries after the End are dropped.
func (r *Recorder) Record(e Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record(e)
}

// EndAt ends the history, unless it has grown past that number of entries, and reports whether it did. So what was
// judged to be at rest is what is stored.
func (r *Recorder) EndAt(entries int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()

	if len(r.history.Entries) > entries {
		return false
	}

	r.record(Entry{End: &End{}})
	return true
}

// Snapshot returns the history so far, and a channel that is closed when it grows.
func (r *Recorder) Snapshot() (*History, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return &History{Header: r.history.Header, Entries: slices.Clip(r.history.Entries)}, r.changed
}

// Err returns the first error in writing, or the limit that ended the history.
func (r *Recorder) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

func (r *Recorder) record(e Entry) {
	if r.history.End() != nil {
		return
	}

	e, line := r.stamp(e)
	if err := r.checkRoom(e, len(line)+1); err != nil {
		err = fmt.Errorf("%w: shorten the scenario, or look for an actor that repeats itself without end", err)
		e, line = r.stamp(Entry{End: &End{Broken: err.Error()}})
		defer r.fail(err) // Only after the End is written.
	}

	r.history.Entries = append(r.history.Entries, e)
	r.used = r.used.plus(e, len(line)+1)
	r.writeLine(line)

	close(r.changed)
	r.changed = make(chan struct{})
}

// stamp gives an entry its time, and an End its count. It also returns the entry's line, without the newline.
func (r *Recorder) stamp(e Entry) (Entry, []byte) {
	e.At = r.Now()
	if e.End != nil {
		end := *e.End
		end.Entries = len(r.history.Entries)
		e.End = &end
	}

	line, err := json.Marshal(e)
	r.fail(err)
	return e, line
}

// checkRoom returns an error unless the limits allow the entry, and an End after it.
func (r *Recorder) checkRoom(e Entry, line int) error {
	used := r.used.plus(e, line)
	if e.End == nil {
		used = used.plus(Entry{}, roomForEnd)
	}
	return r.limit.check(used, line)
}

// writeLine writes nothing after a failure, so that a file never has a hole in its middle.
func (r *Recorder) writeLine(line []byte) {
	if r.err == nil {
		_, r.err = r.out.Write(append(line, '\n'))
	}
}

// fail keeps the first error.
func (r *Recorder) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}
