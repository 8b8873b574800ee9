package verify

import (
	"time"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// executor is the life of an executor pod, which has the same stages as a driver's.
type executor = driver

// executorsCanStart: a running driver does not wait past the SLO for an executor that never starts. One that starts
// late passes, and so does one that is deleted in time, since the driver then asks for another.
func executorsCanStart(w *world, c *check) {
	for _, e := range w.executors {
		if e.started != never {
			continue
		}

		for _, ref := range e.OwnerReferences {
			d := w.driverByUID[ref.UID]
			if d == nil || d.started == never {
				continue
			}

			obstacle := w.obstacle(e)
			waiting := span{max(e.created, d.started), min(e.ended(), d.stopped())}
			c.due(waiting, obstacle.saying("driver %s waited %s for executor %s, which did not start: %s",
				d.Name, c.slo, e.Name, obstacle.message))
		}
	}
}

func (o *object) isExecutor() bool {
	return o.kind == "Pod" && o.Labels[spark.LabelRole] == spark.RoleExecutor
}

func (w *world) readExecutor(at time.Duration, o *object, change *history.Object) error {
	e := w.executorByUID[o.UID]
	if e == nil {
		e = newDriver(o)
		w.executorByUID[o.UID] = e
		w.executors = append(w.executors, e)
	}
	return e.change(at, change)
}
