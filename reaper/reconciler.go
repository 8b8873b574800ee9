package reaper

import (
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	"k8s.io/utils/keymutex"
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
	// Namespace is the one to watch, or several with commas between. Empty means all.
	Namespace string
	// Apply permits writes. Without it the reaper only reports to the audit.
	Apply bool
	// Action applies to every pod. Empty means Fail for pods with Kyuubi's tag and Delete for the others. Auto is safer.
	Action Action
	// Audit receives one JSON line for each step. If it has a Sync method, that is called before each write to a pod.
	Audit io.Writer
	// Limiter paces actions. Nil means five a second after a burst of twenty.
	Limiter *rate.Limiter
	// MaxActionsPerHour stops the writes for as long as this process has made so many in the last hour. Zero means no
	// ceiling.
	MaxActionsPerHour int
}

func (o Options) journal() journal.Options {
	return journal.Options{Apply: o.Apply, Audit: o.Audit, Limiter: o.Limiter, MaxActionsPerHour: o.MaxActionsPerHour}
}

func (o Options) scope() control.Scope { return control.ScopeOf(o.Namespace) }

// Reconciler reaps the pods that Decide condemns. Watches find the candidates; live reads decide; each write is
// conditional on the UID and resource version that were read.
type Reconciler struct {
	options Options
	client  *control.Client
	journal *journal.Journal
	loop    *control.Loop
	// singlePass is set by Once, which cannot wait to see whether a state lasts.
	singlePass bool

	pods       *control.Mirror[*corev1.Pod, cachedPod]
	configMaps *control.Names
	events     *eventReader
	orphans    orphans
	// optedOut has the namespaces that were lately found to have opted out, which spares their other pods the live
	// reads. Namespaces are not watched, since a Role cannot grant that.
	optedOut *cache.Expiring
}

// New makes no request. Call either SetupWithManager or Once on the result.
func New(config *rest.Config, options Options) (*Reconciler, error) {
	if err := options.check(); err != nil {
		return nil, err
	}

	client, err := control.Connect(config)
	if err != nil {
		return nil, err
	}

	client.IgnoreSpellsBelow(shortestSpell(options.Rules.Grace))

	cases, err := journal.New("reaper", client.Core, options.journal(),
		string(MissingConfigMap), string(MissingSecret), string(OrphanedExecutor), string(WedgedExecutor))
	if err != nil {
		return nil, err
	}

	r := &Reconciler{options: options, client: client, journal: cases, optedOut: cache.NewExpiring()}
	r.pods = r.mirrorPods()
	r.configMaps = client.SubmittedConfigMaps(options.scope(), r.enqueueDependants)

	r.events = &eventReader{
		client:    client.Core,
		ownSource: cases.Component(),
		suspects:  r.suspectsIn,
		// However short the grace, a pod is not judged by a list from the first half of it.
		maxAge:  min(time.Second, options.Rules.Grace/2),
		listing: keymutex.NewHashed(namespaceLocks),
		fetched: cache.NewExpiring(),
	}
	r.loop = &control.Loop{
		Name:        "reaper",
		Mirrors:     []control.Filler{r.pods, r.configMaps},
		Keys:        r.pods.Keys,
		Step:        r.step,
		WatchFailed: cases.WatchFailed,
	}
	return r, nil
}

func (o Options) check() error {
	if o.Rules.Grace <= 0 {
		return errors.New("the grace must be positive: every healthy driver lacks its ConfigMap for a moment")
	}

	if o.Action == "" {
		return nil
	}
	return suggest.Check("action", o.Action, []Action{Delete, Annotate, Fail, Auto})
}

// SetupWithManager checks that pods and ConfigMaps can be listed, and adds the reaper to mgr. The reaper keeps a small
// cache of its own and does not use the manager's.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr manager.Manager) error {
	if err := r.loop.Setup(ctx, mgr); err != nil {
		return err
	}
	return r.journal.Publish(mgr)
}

