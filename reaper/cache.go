package reaper

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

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
		summary:   summarize(pod, r.options.Rules),
		marked:    markOf(pod),
		kyuubi:    kyuubi,
		succeeded: pod.Status.Phase == corev1.PodSucceeded,
	}
	if r.options.Rules.OrphanedExecutors && !c.executor && !hasFinished(pod) {
		c.drives = pod.Labels[spark.LabelAppSelector]
	}
	return c
}

// keepDriverSign keeps what an earlier version of the same executor showed of its driver. The garbage collector removes
// the reference to a deleted driver from a pod that has a second owner, and that may have been the only sign.
func keepDriverSign(before, now cachedPod) cachedPod {
	lostSigns := len(before.driverSigns) > 0 && len(now.driverSigns) == 0
	if lostSigns && (now.protection == clientMode || now.protection == unprotected) {
		now.protection = unprotected
		now.driverSigns = before.driverSigns
	}
	return now
}

// driversLink is the link to an application's drivers. No name or label value has a slash, so it collides with none.
func driversLink(app string) string { return "driver/" + app }

func (c cachedPod) links() []string {
	var names []string
	for _, ref := range slices.Concat(c.sources, c.driverSigns) {
		names = append(names, ref.Name)
	}

	if c.drives != "" {
		names = append(names, driversLink(c.drives))
	}
	return names
}

func (r *Reconciler) mirrorPods() *control.Mirror[*corev1.Pod, cachedPod] {
	selector := spark.LabelRole + "=" + spark.RoleDriver
	if r.options.Rules.coverExecutors() {
		selector = spark.LabelRole + " in (" + spark.RoleDriver + "," + spark.RoleExecutor + ")"
	}

	return &control.Mirror[*corev1.Pod, cachedPod]{
		Source:  r.client.Pods(r.options.Namespace, selector),
		Shrink:  func(pod *corev1.Pod) (cachedPod, bool) { return r.shrink(pod), true },
		Carry:   keepDriverSign,
		Links:   cachedPod.links,
		Changed: r.podChanged,
	}
}

func (r *Reconciler) podChanged(pod *podEntry) {
	r.loop.Enqueue(pod.Key)

	// An executor depends on its driver by the pod's name, or by the application's.
	if app := pod.Value.drives; app != "" {
		r.enqueueDependants(pod.Key)
		r.enqueueDependants(control.Key{Namespace: pod.Key.Namespace, Name: app})
	}
}

func (r *Reconciler) enqueueDependants(on control.Key) {
	for _, pod := range r.pods.Linked(on) {
		r.loop.Enqueue(pod.Key)
	}
}

// cachedLookup answers from the mirrors. Secrets and claims are not watched, and neither is an owner that is not
// labelled as a driver.
func (r *Reconciler) cachedLookup(namespace string) func(Ref) Presence {
	named := func(name string) control.Key { return control.Key{Namespace: namespace, Name: name} }

	return func(ref Ref) Presence {
		switch ref.Kind {
		case ConfigMap:
			return presence(r.configMaps.Get(named(ref.Name)) != nil)
		case Driver:
			return presence(len(r.pods.Linked(named(driversLink(ref.Name)))) > 0)
		case Owner:
			if owner := r.pods.Get(named(ref.Name)); owner != nil {
				return presence(owner.UID == ref.UID && owner.Value.protection != finished)
			}
		}
		return Unread
	}
}

func presence(exists bool) Presence {
	if exists {
		return Present
	}
	return Absent
}

// suspect decides from the cache. Only for a pod that is past its grace does it read what the cache cannot know.
func (r *Reconciler) suspect(ctx context.Context, pod *podEntry) (decision, error) {
	s := pod.Value.summary
	s.since = pod.Born
	facts := Facts{Now: time.Now(), Lookup: r.cachedLookup(pod.Key.Namespace)}

	if d := s.decide(facts, r.options.Rules); d.Verdict != Unknown {
		return d, nil
	}
	return r.decideLive(ctx, pod.Key.Namespace, s, facts)
}

// suspectsIn returns the pods of a namespace that may lack something, by the cache, whether or not they are due.
func (r *Reconciler) suspectsIn(namespace string) []types.UID {
	facts := Facts{Lookup: r.cachedLookup(namespace)}

	var suspects []types.UID
	for _, pod := range r.pods.Entries() {
		if pod.Key.Namespace == namespace && pod.Value.decide(facts, r.options.Rules).Verdict != Leave {
			suspects = append(suspects, pod.UID)
		}
	}
	return suspects
}
