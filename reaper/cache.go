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
	marked Action

	ownedByApplication, kyuubi, succeeded bool
}

type podEntry = control.Entry[cachedPod]

func (r *Reconciler) shrink(pod *corev1.Pod) cachedPod {
	_, kyuubi := pod.Labels[spark.LabelKyuubiTag]
	operator, _ := ownerOf(pod)

	return cachedPod{
		summary:            summarize(pod, r.options.Rules),
		marked:             markOf(pod),
		ownedByApplication: operator != nil,
		kyuubi:             kyuubi,
		succeeded:          pod.Status.Phase == corev1.PodSucceeded,
	}
}

// keepOwnerPods keeps what an earlier version of the same executor showed of its driver. The garbage collector removes
// the reference to a deleted driver from a pod that has a second owner, and that may have been the only proof.
func keepOwnerPods(before, now cachedPod) cachedPod {
	if len(now.ownerPods) == 0 {
		now.ownerPods = before.ownerPods
	}
	return now
}

// driversLink and executorsLink lead to an application's pods. No name or label value has a slash, so they collide with
// none.
func driversLink(app string) string   { return "driver/" + app }
func executorsLink(app string) string { return "executor/" + app }

func (c cachedPod) links() []string {
	var names []string
	for _, ref := range slices.Concat(c.sources, c.ownerPods) {
		names = append(names, ref.Name)
	}

	switch {
	case c.app == "":
		return names
	case c.executor:
		return append(names, executorsLink(c.app))
	default:
		return append(names, driversLink(c.app))
	}
}

func (r *Reconciler) mirrorPods() *control.Mirror[*corev1.Pod, cachedPod] {
	selector := spark.LabelRole + "=" + spark.RoleDriver
	if r.options.Rules.coverExecutors() {
		selector = spark.LabelRole + " in (" + spark.RoleDriver + "," + spark.RoleExecutor + ")"
	}

	return &control.Mirror[*corev1.Pod, cachedPod]{
		Source:  r.client.Pods(r.options.scope(), selector),
		Shrink:  func(pod *corev1.Pod) (cachedPod, bool) { return r.shrink(pod), true },
		Carry:   keepOwnerPods,
		Links:   cachedPod.links,
		Changed: r.podChanged,
	}
}

func (r *Reconciler) podChanged(pod *podEntry) {
	r.loop.Enqueue(pod.Key)

	// A standby runs no steps, so this is where it learns that an executor is gone.
	if pod.Value.executor && r.pods.Get(pod.Key) == nil {
		r.orphans.forget(pod.Key)
	}
	if pod.Value.executor || !r.options.Rules.OrphanedExecutors {
		return
	}

	// An executor depends on its driver by the pod's name, or by the application's.
	executors := control.Key{Namespace: pod.Key.Namespace, Name: executorsLink(pod.Value.app)}
	for _, executor := range r.pods.Linked(executors) {
		r.orphans.sawDriver(executor, pod)
	}

	r.enqueueDependants(pod.Key)
	r.enqueueDependants(executors)
}

// driverPodsOf returns the driver pods of an executor's application that exist, or were seen beside it.
func (r *Reconciler) driverPodsOf(pod *podEntry) []Ref {
	if !pod.Value.executor {
		return nil
	}

	drivers := r.pods.Linked(control.Key{Namespace: pod.Key.Namespace, Name: driversLink(pod.Value.app)})
	for _, driver := range drivers {
		r.orphans.sawDriver(pod, driver)
	}
	return r.orphans.driversOf(pod)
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
			unfinished := func(driver *podEntry) bool { return driver.Value.protection != finished }
			return presence(slices.ContainsFunc(r.pods.Linked(named(driversLink(ref.Name))), unfinished))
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
	facts := Facts{Now: time.Now(), Lookup: r.cachedLookup(pod.Key.Namespace), DriverPods: r.driverPodsOf(pod)}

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
