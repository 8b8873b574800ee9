package fakesubmit

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// gate keeps the driver from being scheduled until what it mounts exists. Its name is sparkgap's choice.
var gate = corev1.PodSchedulingGate{Name: "spark.apache.org/gate"}

// gatedSteps lists the writes of orderGated: the pod behind its gate, its ConfigMaps and Secrets with their owner, the
// gate's removal, and all else.
func (s *submission) gatedSteps() []step {
	pre, post := s.driver.split(func(dep dependant) bool { return dep.resource == configMaps || dep.resource == secrets })

	deletePod := []step{s.deleteStep(stepDeletePod, pods, s.driver.pod.Name)}
	deleteAll := slices.Concat(deletePod, s.deleteSteps(pre))
	for i := range deleteAll {
		deleteAll[i].mayFail = true
	}

	return slices.Concat(
		[]step{{name: stepPod, do: s.createGatedPod}},
		s.writeSteps(pre, "", deleteAll),
		[]step{{name: stepUngate, do: s.removeGate, cleanUp: deleteAll}},
		s.writeSteps(post, "", deletePod),
	)
}

func (s *submission) createGatedPod(ctx context.Context) error {
	s.driver.pod.Spec.SchedulingGates = append(s.driver.pod.Spec.SchedulingGates, gate)
	return s.createPod(ctx)
}

// removeGate reads the pod and patches it, which leaves the gates of others in place.
func (s *submission) removeGate(ctx context.Context) error {
	var pod corev1.Pod
	if err := s.api.get(ctx, pods, s.driver.pod.Name, &pod); err != nil {
		return err
	}

	at := slices.Index(pod.Spec.SchedulingGates, gate)
	if at < 0 {
		return nil
	}
	return s.api.patch(ctx, pods, pod.Name, operation{Op: "remove", Path: fmt.Sprint("/spec/schedulingGates/", at)})
}
