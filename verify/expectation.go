package verify

import (
	"time"

	"github.com/sparkgap/sparkgap/verify/history"
)

// expectation makes an invariant of a condition on the end of the history.
func expectation(holds func(*history.History) error) func(*world, *check) {
	return func(w *world, c *check) {
		err := holds(w.history)
		if err == nil {
			return
		}

		var disturbed time.Duration
		for _, e := range w.history.Entries {
			if e.Step != nil || e.Fault != nil || e.Process != nil {
				disturbed = e.At
			}
		}

		c.due(span{disturbed, never}, about("unmet").saying("%v", err))
	}
}
