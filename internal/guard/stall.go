package guard

import (
	"container/list"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// longestAuditWrite is how long the audit may block before the probes fail. No remedy can act meanwhile.
const longestAuditWrite = 3 * time.Second

// callsUnderWay knows how long a blocking call has been waiting. The zero value has none.
type callsUnderWay struct {
	mu     sync.Mutex
	starts list.List // of time.Time, oldest first
}

// begin notes a call, and returns the function that ends it.
func (c *callsUnderWay) begin() (end func()) {
	c.mu.Lock()
	defer c.mu.Unlock()

	call := c.starts.PushBack(time.Now())
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()

		c.starts.Remove(call)
	}
}

func (c *callsUnderWay) longest() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()

	oldest := c.starts.Front()
	if oldest == nil {
		return 0
	}
	return time.Since(oldest.Value.(time.Time))
}

// publish shows a stalled audit in the metrics and in both probes. A restart hands the Lease to a replica whose audit
// may work.
func (a *auditLog) publish(mgr manager.Manager) error {
	check := func(*http.Request) error {
		if stalled := a.calls.longest(); stalled > longestAuditWrite {
			return fmt.Errorf("a write to the audit has been blocked for %s", stalled.Round(time.Second))
		}
		return nil
	}
	if err := mgr.AddHealthzCheck("audit", check); err != nil {
		return err
	}
	if err := mgr.AddReadyzCheck("audit", check); err != nil {
		return err
	}

	options := prometheus.GaugeOpts{
		Name: "sparkgap_guard_audit_stalled_seconds",
		Help: "How long the oldest unfinished write to the audit has been blocked.",
	}
	return ctrlmetrics.Registry.Register(prometheus.NewGaugeFunc(options, func() float64 {
		return a.calls.longest().Seconds()
	}))
}
