package model

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// cleanUp forgets the applications whose retain period is over, and deletes their pods if the kind says so.
func (s *store) cleanUp(ctx context.Context) {
	for _, pod := range s.expire() {
		s.deletePod(ctx, pod, "its retain period is over")
	}
}

// expire forgets the applications whose retain period is over, and returns the pods to delete.
func (s *store) expire() []string {
	s.mu.Lock()
	defer s.mu.Unlock()

	var pods []string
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

	return pods
}

// sweep lists events once for each pending application.
func (s *store) sweep(ctx context.Context) {
	s.mu.Lock()
	pods := sweepable(s.apps)
	s.mu.Unlock()

	for _, pod := range pods {
		aboutPod := fields.OneTermEqualSelector("involvedObject.name", pod)
		events, err := s.core.Events(s.Namespace).List(ctx, metav1.ListOptions{FieldSelector: aboutPod.String()})
		if err != nil {
			s.Log.Warn("cannot list events", "pod", pod, "error", err)
			continue
		}

		if stuck(pod, events.Items, s.SweeperThreshold) {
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
