package reaper

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// cachedPod is all that is kept of a pod.
type cachedPod struct {
	summary
	// drives is the application of an unfinished driver. It is kept only for the rule on orphaned executors.
	drives    string
	marked    Action
	kyuubi    bool
	succeeded bool
}

type podEntry = control.Entry[cachedPod]

func (r *Reconciler) shrink(pod *corev1.Pod) cachedPod {
	_, kyuubi := pod.Labels[spark.LabelKyuubiTag]
	c := cachedPod{
		summary: summarize(pod, r.options.Rules), marked: markOf(pod),
		kyuubi: kyuubi, succeeded: pod.Status.Phase == corev1.PodSucceeded,
	}
	if r.options.Rules.OrphanedExecutors && !c.executor && !hasFinished(pod) {
		c.drives = pod.Labels[spark.LabelAppSelector]
	}
	return c
}

// recall keeps what an earlier version of the same executor showed of its driver. The garbage collector removes the
// reference to a deleted driver from a pod that has a second owner, and that may have been the only sign.
func recall(before, now cachedPod) cachedPod {
	if now.protected == clientMode && before.executor && before.protected == "" {
		now.protected, now.needs = "", before.needs
	}
	return now
}

// driverOf is the link to an application's drivers. No name or label value has a slash, so it collides with none.
func driverOf(app string) string { return "driver/" + app }

func (c cachedPod) links() []string {
	var names []string
	for _, ref := range c.needs {
		names = append(names, ref.Name)
	}
	if c.drives != "" {
		names = append(names, driverOf(c.drives))
	}
	return names
}

func (r *Reconciler) watch() {
	selector := spark.LabelRole + "=" + spark.RoleDriver
	if r.options.Rules.OrphanedExecutors {
		selector = spark.LabelRole + " in (" + spark.RoleDriver + "," + spark.RoleExecutor + ")"
	}
	r.pods = &control.Mirror[*corev1.Pod, cachedPod]{
		Source: r.client.Pods(r.options.Namespace, selector),
		Shrink: func(pod *corev1.Pod) (cachedPod, bool) { return r.shrink(pod), true },
		Carry:  recall,
		Links:  cachedPod.links,
		Changed: func(pod *podEntry) {
			r.loop.Enqueue(pod.Key)
			if pod.Value.drives != "" {
				r.enqueueDependants(pod.Key)
				r.enqueueDependants(control.Key{Namespace: pod.Key.Namespace, Name: pod.Value.drives})
			}
		},
	}
	r.configMaps = r.client.SubmittedConfigMaps(r.options.Namespace, r.enqueueDependants)
	r.loop = &control.Loop{
		Name: "reaper", Reconciler: r, Mirrors: []control.Filler{r.pods, r.configMaps},
		Keys: r.pods.Keys, WatchFailed: r.journal.WatchFailed,
	}
}

func (r *Reconciler) enqueueDependants(on control.Key) {
	for _, pod := range r.pods.Linked(on) {
		r.loop.Enqueue(pod.Key)
	}
}

// cached answers from the mirrors. Secrets are not watched, and neither is an owner that is not labelled as a driver.
func (r *Reconciler) cached(namespace string, ref Ref) Presence {
	key := control.Key{Namespace: namespace, Name: ref.Name}
	switch ref.Kind {
	case ConfigMap:
		return presence(r.configMaps.Get(key) != nil)
	case Driver:
		return presence(len(r.pods.Linked(control.Key{Namespace: namespace, Name: driverOf(ref.Name)})) > 0)
	case Owner:
		if owner := r.pods.Get(key); owner != nil {
			return presence(owner.UID == ref.UID && owner.Value.protected != finished)
		}
	}
	return Unread
}

func presence(exists bool) Presence {
	if exists {
		return Present
	}
	return Absent
}

// suspect decides from the cache. Only for a pod that is past its grace does it read what the cache cannot know.
func (r *Reconciler) suspect(ctx context.Context, pod *podEntry) (Decision, error) {
	s := pod.Value.summary
	s.since = pod.Born
	facts := Facts{Now: time.Now(), Lookup: func(ref Ref) Presence { return r.cached(pod.Key.Namespace, ref) }}
	if d := s.decide(facts, r.options.Rules); d.Verdict != Unknown {
		return d, nil
	}
	return r.decideLive(ctx, pod.Key.Namespace, s, facts)
}
