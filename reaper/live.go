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

// confirmAndAct decides again from live reads, and acts on that. What the pod lacks is read last.
func (r *Reconciler) confirmAndAct(ctx context.Context, cached *podEntry, c *journal.Case) (time.Duration, error) {
	key := cached.Key

	pod, facts, err := r.readPod(ctx, cached)
	if err != nil {
		return 0, r.journal.ReadFailed(err)
	}
	if pod == nil {
		return 0, r.closeGone(key, c)
	}

	current := keepDriverSign(cached.Value, r.shrink(pod))
	current.since = cached.Born

	d, err := r.decideLive(ctx, key.Namespace, current.summary, facts)
	if err != nil {
		return 0, err
	}

	if d.Verdict != Reap {
		if d.protection == namespaceOptedOut {
			r.optedOut.Set(key.Namespace, nil, r.recheck())
		}
		r.journal.LeftAlone(ctx, pod.UID, d.Reason)

		// The cache disagrees, and may never hear of a change that is undone before it catches up.
		return r.recheck(), r.closeLeft(key, current, d)
	}

	if r.resumeIfMarked(c, current) {
		return 0, nil
	}

	plan, err := r.plan(r.actionFor(current), pod, facts.Events, d.Reason)
	if err != nil {
		return 0, err
	}
	return 0, r.journal.Act(ctx, c, plan)
}

// readPod reads a pod, and the facts that can protect it. It returns nil if the pod is gone or was replaced.
func (r *Reconciler) readPod(ctx context.Context, cached *podEntry) (*corev1.Pod, Facts, error) {
	annotations, err := r.client.NamespaceAnnotations(ctx, cached.Key.Namespace)
	if err != nil {
		return nil, Facts{}, err
	}

	events, err := r.events.read(ctx, cached.Key.Namespace, cached.UID)
	if err != nil {
		return nil, Facts{}, err
	}

	pod, err := r.client.Pod(ctx, cached.Key)
	if err != nil {
		return nil, Facts{}, err
	}
	if pod == nil || pod.UID != cached.UID {
		return nil, Facts{}, nil
	}

	// An operator creates the ConfigMap before it records that it has. So if its application is read first, and says
	// that the submission is over, a ConfigMap that is then missing will stay so.
	submitting, err := r.operatorSubmitting(ctx, pod)
	if err != nil {
		return nil, Facts{}, err
	}

	facts := Facts{Now: time.Now(), NamespaceAnnotations: annotations, Events: events, OperatorSubmitting: submitting}
	return pod, facts, nil
}

// operatorSubmitting reads the application of a driver, if its operator is one that resumes a submission.
func (r *Reconciler) operatorSubmitting(ctx context.Context, pod *corev1.Pod) (bool, error) {
	if pod.Labels[spark.LabelRole] != spark.RoleDriver {
		return false, nil
	}

	for _, owner := range pod.OwnerReferences {
		operator := spark.DialectOf(owner.APIVersion, owner.Kind)
		if operator == nil || !operator.ResumesSubmission {
			continue
		}

		key := control.Key{Namespace: pod.Namespace, Name: owner.Name}
		body, err := r.client.Application(ctx, operator, key, owner.UID)
		if err != nil || body == nil {
			return false, err
		}

		app, err := operator.Decode(body)
		if err != nil {
			return false, fmt.Errorf("read %s %q: %w", owner.Kind, owner.Name, err)
		}

		beforeRequest := app.Current.Phase == spark.PhaseNew || app.Current.Phase == spark.PhaseBetween
		return beforeRequest && app.DeletionTimestamp == nil, nil
	}
	return false, nil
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
			failures = append(failures, r.journal.Failed(journal.OpRead, err))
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
