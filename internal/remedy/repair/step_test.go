package repair

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/remedy/journal"
)

func TestACaseIsClearedOnlyWhenTheOperatorHasMoved(t *testing.T) {
	const stillOpen journal.Step = ""

	for name, test := range map[string]struct {
		now                 Suspicion
		written, notWritten journal.Step
	}{
		"nothing has changed":       {Suspicion{Progress: Waiting, Driver: "etl"}, stillOpen, stillOpen},
		"only the driver is gone":   {Suspicion{Progress: Waiting}, stillOpen, journal.Closed},
		"the operator sees the end": {Suspicion{Progress: Agreed}, journal.Cleared, journal.Recovered},
		"the operator timed out":    {Suspicion{Progress: MovedOn}, journal.Closed, journal.Closed},
		"the retry has failed too":  {Suspicion{Attempt: 1, Driver: "etl"}, journal.Cleared, journal.Closed},
	} {
		for pending, want := range map[bool]journal.Step{true: test.written, false: test.notWritten} {
			g := NewWithT(t)
			step, _, over := ending(0, pending, test.now)

			g.Expect(step).To(Equal(want), "%s, written: %t", name, pending)
			g.Expect(over).To(Equal(want != stillOpen), "%s, written: %t", name, pending)
		}
	}
}
