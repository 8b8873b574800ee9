package journal

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/time/rate"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
)

// The sleeps in this file are on the test's own clock.

func TestOneNamespacesBacklogDoesNotHoldUpAnothers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const backlog = 100
		g := NewWithT(t)
		j := (&outside{}).journal(t, Options{Limiter: rate.NewLimiter(1, 1)})

		admit := func(namespace, name string) time.Duration {
			start := time.Now()
			c := j.Open(Subject{Namespace: namespace, Name: name}, "wedged", start)
			for wait := j.Admit(c); wait > 0; wait = j.Admit(c) {
				time.Sleep(wait)
			}
			return time.Since(start)
		}

		start := time.Now()
		var cases sync.WaitGroup
		for i := range backlog {
			cases.Go(func() { admit("busy", fmt.Sprint(i)) })
			cases.Go(func() { admit("also-busy", fmt.Sprint(i)) })
		}

		time.Sleep(time.Minute)
		g.Expect(admit("quiet", "etl")).To(BeNumerically("<=", 3*time.Second), "its own turn, and one of each other's")

		cases.Wait()
		g.Expect(time.Since(start)).To(And(
			BeNumerically(">=", 2*backlog*time.Second), BeNumerically("<", (2*backlog+10)*time.Second)),
			"all share one limit, and use it")
	})
}

func TestTheCeilingCountsTheWritesOfTheLastHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, o := NewWithT(t), &outside{writeErr: errors.New("refused")}
		j := o.journal(t, Options{Apply: true, MaxActionsPerHour: 2})
		act := func(name string) error {
			c, _ := open(j, name)
			return j.Act(t.Context(), c, o.plan("1"))
		}
		waiting, _ := open(j, "third")

		g.Expect(act("refused")).To(MatchError(o.writeErr))
		o.writeErr = nil

		g.Expect(act("first")).To(Succeed())
		time.Sleep(30 * time.Minute)
		g.Expect(act("second")).To(Succeed())
		g.Expect(j.AtCeiling(t.Context(), waiting)).NotTo(BeZero())
		g.Expect(act("third")).To(MatchError(control.ErrStale))

		time.Sleep(30 * time.Minute)
		g.Expect(j.AtCeiling(t.Context(), waiting)).To(BeZero())
		g.Expect(act("third")).To(Succeed())
		g.Expect(act("fourth")).To(MatchError(control.ErrStale))
	})
}
