package reaper

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
)

// orphans remembers when each executor was first seen without its driver, since nothing in the cluster records when a
// deleted driver went. Losing it only restarts the grace. The zero value is empty.
type orphans struct {
	mu    sync.Mutex
	byKey map[control.Key]orphan
}

type orphan struct {
	uid   types.UID
	since time.Time
}

// since returns the time of the first call for this pod.
func (o *orphans) since(pod *podEntry) time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()

	if o.byKey == nil {
		o.byKey = map[control.Key]orphan{}
	}
	if o.byKey[pod.Key].uid != pod.UID {
		o.byKey[pod.Key] = orphan{uid: pod.UID, since: time.Now()}
	}
	return o.byKey[pod.Key].since
}

func (o *orphans) forget(key control.Key) {
	o.mu.Lock()
	defer o.mu.Unlock()

	delete(o.byKey, key)
}
