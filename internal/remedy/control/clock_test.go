package control

import (
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestBornIsNeverEarlyWhateverTheClocks(t *testing.T) {
	g := NewWithT(t)
	random := rand.New(rand.NewPCG(1, 2))
	upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }

	for range 10000 {
		// The local clock is right, behind, or ahead by enough to be noticed.
		lead := []time.Duration{0, -upTo(time.Hour), 1100*time.Millisecond + upTo(time.Hour)}[random.IntN(3)]
		created := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(upTo(time.Hour))
		answered := created.Add(upTo(10 * time.Second))
		sent := answered.Add(lead - upTo(50*time.Millisecond))
		received := answered.Add(lead + upTo(50*time.Millisecond))

		var clock serverClock
		clock.observe(sent, received, answered.Truncate(time.Second))
		born := clock.born(created.Truncate(time.Second), received, arrival(random.IntN(2)))

		g.Expect(born).To(And(BeTemporally(">=", created.Add(lead)), BeTemporally("<=", received)), "lead %s", lead)
		if lead >= 0 {
			g.Expect(born).To(BeTemporally("<", created.Add(lead+4*time.Second)), "lead %s", lead)
		}
	}
}
