package model

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// store is Kyuubi's appInfoStore: the applications in memory, by tag. It is empty until its informer starts, and from
// then on has every tagged driver in the namespace, whoever submitted it.
type store struct {
	Options
	core coreclient.CoreV1Interface
	// informing belongs to the batch's goroutine.
	informing bool

	mu    sync.Mutex
	apps  map[string]app
	ended map[string]termination
}

// termination is when and how an application was first seen to end.
type termination struct {
	at    time.Time
	state appState
}

type podEvent int

const (
	podAdded podEvent = iota
	podUpdated
	podDeleted
)

func newStore(core coreclient.CoreV1Interface, options Options) *store {
	return &store{Options: options, core: core, apps: map[string]app{}, ended: map[string]termination{}}
}

// startInformer starts the informer unless it runs, and waits for the pods that exist. It fails if they cannot be
// listed, and may then be called again.
func (s *store) startInformer(ctx context.Context) error {
	if s.informing {
		return nil
	}

	if err := s.listPods(ctx); err != nil {
		return err
	}
	s.informing = true

	tagged := func(options *metav1.ListOptions) { options.LabelSelector = spark.LabelKyuubiTag }
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewFilteredListWatchFromClient(s.core.RESTClient(), "pods", s.Namespace, tagged),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { s.record(object, podAdded) },
			UpdateFunc: func(_, object any) { s.record(object, podUpdated) },
			DeleteFunc: func(object any) { s.record(object, podDeleted) },
		},
	})

	s.Log.Info("starting the pod informer")
	go informer.RunWithContext(ctx)

	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return ctx.Err()
}

// listPods is the first request of Kyuubi's informer, which gives up after 19 seconds. client-go's would never.
func (s *store) listPods(ctx context.Context) error {
	const (
		retries    = 10
		firstDelay = 100 * time.Millisecond
		maxDelay   = 3200 * time.Millisecond
	)

	for attempt := 0; ; attempt++ {
		_, err := s.core.Pods(s.Namespace).List(ctx, metav1.ListOptions{LabelSelector: spark.LabelKyuubiTag})
		if err == nil || attempt == retries || !isRetried(err) {
			return err
		}

		if err := pause(ctx, min(firstDelay<<attempt, maxDelay), nil); err != nil {
			return err
		}
	}
}

func (s *store) record(object any, event podEvent) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	pod, ok := object.(*corev1.Pod)
	if !ok || !metav1.HasLabel(pod.ObjectMeta, spark.LabelAppSelector) {
		return
	}

	tag := pod.Labels[spark.LabelKyuubiTag]
	state := podState(pod, s.StateSource, event == podDeleted)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.apps[tag] = app{pod: pod.Name, state: state}

	_, marked := s.ended[tag]
	seenToEnd := event != podAdded && state.terminated()
	if seenToEnd && !marked {
		s.ended[tag] = termination{at: time.Now(), state: state}
	}
}

// lookUp is the use that starts the informer. Like Kyuubi's, it takes any error for an application that is gone.
func (s *store) lookUp(ctx context.Context, tag string, submitted time.Time) (app, error) {
	sinceSubmit := time.Since(submitted)

	if err := s.startInformer(ctx); err != nil {
		s.Log.Warn("cannot list pods", "error", err)
		return app{state: appNotFound}, ctx.Err()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if found, ok := s.apps[tag]; ok {
		return found, nil
	}

	return app{state: absentState(sinceSubmit, s.SubmitTimeout)}, nil
}
