package reaper

import (
	"cmp"
	"context"
	"encoding/json"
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

// snapshot is a live read of a pod and of what the audit and the opt-out need.
type snapshot struct {
	taken     time.Time
	pod       *corev1.Pod // nil if it is gone
	events    []corev1.Event
	namespace map[string]string

	redactedPod    json.RawMessage
	redactedEvents []json.RawMessage
}

// read reads a pod beside its surroundings, which it fills if they are fresh and otherwise waits for.
func (r *Reconciler) read(ctx context.Context, cached *podEntry, around *surroundings, fresh bool) (*snapshot, error) {
	if fresh {
		go r.fill(ctx, cached.Key.Namespace, around)
	}
	pod, err := r.client.Pod(ctx, cached.Key)
	<-around.done
	if err := cmp.Or(err, around.err); err != nil {
		return nil, err
	}
	s := &snapshot{taken: around.taken, pod: pod, events: around.events[cached.UID], namespace: around.annotations}
	if pod == nil {
		return s, nil
	}
	for i := range s.events {
		event, err := journal.Redacted(&s.events[i])
		if err != nil {
			return nil, err
		}
		s.redactedEvents = append(s.redactedEvents, event)
	}
	pod.APIVersion, pod.Kind = "v1", "Pod"
	s.redactedPod, err = journal.Redacted(pod)
	return s, err
}

// live reads one Ref. Any answer but the object or "not found" is an error.
func (r *Reconciler) live(ctx context.Context, namespace string, ref Ref) (bool, error) {
	key := control.Key{Namespace: namespace, Name: ref.Name}
	switch ref.Kind {
	case Owner:
		owner, err := r.client.Pod(ctx, key)
		return owner != nil && owner.UID == ref.UID && !hasFinished(owner), err
	case Driver:
		selector := labels.Set{spark.LabelRole: spark.RoleDriver, spark.LabelAppSelector: ref.Name}
		drivers, err := r.client.Core.Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
		if err != nil {
			return false, fmt.Errorf("list the drivers of %q: %w", ref.Name, err)
		}
		return slices.ContainsFunc(drivers.Items, func(p corev1.Pod) bool { return !hasFinished(&p) }), nil
	case Secret:
		secret, err := r.client.Metadata(ctx, "secrets", key)
		return secret != nil, err
	default:
		configMap, err := r.client.Metadata(ctx, "configmaps", key)
		return configMap != nil, err
	}
}

// decideLive decides, reading whatever facts.Lookup does not know. It returns an error in place of Unknown.
func (r *Reconciler) decideLive(ctx context.Context, namespace string, s summary, facts Facts) (Decision, error) {
	var failures error
	known := facts.Lookup
	facts.Lookup = func(ref Ref) Presence {
		if known != nil {
			if answer := known(ref); answer != Unread {
				return answer
			}
		}
		exists, err := r.live(ctx, namespace, ref)
		if err != nil {
			failures = errors.Join(failures, r.journal.Failed(journal.OpRead, err))
			return Unread
		}
		return presence(exists)
	}
	d := s.decide(facts, r.options.Rules)
	if d.Verdict == Unknown {
		return d, fmt.Errorf("unknown, so left alone: %w", failures)
	}
	return d, nil
}

// confirmAndAct decides again from live reads alone, and acts on that. What the pod lacks is read last.
func (r *Reconciler) confirmAndAct(ctx context.Context, cached *podEntry, c *journal.Case) (time.Duration, error) {
	key := cached.Key
	read := r.noteOn(cached).take(r.maxAge())
	if read == nil {
		var err error
		if read, err = r.read(ctx, cached, surroundingsOf(cached.UID), true); err != nil {
			return 0, r.journal.Failed(journal.OpRead, fmt.Errorf("unknown, so left alone: %w", err))
		}
	}
	if read.pod == nil || read.pod.UID != cached.UID {
		return 0, r.closeGone(key, c)
	}
	pod := recall(cached.Value, r.shrink(read.pod))
	pod.since = cached.Born
	facts := Facts{Now: time.Now(), NamespaceAnnotations: read.namespace, Events: read.events}
	d, err := r.decideLive(ctx, key.Namespace, pod.summary, facts)
	if err != nil {
		return 0, err
	}
	if d.Verdict != Reap {
		if protection(d.Reason) == namespaceOptedOut {
			r.rememberOptOut(key.Namespace)
		}
		// The cache disagrees, and may never hear of a change that is undone before it catches up.
		return r.recheck(), r.closeLeft(key, pod, d)
	}
	if r.resumed(c, pod) {
		return 0, nil
	}
	plan, err := r.plan(r.actionFor(pod), read, d)
	if err != nil {
		return 0, err
	}
	return 0, r.journal.Act(ctx, c, plan)
}
