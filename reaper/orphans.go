package reaper

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
)

// orphans remembers of each executor what the cluster forgets when a driver is deleted: that there was one, and since
// when it is missing. Losing that only leaves an executor alone, or restarts its grace. The zero value is empty.
type orphans struct {
	mu    sync.Mutex
	byKey map[control.Key]*orphan
}

type orphan struct {
	uid     types.UID
	drivers []Ref
	since   time.Time
}

// sawDriver notes that a driver pod of the executor's application existed beside it.
func (o *orphans) sawDriver(executor, driver *podEntry) {
	o.mu.Lock()
	defer o.mu.Unlock()

	known := o.of(executor)
	ref := Ref{Kind: Owner, Name: driver.Key.Name, UID: driver.UID}
	if !slices.Contains(known.drivers, ref) {
		known.drivers = append(known.drivers, ref)
	}
}

func (o *orphans) driversOf(executor *podEntry) []Ref {
	o.mu.Lock()
	defer o.mu.Unlock()

	return slices.Clone(o.of(executor).drivers)
}

// since returns the time of the first call for this pod, or of the first after resetGrace.
func (o *orphans) since(executor *podEntry) time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()

	known := o.of(executor)
	if known.since.IsZero() {
		known.since = time.Now()
	}
	return known.since
}

func (o *orphans) resetGrace(key control.Key) {
	o.mu.Lock()
	defer o.mu.Unlock()

	if known := o.byKey[key]; known != nil {
		known.since = time.Time{}
	}
}

func (o *orphans) forget(key control.Key) {
	o.mu.Lock()
	defer o.mu.Unlock()

	delete(o.byKey, key)
}

// of starts afresh for a new pod of the same name. Hold the lock.
func (o *orphans) of(executor *podEntry) *orphan {
	if o.byKey == nil {
		o.byKey = map[control.Key]*orphan{}
	}

	if known := o.byKey[executor.Key]; known == nil || known.uid != executor.UID {
		o.byKey[executor.Key] = &orphan{uid: executor.UID}
	}
	return o.byKey[executor.Key]
}
