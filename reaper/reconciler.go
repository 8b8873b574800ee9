package reaper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/remedy/control"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
)

// Options configures a Reconciler.
type Options struct {
	// Rules must have a positive Grace.
	Rules Rules
	// Namespace is the one to watch. Empty means all.
	Namespace string
	// Apply permits writes. Without it the reaper only reports to the audit.
	Apply bool
	// Action applies to every pod. Empty means Fail for pods with Kyuubi's tag and Delete for the others.
	Action Action
	// Audit receives one JSON line for each step. If it has a Sync method, that is called before each write to a pod.
	Audit io.Writer
	// Limiter paces actions. Nil means five a second after a burst of twenty.
	Limiter *rate.Limiter
}

// Reconciler reaps the pods that Decide condemns. Watches find the candidates; live reads decide; each write is
// conditional on the UID and resource version that were read.
type Reconciler struct {
	options Options
	client  *control.Client
	journal *journal.Journal
	loop    *control.Loop

	pods       *control.Mirror[*corev1.Pod, cachedPod]
	configMaps *control.Names
	// singlePass is set by Once, which cannot wait to see whether a state lasts.
	singlePass bool

	mu       sync.Mutex
	notes    map[control.Key]*note
	optedOut map[string]time.Time // namespaces, and until when to believe it
}

// New makes no request. Call either SetupWithManager or Once on the result.
func New(config *rest.Config, options Options) (*Reconciler, error) {
	if options.Rules.Grace <= 0 {
		return nil, errors.New("the grace must be positive: every healthy driver lacks its ConfigMap for a moment")
	}
	if options.Action != "" {
		if err := suggest.Check("action", options.Action, []Action{Delete, Annotate, Fail}); err != nil {
			return nil, err
		}
	}
	client, err := control.Connect(config)
	if err != nil {
		return nil, err
	}
	r := &Reconciler{options: options, client: client, notes: map[control.Key]*note{}, optedOut: map[string]time.Time{}}
	r.journal, err = journal.New("reaper", client, journal.Options{Apply: options.Apply, Audit: options.Audit, Limiter: options.Limiter},
		string(MissingConfigMap), string(MissingSecret), string(OrphanedExecutor))
	if err != nil {
		return nil, err
	}
	r.watch()
	return r, nil
}

// SetupWithManager checks that pods and ConfigMaps can be listed, and adds the reaper to mgr. The reaper keeps a small
// cache of its own and does not use the manager's.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr manager.Manager) error {
	return errors.Join(r.loop.Setup(ctx, mgr), r.journal.Publish(mgr))
}

// Once makes a single pass over all pods or, given a name, over that pod. It does not wait for a grace to end or for an
// action to take effect.
func (r *Reconciler) Once(ctx context.Context, pod string) error {
	r.singlePass = true
	if err := r.loop.Load(ctx); err != nil {
		return err
	}
	keys := slices.DeleteFunc(r.pods.Keys(), func(key control.Key) bool { return pod != "" && key.Name != pod })
	err := r.loop.Each(ctx, keys, r.journal.Throttled)
	logger, wedged := log.FromContext(ctx), 0
	for _, key := range keys {
		if c := r.journal.Find(key); c != nil {
			wedged++
			if c.Pending() == string(Fail) {
				logger.Info("Pending: its kubelet fails it within about two minutes, once it has a live one", "object", key.String())
			}
		} else if pod != "" && err == nil {
			logger.Info("Left alone", "object", key.String(), "reason", r.whyLeft(ctx, key))
		}
	}
	if pod != "" && len(keys) == 0 {
		logger.Info("Left alone", "object", pod, "reason", string(notCovered))
	}
	logger.Info("Finished one pass", "pods", len(keys), "wedged", wedged)
	return err
}

func (r *Reconciler) whyLeft(ctx context.Context, key control.Key) string {
	if r.namespaceOptedOut(key.Namespace) {
		return string(namespaceOptedOut)
	}
	d, err := r.suspect(ctx, r.pods.Get(key))
	switch {
	case err != nil:
		return err.Error()
	case d.Verdict == Wait:
		return fmt.Sprintf("its grace ends in %s", time.Until(d.Due).Round(time.Second))
	case d.Verdict == Reap:
		return "live reads show that it has changed, or that its volumes are mounted"
	}
	return d.Reason
}

// Reconcile implements reconcile.Reconciler. It makes no request for a pod that the cache shows to be in order.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	return control.Reconcile(ctx, request.NamespacedName, r.step)
}

// step returns when to look at the pod again even if nothing changes. Zero means never.
func (r *Reconciler) step(ctx context.Context, key control.Key) (time.Duration, error) {
	pod := r.pods.Get(key)
	if c := r.journal.Find(key); c != nil {
		if pod == nil || pod.UID != c.UID {
			if err := r.closeGone(key, c); err != nil {
				return 0, err
			}
		} else if c.Pending() != "" && pod.Value.protected != finished {
			return 0, nil
		}
	}
	if pod == nil {
		r.forget(key)
		return 0, nil
	}
	d, err := r.suspect(ctx, pod)
	switch {
	case err != nil:
		return 0, err
	case d.Verdict == Leave:
		r.forget(key)
		return 0, r.closeLeft(key, pod.Value, d)
	case d.Verdict == Wait:
		return r.prepare(ctx, pod, d), nil
	case r.namespaceOptedOut(key.Namespace):
		return r.recheck(), r.journal.Close(key, journal.Closed, string(namespaceOptedOut))
	}
	if d.Cause == OrphanedExecutor && !r.singlePass {
		// Executors take a moment to follow their driver, and nothing records when a deleted driver went.
		if d.Due = r.noteOn(pod).orphaned(r.options.Rules.Grace); time.Now().Before(d.Due) {
			return until(d.Due), nil
		}
	}
	subject := journal.Subject{APIVersion: "v1", Kind: "Pod", Namespace: key.Namespace, Name: key.Name, UID: pod.UID}
	c := r.journal.Open(subject, string(d.Cause), d.Due)
	if r.resumed(c, pod.Value) || c.Done() {
		return 0, nil
	}
	if wait := r.journal.Admit(c); wait > 0 {
		return wait, nil
	}
	return r.confirmAndAct(ctx, pod, c)
}

// resumed reports whether the pod itself shows that its action has been taken.
func (r *Reconciler) resumed(c *journal.Case, pod cachedPod) bool {
	action := r.actionFor(pod)
	if pod.marked == action {
		r.journal.Resume(c, string(action), action == Fail)
	}
	return pod.marked == action
}

func (r *Reconciler) closeGone(key control.Key, c *journal.Case) error {
	if c.Pending() == string(Delete) {
		return r.journal.Close(key, journal.Cleared, "it is gone")
	}
	return r.journal.Close(key, journal.Closed, "something else removed it")
}

func (r *Reconciler) closeLeft(key control.Key, pod cachedPod, d Decision) error {
	c := r.journal.Find(key)
	if c == nil {
		return nil
	}
	step := journal.Closed
	switch protection(d.Reason) {
	case finished:
		if pod.succeeded {
			step = journal.Recovered
		} else if c.Pending() != "" {
			step = journal.Cleared
		}
	case started, mounted, complete:
		step = journal.Recovered
	}
	return r.journal.Close(key, step, d.Reason)
}

// recheck is how often to look again at a wedged pod when what holds the reaper back is not watched.
func (r *Reconciler) recheck() time.Duration {
	return min(max(r.options.Rules.Grace, time.Second), time.Minute)
}

// until is never zero, which would mean "never".
func until(t time.Time) time.Duration { return max(time.Until(t), time.Nanosecond) }
