// Package bench measures the reaper beside a floor, the descheduler and a model of Kyuubi's sweeper, on the same
// work and the same real API server. docs/reaper-benchmark.md gives the method.
package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/clusters/local"
	"github.com/sparkgap/sparkgap/internal/host/cleanup"
	"github.com/sparkgap/sparkgap/internal/host/proc"
)

type run struct {
	Options
	*world
	dir    string
	result *Result
	// running is the contenders that have been started and not yet stopped.
	running []*contender
}

// Run measures on a cluster that nothing else uses, and leaves it full of pods. After an error the result holds what
// was measured until then.
func Run(ctx context.Context, cluster *local.Cluster, options Options) (*Result, error) {
	r := &run{Options: options, result: newResult(options, cluster.Info().Version)}
	err := r.measure(ctx, cluster)
	return r.result, err
}

func (r *run) measure(ctx context.Context, cluster *local.Cluster) error {
	var undo cleanup.Stack
	defer undo.Close()

	dir, remove, err := proc.TempDir("sparkgap-bench-")
	if err != nil {
		return err
	}
	r.dir = dir
	undo.Push(remove)
	undo.Push(func() error { r.stopAll(); return nil })

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(cluster.Wait(ctx)) }()

	r.world, err = newWorld(ctx, cluster)
	if err != nil {
		return err
	}

	for _, step := range r.steps() {
		if err := r.take(ctx, step); err != nil {
			return err
		}
	}

	if err := r.countSurvivors(ctx, r.result); err != nil {
		return err
	}
	r.result.Complete = true
	return r.save()
}

type step struct {
	what string
	do   func(context.Context) error
}

func (r *run) steps() []step {
	fill := func(ctx context.Context) error { return r.fill(ctx, r.Pods) }

	return []step{
		{fmt.Sprintf("timing the guard among %d pods", r.fewPods()), r.amongFew},
		{fmt.Sprintf("filling the cluster to %d pods", r.Pods), fill},
		{"warming up for the timed rounds", r.timedRounds},
		{"restarting the API server", r.acrossRestart},
		{"counting requests", r.proxied(r.countRequests)},
		{"starting afresh without watch-list streaming", r.proxied(r.withoutStreaming)},
		{fmt.Sprintf("a storm of %d wedges", r.Storm), r.proxied(r.weatherStorm)},
		{"timing the sweeper's model", r.proxied(r.timeSweeper)},
	}
}

// take runs a step, and saves what has been measured even if it fails.
func (r *run) take(ctx context.Context, s step) error {
	r.Progress(s.what)

	stepErr := s.do(ctx)
	if stepErr != nil {
		stepErr = fmt.Errorf("%s: %w", s.what, causeOr(ctx, stepErr))
	}

	saveErr := r.save()
	return errors.Join(stepErr, saveErr)
}

// causeOr prefers the reason for which ctx ended, if it has, to an error that only follows from that.
func causeOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (r *run) save() error {
	r.result.Targets = judge(r.result)
	return r.Save(r.result)
}

// amongFew runs the descheduler too, so that the guard has the same neighbour as it has among many.
func (r *run) amongFew(ctx context.Context) error {
	defer r.stopAll()

	if err := r.fill(ctx, r.fewPods()); err != nil {
		return err
	}
	if err := r.startAll(ctx, setup{}, guard, descheduler); err != nil {
		return err
	}

	c := r.running[0]
	o, err := r.play(ctx, c, r.fewPodsSamples(), 0)
	if err != nil {
		return err
	}
	c.figures.AmongFew.add(o.pastGrace)

	return r.recordPeaks(func(m *Memory) *int64 { return &m.AmongFew })
}

// timedRounds rotates the order, and gives every contender the same arrivals in a round. It leaves them running.
func (r *run) timedRounds(ctx context.Context) error {
	if err := r.startAll(ctx, setup{}, guard, floor, descheduler); err != nil {
		return err
	}
	if err := r.playAll(ctx, r.shortRound()); err != nil {
		return err
	}

	for round := range r.Rounds {
		for i := range r.running {
			c := r.running[(round+i)%len(r.running)]
			if err := r.timed(ctx, c, r.inRound(round), round); err != nil {
				return err
			}
		}
	}

	if err := r.recordPeaks(func(m *Memory) *int64 { return &m.Streamed }); err != nil {
		return err
	}
	return r.countSurvivors(ctx, r.result)
}

func (r *run) timed(ctx context.Context, c *contender, wedges, round int) error {
	before, err := c.cpu()
	if err != nil {
		return err
	}

	o, err := r.play(ctx, c, wedges, round)
	if err != nil {
		return err
	}

	after, err := c.cpu()
	if err != nil {
		return err
	}

	latency := c.figures.addRound(o, after-before)
	r.Progress(fmt.Sprintf("round %d, %s: %d samples, p50 %.1f ms, p99 %.1f ms",
		round+1, c.name, latency.N, latency.P50, latency.P99))
	return r.save()
}

