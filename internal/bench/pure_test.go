package bench

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/verify/history"
)

func TestPercentilesAreNearestRanks(t *testing.T) {
	for n, want := range map[int]Quantiles{
		0:    {},
		1:    {N: 1, P50: 1, P95: 1, P99: 1, Max: 1},
		3:    {N: 3, P50: 2, P95: 3, P99: 3, Max: 3},
		100:  {N: 100, P50: 50, P95: 95, P99: 99, Max: 100},
		2001: {N: 2001, P50: 1001, P95: 1901, P99: 1981, Max: 2001},
	} {
		var samples []float64
		for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(n) {
			samples = append(samples, float64(i+1))
		}

		var l Latency
		l.add(samples[:n/2])
		l.add(samples[n/2:])

		NewWithT(t).Expect(l.Quantiles).To(Equal(want))
	}
}

func TestScoreCountsFromTheCreateRequest(t *testing.T) {
	stamp := time.Unix(1000, 0)
	sent := stamp.Add(300 * time.Millisecond)
	life := func(acted time.Time) *sample {
		return &sample{sent: sent, seen: sent.Add(4 * time.Millisecond), stamp: stamp, acted: acted}
	}

	NewWithT(t).Expect(score(map[string]*sample{
		"late":   life(sent.Add(grace + 900*time.Millisecond)),
		"early":  life(sent.Add(grace - time.Microsecond)),
		"missed": life(time.Time{}),
	})).To(
		Equal(outcome{pastGrace: []float64{900}, pastStamp: []float64{200}, visible: []float64{4}, early: 1, missed: 1}))
}

func TestRoundsShareTheSamplesAndKeepTheRate(t *testing.T) {
	g := NewWithT(t)
	size := Size{Samples: 10, Rounds: 3, Rate: 20}
	g.Expect([]int{size.inRound(0), size.inRound(1), size.inRound(2)}).To(Equal([]int{3, 3, 4}))

	offsets := arrivals(size, 100, 1)
	for i, offset := range offsets {
		g.Expect(int(offset / (50 * time.Millisecond))).To(Equal(i))
	}
	g.Expect(arrivals(size, 100, 1)).To(Equal(offsets))
	g.Expect(arrivals(size, 100, 2)).NotTo(Equal(offsets))
}

func TestLostPodsAreChargedToTheirContender(t *testing.T) {
	g := NewWithT(t)
	r := newResult(Options{Size: Full}, "")
	kept := types.NamespacedName{Namespace: "guard", Name: "kept"}
	r.of(guard).Wrong.Healthy = 1 // from an earlier census

	charge(r, map[types.NamespacedName]kind{
		kept: slow, {Namespace: filler, Name: "a"}: waiting, {Namespace: "descheduler", Name: "b"}: slow,
	}, map[types.NamespacedName]bool{kept: true})

	g.Expect(r.of(guard).Wrong).To(Equal(Wrong{Healthy: 1}))
	g.Expect(r.of(descheduler).Wrong).To(Equal(Wrong{Slow: 1}))
	g.Expect(r.Mistakes()).To(MatchError(ContainSubstring("1 wrong")))
}

func TestTallyLeavesOutWatchesLeasesAndOthers(t *testing.T) {
	var entries []history.Entry
	for _, r := range []history.Request{
		{Actor: "guard", Verb: "watch", Resource: "pods"}, {Actor: "guard", Verb: "update", Resource: "leases"},
		{Actor: "floor", Verb: "get", Resource: "pods"}, {Actor: "guard", Verb: "get", Path: "/version"},
		{Actor: "guard", Verb: "create", Resource: "pods", Subresource: "eviction"}, {Actor: "guard", Verb: "list",
			Resource: "events"},
	} {
		entries = append(entries, history.Entry{Request: &r})
	}

	NewWithT(t).Expect(tally(entries, guard)).To(
		Equal(Tally{"get /version": 1, "create pods/eviction": 1, "list events": 1}))
}

// atTheLimits meets every target, with nothing to spare.
func atTheLimits() *Result {
	r := newResult(Options{Size: Full}, "")
	g, d := r.of(guard), r.of(descheduler)

	g.PastGrace.Quantiles = Quantiles{P50: 20, P99: 100}
	g.AmongFew.P50 = 10
	d.PastStamp.P99, d.PastGrace.P99 = 1000, 2000
	g.Requests, g.Protected, g.Storm = &Requests{}, 1, &Storm{}
	g.PodLists.Streamed, g.PodLists.Listed = 1, 41
	g.PeakRSS = Memory{AmongFew: 3e6, Streamed: 30e6, Listed: 60e6, Restarted: 90e6}
	d.PeakRSS = Memory{Streamed: 100e6, Listed: 200e6, Restarted: 300e6}
	return r
}

