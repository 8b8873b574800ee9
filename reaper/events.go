package reaper

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/keymutex"
)

const (
	// maxEvents bounds the evidence for one pod, and a page of a list.
	maxEvents = 500
	// namespaceLocks is well above the number of workers, so that two namespaces seldom wait for each other.
	namespaceLocks = 64
)

// eventReader reads the events of pods. The API server has no index of events, and goes through all of a namespace's
// for any list. So one list also fetches those of the namespace's other suspects, which then need none of their own.
type eventReader struct {
	client corev1client.EventsGetter
	// ownSource is the source of the reaper's own Events, which are no evidence.
	ownSource string
	// suspects returns the pods of a namespace whose events may soon be asked for.
	suspects func(namespace string) []types.UID
	// maxAge is how long a list serves those other pods.
	maxAge time.Duration

	listing keymutex.KeyMutex // by namespace
	fetched *cache.Expiring   // from a pod's UID to its []corev1.Event
}

// read returns a pod's events. What was fetched ahead is used only once, so a second try reads afresh.
func (e *eventReader) read(ctx context.Context, namespace string, pod types.UID) ([]corev1.Event, error) {
	e.listing.LockKey(namespace)
	defer func() { _ = e.listing.UnlockKey(namespace) }() // It never fails.

	if events, ok := e.fetched.Get(pod); ok {
		e.fetched.Delete(pod)
		return events.([]corev1.Event), nil
	}

	byPod := map[types.UID][]corev1.Event{pod: nil}
	for _, suspect := range e.suspects(namespace) {
		byPod[suspect] = nil
	}

	selector := "involvedObject.kind=Pod"
	if len(byPod) == 1 {
		selector = "involvedObject.uid=" + string(pod)
	}
	if err := e.list(ctx, namespace, selector, byPod); err != nil {
		return nil, fmt.Errorf("list the pod's events: %w", err)
	}

	for other, events := range byPod {
		if other != pod {
			e.fetched.Set(other, events, e.maxAge)
		}
	}
	return byPod[pod], nil
}

// list adds to the events of the pods that are keys of byPod. It holds only one page of other pods' at a time.
func (e *eventReader) list(ctx context.Context, namespace, selector string, byPod map[types.UID][]corev1.Event) error {
	options := metav1.ListOptions{FieldSelector: selector + ",source!=" + e.ownSource, Limit: maxEvents}

	for {
		page, err := e.client.Events(namespace).List(ctx, options)
		if err != nil {
			return err
		}

		for i := range page.Items {
			pod := page.Items[i].InvolvedObject.UID
			if events, wanted := byPod[pod]; wanted && len(events) < maxEvents {
				byPod[pod] = append(events, page.Items[i])
			}
		}

		if page.Continue == "" {
			return nil
		}
		options.Continue = page.Continue
	}
}
