package model

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/systems/loop"
)

// store is Kyuubi's appInfoStore: the applications in memory, by tag. It is empty until its informer starts, and from
// then on has every tagged driver in the namespace, whoever submitted it.
type store struct {
	loop.Env
	Options
	core coreclient.CoreV1Interface
	// informing belongs to the batch's goroutine.
	informing bool

	mu    sync.Mutex
	apps  map[string]app
	ended map[string]ending
}

// ending is when and how an application was first seen to end.
type ending struct {
	at    time.Time
	state appState
}

type change int

const (
	added change = iota
	updated
	deleted
)

// inform starts the informer unless it runs, and waits for the pods that exist.
func (s *store) inform(ctx context.Context) error {
	if s.informing {
		return nil
	}
	s.informing = true
	informer := loop.PodInformer(s.core.Pods(s.Namespace), spark.LabelKyuubiTag)
	handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { s.record(obj, added) },
		UpdateFunc: func(_, obj any) { s.record(obj, updated) },
		DeleteFunc: func(obj any) { s.record(loop.LastState(obj), deleted) },
	})
	if err != nil {
		return err
	}
	s.Log.Info("starting the pod informer")
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), handler.HasSynced)
	return ctx.Err()
}

func (s *store) record(obj any, what change) {
	pod, ok := obj.(*corev1.Pod)
	if !ok || !metav1.HasLabel(pod.ObjectMeta, spark.LabelAppSelector) {
		return
	}
	tag, state := pod.Labels[spark.LabelKyuubiTag], podState(pod, s.StateSource, what == deleted)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.apps[tag] = app{pod: pod.Name, state: state}
	if _, marked := s.ended[tag]; !marked && what != added && state.terminated() {
		s.ended[tag] = ending{time.Now(), state}
	}
}

// lookUp is the use that starts the informer.
func (s *store) lookUp(ctx context.Context, tag string, submitted time.Time) (app, error) {
	asked := time.Now()
	if err := s.inform(ctx); err != nil {
		return app{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if found, ok := s.apps[tag]; ok {
		return found, nil
	}
	return app{state: absentState(asked.Sub(submitted), s.SubmitTimeout)}, nil
}

// cleanUp forgets the applications whose retain period is over, and deletes their pods if the kind says so.
func (s *store) cleanUp(ctx context.Context) {
	var pods []string
	s.mu.Lock()
	for tag, end := range s.ended {
		if time.Since(end.at) < s.RetainPeriod {
			continue
		}
		if s.CleanupKind.deletes(end.state) {
			pods = append(pods, s.apps[tag].pod)
		}
		delete(s.apps, tag)
		delete(s.ended, tag)
	}
	s.mu.Unlock()
	for _, pod := range pods {
		s.deletePod(ctx, pod, "its retain period is over")
	}
}

// sweep lists events once for each pending application.
func (s *store) sweep(ctx context.Context) {
	s.mu.Lock()
	pods := sweepable(s.apps)
	s.mu.Unlock()
	for _, pod := range pods {
		events, err := s.core.Events(s.Namespace).List(ctx, metav1.ListOptions{
			FieldSelector: fields.OneTermEqualSelector("involvedObject.name", pod).String(),
		})
		if err != nil {
			s.Log.Warn("cannot list events", "pod", pod, "error", err)
		} else if stuck(pod, events.Items, s.SweeperThreshold) {
			s.deletePod(ctx, pod, "its FailedMount count has reached the threshold")
		}
	}
}

// deletePod goes by name, with no precondition.
func (s *store) deletePod(ctx context.Context, pod, why string) {
	if err := s.core.Pods(s.Namespace).Delete(ctx, pod, metav1.DeleteOptions{}); err != nil {
		s.Log.Warn("cannot delete a driver", "pod", pod, "error", err)
		return
	}
	s.Log.Info("deleted a driver", "pod", pod, "because", why)
}
