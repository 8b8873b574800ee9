package reaper

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// evidence is what live reads say of a pod, but for what it lacks.
type evidence struct {
	// pod is nil if it is gone or was replaced.
	pod         *corev1.Pod
	application *journal.Subject
	facts       Facts
}

// confirmAndAct decides again from live reads, and acts on that. What the pod lacks is read last.
func (r *Reconciler) confirmAndAct(ctx context.Context, cached *podEntry, c *journal.Case) (time.Duration, error) {
	key := cached.Key

	live, err := r.readEvidence(ctx, cached)
	if err != nil {
		return 0, r.journal.ReadFailed(key.Namespace, err)
	}
	if live.pod == nil {
		return 0, r.closeGone(key, c)
	}

	current := keepOwnerPods(cached.Value, r.shrink(live.pod))
	current.since = cached.Born

	d, err := r.decideLive(ctx, key.Namespace, current.summary, live.facts)
	if err != nil {
		return 0, err
	}

	if d.Verdict != Reap {
		if d.protection == namespaceOptedOut {
			r.optedOut.Set(key.Namespace, nil, r.recheck())
		}
		r.journal.LeftAlone(ctx, cached.UID, d.Reason)

		// The cache disagrees, and may never hear of a change that is undone before it catches up.
		return r.recheck(), r.closeLeft(key, current, d)
	}

	if r.resumeIfMarked(c, current) {
		return 0, nil
	}

	// These very reads may be the first that were answered.
	if wait := r.freshGrace(ctx, cached); wait > 0 {
		return wait, nil
	}

	plan, err := r.plan(r.actionFor(current), live, d.Reason)
	if err != nil {
		return 0, err
	}
	return 0, r.journal.Act(ctx, c, plan)
}

// readEvidence reads a pod, and the facts that can protect it.
func (r *Reconciler) readEvidence(ctx context.Context, cached *podEntry) (evidence, error) {
	namespace, err := r.client.Namespace(ctx, cached.Key.Namespace)
	if err != nil {
		return evidence{}, err
	}

	events, err := r.events.read(ctx, cached.Key.Namespace, cached.UID)
	if err != nil {
		return evidence{}, err
	}

	pod, err := r.client.Pod(ctx, cached.Key)
	if err != nil || pod == nil || pod.UID != cached.UID {
		return evidence{}, err
	}

	// An operator creates the ConfigMap before it records that it has. So if its application is read first, and says
	// that the submission is over, a ConfigMap that is then missing will stay so.
	app, err := r.readApplication(ctx, pod)
	if err != nil {
		return evidence{}, err
	}

	live := evidence{pod: pod, facts: Facts{
		Now:                  time.Now(),
		NamespaceAnnotations: namespace.Annotations,
		NamespaceLabels:      namespace.Labels,
		Events:               events,
		DriverPods:           r.driverPodsOf(cached),
	}}
	if app != nil {
		live.application = subjectOf(app)
		live.facts.ApplicationOptedOut = spark.OptsOut(app)
		live.facts.OperatorSubmitting = isSubmitting(app, pod)
		live.facts.OperatorAwaitsTimeout = app.AwaitsTimeout
	}
	return live, nil
}

// decideLive decides, reading whatever facts.Lookup does not know. It returns an error in place of Unknown.
func (r *Reconciler) decideLive(ctx context.Context, namespace string, s summary, facts Facts) (decision, error) {
	var failures []error
	known := facts.Lookup

	facts.Lookup = func(ref Ref) Presence {
		if known != nil {
			if answer := known(ref); answer != Unread {
				return answer
			}
		}

		exists, err := r.exists(ctx, namespace, ref)
		if err != nil {
			failures = append(failures, r.journal.Failed(journal.OpRead, namespace, err))
			return Unread
		}
		return presence(exists)
	}

	d := s.decide(facts, r.options.Rules)
	if d.Verdict == Unknown {
		return d, fmt.Errorf("unknown, so left alone: %w", errors.Join(failures...))
	}
	return d, nil
}

// exists is a live read of one Ref. Any answer but the object or "not found" is an error.
func (r *Reconciler) exists(ctx context.Context, namespace string, ref Ref) (bool, error) {
	key := control.Key{Namespace: namespace, Name: ref.Name}

	switch ref.Kind {
	case Owner:
		owner, err := r.client.Pod(ctx, key)
		return owner != nil && owner.UID == ref.UID && !hasFinished(owner), err
	case Driver:
		return r.hasUnfinishedDriver(ctx, namespace, ref.Name)
	case Secret:
		secret, err := r.client.Metadata(ctx, "secrets", key)
		return secret != nil, err
	case Claim:
		claim, err := r.client.Metadata(ctx, "persistentvolumeclaims", key)
		return claim != nil, err
	default:
		configMap, err := r.client.Metadata(ctx, "configmaps", key)
		return configMap != nil, err
	}
}

func (r *Reconciler) hasUnfinishedDriver(ctx context.Context, namespace, app string) (bool, error) {
	selector := labels.Set{spark.LabelRole: spark.RoleDriver, spark.LabelAppSelector: app}

	drivers, err := r.client.Core.Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return false, fmt.Errorf("list the drivers of %q: %w", app, err)
	}
	return slices.ContainsFunc(drivers.Items, func(pod corev1.Pod) bool { return !hasFinished(&pod) }), nil
}
