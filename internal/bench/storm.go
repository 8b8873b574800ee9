package bench

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
)

const (
	// storm is the namespace of the storm's drivers.
	storm name = "storm"
	// stall is how long the API server answers nothing. It is several graces, and less than a leader may go without
	// renewing its Lease.
	stall = 4 * time.Second
	// stormCreates is the number of pods that are created at a time.
	stormCreates = 16
)

// Storm is what came of many wedges at once, while the leader was killed and the API server stalled.
type Storm struct {
	Wedges int `json:"wedges"`
	Missed int `json:"missed"`
	// Slow counts the drivers whose ConfigMap came in time: within the grace, or within a grace of the stall's end.
	Slow  int   `json:"slow"`
	Wrong Wrong `json:"wrong"`
	// Seconds is how long the storm took, with the wait for the Lease and the stall.
	Seconds float64 `json:"seconds"`
}

// stormRun is a storm that is under way.
type stormRun struct {
	*run
	proxy   *apiproxy.Proxy
	wedges  []driver
	samples map[string]*sample

	mu sync.Mutex
	// inTime has the slow drivers that must be left alone.
	inTime []string
}

// weatherStorm runs two replicas of the guard. The leader is killed in the first half of the wedges, and its successor
// meets the stall in the second.
func (r *run) weatherStorm(ctx context.Context, proxy *apiproxy.Proxy) error {
	if _, _, err := r.cluster.Namespace(ctx, string(storm)); err != nil {
		return err
	}

	s := &stormRun{run: r, proxy: proxy, samples: map[string]*sample{}}
	for range r.Storm {
		d := r.driver(string(storm), wedged)
		s.wedges = append(s.wedges, d)
		s.samples[d.pod.Name] = &sample{}
	}

	leader, err := s.startReplica("leader")
	if err != nil {
		return err
	}
	if err := r.canary(ctx, leader); err != nil {
		return err
	}

	standby, err := s.startReplica("standby")
	if err != nil {
		return err
	}
	ctx, release := standby.whileAlive(ctx)
	defer release()

	start := time.Now()
	if err := s.play(ctx, leader, standby); err != nil {
		return causeOr(ctx, err)
	}
	took := time.Since(start)

	// Once the guard has cleared a wedge that is younger than every slow driver, it has had its chance at them.
	if err := r.canary(ctx, standby); err != nil {
		return err
	}
	return s.record(ctx, took)
}

func (s *stormRun) startReplica(actor string) (*contender, error) {
	c := &contender{name: guard}
	config := s.proxy.Add(apiproxy.Actor{Name: actor, Signal: func(apiproxy.Signal) { c.stop() }})

	argv := append(s.argv(guard), "--leader-elect", "--lease-namespace="+string(storm))
	if err := s.launch(c, config, argv, setup{}); err != nil {
		return nil, fmt.Errorf("starting the %s: %w", actor, err)
	}

	s.running = append(s.running, c)
	return c, nil
}

// play returns when all the wedges are gone or missed.
func (s *stormRun) play(ctx context.Context, leader, standby *contender) error {
	watcher, err := s.client.CoreV1().Pods(string(storm)).Watch(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	defer watcher.Stop()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return observe(ctx, watcher, s.samples, s.pace(len(s.wedges))+3*missedAfter) })
	group.Go(func() error {
		half := (len(s.wedges) + 1) / 2
		if err := s.killLeaderAmong(ctx, leader, s.wedges[:half]); err != nil {
			return err
		}
		if err := s.canary(ctx, standby); err != nil {
			return err
		}
		return s.stallAfter(ctx, s.wedges[half:])
	})
	return group.Wait()
}

// killLeaderAmong kills the leader half way through these wedges, between a deletion and its reply.
func (s *stormRun) killLeaderAmong(ctx context.Context, leader *contender, wedges []driver) error {
	_, err := s.proxy.Inject(apiproxy.Fault{
		Name:    "kill",
		Request: apiproxy.Match{Actor: "leader", Verb: "delete", Resource: "pods"},
		Nth:     (len(wedges) + 1) / 2,
		Do:      apiproxy.KillAfter,
	})
	if err != nil {
		return err
	}
	if err := s.createAll(ctx, wedges); err != nil {
		return err
	}

	select {
	case <-leader.process.Done():
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(missedAfter):
		return errors.New("the leader did not come to the deletion at which it was to be killed")
	}
}

// createAll creates wedges as fast as it can, with slow drivers among them.
func (s *stormRun) createAll(ctx context.Context, wedges []driver) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(stormCreates)

	for i, d := range wedges {
		group.Go(func() error {
			s.samples[d.pod.Name].sent = time.Now()
			return s.createPod(ctx, d)
		})
		if i%slowEvery == 0 {
			group.Go(func() error { return s.submitSlowly(ctx, s.driver(string(storm), slow), s.spare) })
		}
	}
	return group.Wait()
}

// stallAfter creates wedges, and then holds all the guard's requests and watches. The stall catches some submitters
// between their pod and its ConfigMap, which comes half a grace after the stall has ended.
func (s *stormRun) stallAfter(ctx context.Context, wedges []driver) error {
	if err := s.createAll(ctx, wedges); err != nil {
		return err
	}

	sent := time.Now()
	caught := make([]driver, stormCreates)
	for i := range caught {
		caught[i] = s.driver(string(storm), slow)
	}
	if err := each(ctx, caught, s.createPod); err != nil {
		return err
	}

	began, ended, err := s.stall(ctx)
	if err != nil {
		return err
	}

	if err := pause(ctx, grace/2); err != nil {
		return err
	}
	if err := each(ctx, caught, s.createConfigMap); err != nil {
		return err
	}

	// On an overloaded machine they may have used up a grace, and reaping them is then right.
	if began.Sub(sent) < grace && time.Since(ended) < grace {
		for _, d := range caught {
			s.spare(d)
		}
	}
	return nil
}

// stall returns a time at which the stall had begun, and one at which it had not yet ended.
func (s *stormRun) stall(ctx context.Context) (began, ended time.Time, err error) {
	for _, fault := range []apiproxy.Fault{
		{Name: "hold", Request: apiproxy.Match{Actor: "standby"}, Sticky: true, Do: apiproxy.Hold},
		{Name: "freeze", Request: apiproxy.Match{Actor: "standby", Verb: "watch"}, Sticky: true, Do: apiproxy.FreezeWatch},
	} {
		injection, err := s.proxy.Inject(fault)
		if err != nil {
			return began, ended, err
		}
		defer injection.Release()
	}

	began = time.Now()
	err = pause(ctx, stall)
	return began, time.Now(), err
}

func each(ctx context.Context, drivers []driver, do func(context.Context, driver) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, d := range drivers {
		group.Go(func() error { return do(ctx, d) })
	}
	return group.Wait()
}

func (s *stormRun) spare(d driver) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.inTime = append(s.inTime, d.pod.Name)
}

func (s *stormRun) record(ctx context.Context, took time.Duration) error {
	o := score(s.samples)
	figures := &Storm{
		Wedges: len(s.wedges), Missed: o.missed, Slow: len(s.inTime), Wrong: Wrong{Early: o.early}, Seconds: took.Seconds(),
	}

	for _, name := range s.inTime {
		pod, err := s.client.CoreV1().Pods(string(storm)).Get(ctx, name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if err != nil || pod.DeletionTimestamp != nil {
			figures.Wrong.Slow++
		}
	}

	s.result.of(guard).Storm = figures
	return nil
}