// Reconcile implements reconcile.Reconciler. It makes no request for a pod that the cache shows to be in order.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	return r.loop.Reconcile(ctx, request)
}

// step returns when to look at the pod again even if nothing changes. Zero means never.
func (r *Reconciler) step(ctx context.Context, key control.Key) (time.Duration, error) {
	pod := r.pods.Get(key)

	if c := r.journal.Find(key); c != nil {
		gone := pod == nil || pod.UID != c.UID
		if gone {
			if err := r.closeGone(key, c); err != nil {
				return 0, err
			}
		} else if c.Pending() != "" && pod.Value.protection != finished {
			return 0, nil
		}
	}

	if pod == nil {
		r.orphans.forget(key)
		return 0, nil
	}

	d, err := r.suspect(ctx, pod)
	if err != nil {
		return 0, err
	}

	switch d.Verdict {
	case Leave:
		r.orphans.resetGrace(key)
		return 0, r.closeLeft(key, pod.Value, d)
	case Wait:
		return r.keepWatch(ctx, pod, d.Due), nil
	default:
		return r.pursue(ctx, pod, d)
	}
}

// pursue takes a pod that the cache condemns past the opt-out, any further grace, the ceiling and the rate limit.
func (r *Reconciler) pursue(ctx context.Context, pod *podEntry, d decision) (time.Duration, error) {
	key := pod.Key
	if _, optedOut := r.optedOut.Get(key.Namespace); optedOut {
		return r.recheck(), r.journal.Close(key, journal.Closed, string(namespaceOptedOut))
	}

	// Executors take a moment to follow their driver, so their grace starts when they lose it.
	due := d.Due
	if d.Cause == OrphanedExecutor && !r.singlePass {
		due = r.orphans.since(pod).Add(r.options.Rules.Grace)
		if time.Now().Before(due) {
			return r.keepWatch(ctx, pod, due), nil
		}
	}

	subject := journal.Subject{APIVersion: "v1", Kind: "Pod", Namespace: key.Namespace, Name: key.Name, UID: pod.UID}
	c := r.journal.Open(subject, string(d.Cause), due)
	if r.resumeIfMarked(c, pod.Value) || c.Done() {
		return 0, nil
	}

	if wait := r.freshGrace(ctx, pod); wait > 0 {
		return wait, nil
	}
	if wait := r.journal.AtCeiling(ctx, c); wait > 0 {
		return wait, nil
	}
	if wait := r.journal.Admit(c); wait > 0 {
		return wait, nil
	}
	return r.confirmAndAct(ctx, pod, c)
}

// resumeIfMarked reports whether the pod itself shows that its action has been taken, and if so tells the journal.
func (r *Reconciler) resumeIfMarked(c *journal.Case, pod cachedPod) bool {
	action := r.actionFor(pod)
	if pod.marked != action {
		return false
	}

	r.journal.Resume(c, string(action), action == Fail)
	return true
}

// closeGone ends the case of a pod that no longer exists.
func (r *Reconciler) closeGone(key control.Key, c *journal.Case) error {
	if Action(c.Pending()) == Delete {
		return r.journal.Close(key, journal.Cleared, "it is gone")
	}
	return r.journal.Close(key, journal.Closed, "something else removed it")
}

// closeLeft ends the case of a pod that is no longer to be reaped, if it has one.
func (r *Reconciler) closeLeft(key control.Key, pod cachedPod, d decision) error {
	c := r.journal.Find(key)
	if c == nil {
		return nil
	}

	step := journal.Closed
	switch d.protection {
	case started, mounted, complete:
		step = journal.Recovered
	case finished:
		if pod.succeeded {
			step = journal.Recovered
		} else if c.Pending() != "" {
			step = journal.Cleared
		}
	}

	return r.journal.Close(key, step, d.Reason)
}

func (r *Reconciler) recheck() time.Duration { return control.Recheck(r.options.Rules.Grace) }

// until is never zero, which would mean "never".
func until(t time.Time) time.Duration { return max(time.Until(t), time.Nanosecond) }
