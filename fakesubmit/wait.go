package fakesubmit

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
)

const reconnectInterval = time.Second

// awaitCompletion returns once the driver has succeeded, failed or been deleted. Failing to start the first watch is
// an error; after that it reconnects for ever, as fabric8 does.
func (s *submission) awaitCompletion(ctx context.Context) error {
	s.log.infof("Waiting for application %s to finish...", s.describe())

	w := podWatcher{api: s.api, log: s.log, name: s.driver.pod.Name}
	done, err := w.follow(ctx)
	if err != nil {
		return err
	}

	for !done {
		if err := pause(ctx, reconnectInterval); err != nil {
			return err
		}

		done, err = w.follow(ctx)
		if err != nil {
			s.log.warnf("Cannot watch the driver, trying again: %v", err)
		}
	}

	s.log.infof("Application %s finished", s.describe())
	return nil
}

type podWatcher struct {
	api   *client
	log   logger
	name  string
	phase corev1.PodPhase
}

// follow starts a watch, reads the pod in case it ended before that, and then follows the watch while it lasts.
func (w *podWatcher) follow(ctx context.Context) (done bool, err error) {
	stream, err := w.api.watch(ctx, pods, w.name)
	if err != nil {
		return false, err
	}
	defer stream.Close()

	var pod corev1.Pod
	err = w.api.get(ctx, pods, w.name, &pod)
	if statusCode(err) == http.StatusNotFound {
		return w.observe(watch.Deleted, &pod), nil
	}
	if err != nil {
		return false, err
	}
	if w.observe(watch.Modified, &pod) {
		return true, nil
	}

	return w.consume(stream), nil
}

// consume reads events until the driver is done or the watch breaks, and reports whether the driver is done.
func (w *podWatcher) consume(stream io.Reader) (done bool) {
	events := json.NewDecoder(stream)
	for {
		var event struct {
			Type   watch.EventType
			Object corev1.Pod
		}
		if err := events.Decode(&event); err != nil || event.Type == watch.Error {
			return false
		}

		if event.Type != watch.Bookmark && w.observe(event.Type, &event.Object) {
			return true
		}
	}
}

// observe logs a change of the pod as Spark does, and reports whether the driver is done.
func (w *podWatcher) observe(event watch.EventType, pod *corev1.Pod) (done bool) {
	if event == watch.Deleted {
		w.log.infof("Driver pod %s was deleted", w.name)
		return true
	}

	if pod.Status.Phase != w.phase {
		w.phase = pod.Status.Phase
		w.log.infof("State changed, new state: pod name: %s, phase: %s", w.name, cmp.Or(w.phase, "unknown"))
	}

	for _, container := range pod.Status.ContainerStatuses {
		if end := container.State.Terminated; end != nil {
			w.log.infof("container name: %s, exit code: %d, termination reason: %s",
				container.Name, end.ExitCode, end.Reason)
		}
	}

	return w.phase == corev1.PodSucceeded || w.phase == corev1.PodFailed
}