func TestTargets(t *testing.T) {
	memory := []string{"rss-streamed", "rss-streamed-goal", "rss-listed", "rss-listed-goal", "rss-restarted",
		"rss-restarted-goal"}

	for what, c := range map[string]struct {
		change  func(r *Result, g *Figures)
		verdict Verdict
		ids     []string
	}{
		"nothing":         {func(*Result, *Figures) {}, Missed, nil},
		"a slower median": {func(_ *Result, g *Figures) { g.PastGrace.P50++ }, Missed, []string{"scale-p50"}},
		"a longer tail":   {func(_ *Result, g *Figures) { g.PastGrace.P99++ }, Missed, []string{"p99"}},
		"an early action": {func(_ *Result, g *Figures) { g.Wrong.Early++ }, Missed, []string{"wrong"}},
		"a missed wedge":  {func(_ *Result, g *Figures) { g.Missed++ }, Missed, []string{"missed"}},
		"a wrong action in the storm": {func(_ *Result, g *Figures) { g.Storm.Wrong.Slow++ }, Missed,
			[]string{"storm-wrong"}},
		"no storm": {func(_ *Result, g *Figures) { g.Storm = nil }, NotMeasured, []string{"storm-wrong", "storm-missed"}},
		"an idle request": {func(_ *Result, g *Figures) { g.Requests.Idle = Tally{"get pods": 1} }, Missed,
			[]string{"idle"}},
		"a byte more": {func(_ *Result, g *Figures) { g.PeakRSS.Streamed++ }, Missed,
			[]string{"rss-streamed-goal", "scale-rss"}},
		"a large list":    {func(_ *Result, g *Figures) { g.PeakRSS.Listed = 101e6 }, Missed, memory[2:4]},
		"a large restart": {func(_ *Result, g *Figures) { g.PeakRSS.Restarted = 151e6 }, Missed, memory[4:]},
		"no streaming":    {func(_ *Result, g *Figures) { g.PodLists.Streamed = 41 }, NotMeasured, memory[:2]},
		"no descheduler": {func(r *Result, _ *Figures) { *r.of(descheduler) = Figures{Name: descheduler} },
			NotMeasured, append(memory, "p99")},
		"an unended run": {func(_ *Result, g *Figures) { g.Protected, g.Requests = 0, nil }, NotMeasured,
			[]string{"wrong", "missed", "idle"}},
		"no sample at all": {func(_ *Result, g *Figures) { g.PastGrace = Latency{} }, NotMeasured,
			[]string{"p99", "scale-p50"}},
	} {
		t.Run(what, func(t *testing.T) {
			g, r := NewWithT(t), atTheLimits()
			c.change(r, r.of(guard))

			var ids []string
			for _, target := range judge(r) {
				if target.Verdict != Met && !strings.HasSuffix(target.ID, "-large") {
					g.Expect(target.Verdict).To(Equal(c.verdict), target.ID)

					ids = append(ids, target.ID)
				}
			}
			g.Expect(ids).To(ConsistOf(c.ids))
		})
	}
}

func TestOnlyALargeRunMeasuresTheLargeTargets(t *testing.T) {
	g, r := NewWithT(t), atTheLimits()
	verdicts := func() []Verdict {
		targets := largeTargets(r.Size, r.of(guard), r.of(descheduler))
		return []Verdict{targets[0].Verdict, targets[1].Verdict}
	}
	g.Expect(verdicts()).To(HaveEach(NotMeasured))

	r.Pods = largePods
	g.Expect(verdicts()).To(HaveEach(Missed))

	r.of(descheduler).PastStamp.P99, r.of(descheduler).PeakRSS.Listed = 2000, 600e6
	g.Expect(verdicts()).To(HaveEach(Met))
}

func TestAMistakeInTheStormFailsTheRun(t *testing.T) {
	r := atTheLimits()
	r.of(guard).Storm.Missed++

	NewWithT(t).Expect(r.Mistakes()).To(MatchError(ContainSubstring("missed 1")))
}