func (r *run) acrossRestart(ctx context.Context) error {
	defer r.stopAll()

	if err := r.cluster.RestartAPIServer(ctx); err != nil {
		return err
	}
	if err := r.awaitAll(ctx); err != nil {
		return err
	}

	return r.recordPeaks(func(m *Memory) *int64 { return &m.Restarted })
}

// proxied gives a step a proxy of its own, and stops the step's contenders afterwards.
func (r *run) proxied(step func(context.Context, *apiproxy.Proxy) error) func(context.Context) error {
	return func(ctx context.Context) error {
		proxy, err := apiproxy.Start(r.cluster.Config(), apiproxy.Options{})
		if err != nil {
			return err
		}
		defer proxy.Close()
		defer r.stopAll()

		return step(ctx, proxy)
	}
}

// countRequests puts fresh contenders behind the proxy. Nothing is timed there.
func (r *run) countRequests(ctx context.Context, proxy *apiproxy.Proxy) error {
	if err := r.startAll(ctx, setup{proxy: proxy}, guard, floor, descheduler, sweeper); err != nil {
		return err
	}

	// A contender may follow an action with an Event, so each window opens or closes a pass after the last action.
	markAfter := func(d time.Duration) (int, error) {
		err := pause(ctx, d)
		return len(proxy.History().Entries), err
	}

	idleStart, err := markAfter(interval)
	if err != nil {
		return err
	}
	idleEnd, err := markAfter(r.idle())
	if err != nil {
		return err
	}

	if err := r.playAll(ctx, r.shortRound()); err != nil {
		return err
	}
	busyEnd, err := markAfter(interval)
	if err != nil {
		return err
	}

	entries := proxy.History().Entries
	for _, c := range r.running {
		c.figures.PodLists.Streamed = tally(entries[:idleStart], c.name)[listPods]
		c.figures.Requests = &Requests{
			Idle:        tally(entries[idleStart:idleEnd], c.name),
			IdleSeconds: r.idle().Seconds(),
			Busy:        tally(entries[idleEnd:busyEnd], c.name),
			Wedges:      r.shortRound(),
		}
	}
	return nil
}

// withoutStreaming goes through the proxy to see that the contenders do list.
func (r *run) withoutStreaming(ctx context.Context, proxy *apiproxy.Proxy) error {
	if err := r.startAll(ctx, setup{proxy: proxy, noStreaming: true}, guard, descheduler); err != nil {
		return err
	}

	for _, c := range r.running {
		c.figures.PodLists.Listed = tally(proxy.History().Entries, c.name)[listPods]
	}
	if err := r.playAll(ctx, r.shortRound()); err != nil {
		return err
	}

	return r.recordPeaks(func(m *Memory) *int64 { return &m.Listed })
}

// timeSweeper comes last, since the kubelet goes on retrying the mounts of deleted pods. The model runs only
// behind the proxy, to which it publishes its batch.
func (r *run) timeSweeper(ctx context.Context, proxy *apiproxy.Proxy) error {
	if err := r.startAll(ctx, setup{proxy: proxy}, sweeper); err != nil {
		return err
	}
	if err := r.timed(ctx, r.running[0], r.shortRound(), 0); err != nil {
		return err
	}

	return r.recordPeaks(func(m *Memory) *int64 { return &m.Streamed })
}

// startAll passes over a descheduler that was not given, and returns once each of the others has cleared a wedge.
func (r *run) startAll(ctx context.Context, how setup, names ...name) error {
	for _, n := range names {
		if r.result.of(n).Command == "" {
			continue
		}

		c, err := r.start(n, how)
		if err != nil {
			return fmt.Errorf("starting the %s: %w", n, err)
		}
		r.running = append(r.running, c)
	}

	return r.awaitAll(ctx)
}

func (r *run) stopAll() {
	for _, c := range r.running {
		c.stop()
	}
	r.running = nil
}

func (r *run) awaitAll(ctx context.Context) error {
	return r.together(ctx, r.canary)
}

// playAll is a round that is not timed, so the contenders may overlap. Its mistakes count.
func (r *run) playAll(ctx context.Context, wedges int) error {
	return r.together(ctx, func(ctx context.Context, c *contender) error {
		_, err := r.play(ctx, c, wedges, 0)
		return err
	})
}

func (r *run) together(ctx context.Context, do func(context.Context, *contender) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, c := range r.running {
		group.Go(func() error { return do(ctx, c) })
	}
	return group.Wait()
}

// recordPeaks stores each running contender's peak RSS in the chosen field of its figures.
func (r *run) recordPeaks(field func(*Memory) *int64) error {
	for _, c := range r.running {
		peak, err := c.peakRSS()
		if err != nil {
			return err
		}
		*field(&c.figures.PeakRSS) = peak
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
