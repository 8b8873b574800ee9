package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/sparkgap/sparkgap/internal/kube"
)

// sample is the life of one wedge, on the benchmark's clock.
type sample struct {
	// sent is just before the pod's create request, and so before any contender can know of it. The grace starts here.
	sent time.Time
	// seen and acted are when the benchmark's watch showed the pod, and its deletion. acted is zero for a missed wedge.
	seen, acted time.Time
	// stamp is the pod's creationTimestamp.
	stamp time.Time
}

// outcome is what came of a round. Times are in milliseconds.
type outcome struct {
	pastGrace, pastStamp, visible []float64
	early, missed                 int
}

func score(samples map[string]*sample) outcome {
	var o outcome
	ms := func(from, to time.Time) float64 { return float64(to.Sub(from).Microseconds()) / 1000 }

	for _, s := range samples {
		switch due := s.sent.Add(grace); {
		case s.acted.IsZero():
			o.missed++
		case s.acted.Before(due):
			o.early++
		default:
			o.pastGrace = append(o.pastGrace, ms(due, s.acted))
			o.pastStamp = append(o.pastStamp, ms(s.stamp.Add(time.Second+grace), s.acted))
			o.visible = append(o.visible, ms(s.sent, s.seen))
		}
	}
	return o
}

// arrivals puts each wedge at a seeded random place in its slot. On a fixed beat, every deadline would coincide with a
// later create.
func arrivals(size Size, wedges, seed int) []time.Duration {
	random := rand.New(rand.NewPCG(uint64(seed), 0))

	offsets := make([]time.Duration, wedges)
	for i := range offsets {
		offsets[i] = size.pace(i) + time.Duration(random.Int64N(int64(size.pace(1))))
	}
	return offsets
}

// play creates wedges on a schedule that does not wait for the server or the contender, with slow drivers among them,
// and returns when all the wedges are gone or missed. It adds any mistakes to the contender's figures.
func (r *run) play(ctx context.Context, c *contender, wedges, seed int) (outcome, error) {
	ctx, release := c.whileAlive(ctx)
	defer release()

	watcher, err := r.client.CoreV1().Pods(string(c.name)).Watch(ctx, metav1.ListOptions{})
	if err != nil {
		return outcome{}, err
	}
	defer watcher.Stop()

	drivers, samples := make([]driver, wedges), map[string]*sample{}
	for i := range drivers {
		drivers[i] = r.driver(string(c.name), wedged)
		samples[drivers[i].pod.Name] = &sample{}
	}

	group, playing := errgroup.WithContext(ctx)
	group.Go(func() error { return observe(playing, watcher, samples, r.pace(wedges)+grace+missedAfter) })

	start := time.Now()
	for i, offset := range arrivals(r.Size, wedges, seed) {
		if pause(playing, time.Until(start.Add(offset))) != nil {
			break
		}

		group.Go(func() error { return r.wedge(playing, c, drivers[i], samples[drivers[i].pod.Name]) })
		if i%slowEvery == 0 {
			group.Go(func() error { return r.submitSlowly(playing, r.driver(string(c.name), slow), r.protect) })
		}
	}

	if err := group.Wait(); err != nil {
		return outcome{}, causeOr(ctx, err)
	}

	o := score(samples)
	c.figures.Wedges += wedges
	c.figures.Missed += o.missed
	c.figures.Wrong.Early += o.early
	return o, nil
}

func (w *world) wedge(ctx context.Context, c *contender, d driver, s *sample) error {
	s.sent = time.Now()
	if err := w.createPod(ctx, d); err != nil {
		return err
	}
	return c.tell(ctx, d.pod.Name, s.sent.Add(grace))
}

// submitSlowly does not protect a driver whose ConfigMap an overloaded machine delayed past the grace: reaping that one
// is right.
func (w *world) submitSlowly(ctx context.Context, d driver, protect func(driver)) error {
	sent := time.Now()
	if err := w.createPod(ctx, d); err != nil {
		return err
	}

	if err := pause(ctx, time.Until(sent.Add(grace/2))); err != nil {
		return err
	}
	if err := w.createConfigMap(ctx, d); err != nil {
		return err
	}

	if time.Since(sent) < grace {
		protect(d)
	}
	return nil
}

// observe takes the first sign of a pod's deletion as the moment that the action was accepted, whoever sent it and how.
func observe(ctx context.Context, watcher watch.Interface, samples map[string]*sample, limit time.Duration) error {
	expired := time.After(limit)

	for open := len(samples); open > 0; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-expired:
			return nil
		case event := <-watcher.ResultChan():
			now := time.Now()
			pod, ok := event.Object.(*corev1.Pod)
			if !ok {
				return errors.New("the benchmark's watch ended in the middle of a round: run it on a quieter machine")
			}

			s := samples[pod.Name]
			if s == nil || !s.acted.IsZero() {
				continue
			}

			if s.seen.IsZero() {
				s.seen, s.stamp = now, pod.CreationTimestamp.Time
			}
			if event.Type == watch.Deleted || pod.DeletionTimestamp != nil {
				s.acted = now
				open--
			}
		}
	}
	return nil
}

// canary waits until a contender clears one wedge, which shows that its cache of pods is up to date.
func (w *world) canary(ctx context.Context, c *contender) error {
	ctx, release := c.whileAlive(ctx)
	defer release()
	ctx, cancel := context.WithTimeout(ctx, 2*missedAfter)
	defer cancel()

	d := w.driver(string(c.name), wedged)
	if err := w.wedge(ctx, c, d, &sample{}); err != nil {
		return causeOr(ctx, err)
	}

	return kube.Until(ctx, func(ctx context.Context) error {
		_, err := w.client.CoreV1().Pods(d.pod.Namespace).Get(ctx, d.pod.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			return nil
		case err == nil:
			return fmt.Errorf("the %s has not cleared its first wedge", c.name)
		}
		return err
	})
}
