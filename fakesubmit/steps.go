package fakesubmit

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// readBackRewrites is how often --read-back writes a missing ConfigMap again before it fails the submission.
const readBackRewrites = 3

// step is one request, or one short conversation, with the API server.
type step struct {
	name    string
	do      func(context.Context) error
	cleanUp []step // run when do fails
	// mayFail marks a clean-up whose own failure is only logged.
	mayFail bool
}

// submission is one run of the steps.
type submission struct {
	app    *application
	driver *driver
	api    *client
	log    logger
	steps  []step
	owner  []metav1.OwnerReference // the driver pod, once it exists
}

// plan lists the steps: the writes of the order, and then the wait.
func (s *submission) plan() []step {
	var steps []step
	if s.app.order == orderGated {
		steps = s.gatedSteps()
	} else {
		steps = s.ungatedSteps()
	}

	if s.app.wait {
		steps = append(steps, step{name: stepWait, do: s.awaitCompletion})
	}
	return steps
}

// ungatedSteps lists pre-resources, the pod, the pre-resources again with their owner, and post-resources.
func (s *submission) ungatedSteps() []step {
	pre, post := s.driver.split(func(dep dependant) bool {
		return s.app.order == orderConfigMapFirst && dep.resource != services
	})

	deletePod := []step{s.deleteStep(stepDeletePod, pods, s.driver.pod.Name)}
	deletePre := s.deleteSteps(pre)

	return slices.Concat(
		s.writeSteps(pre, "", deletePre),
		[]step{{name: stepPod, do: s.createPod, cleanUp: deletePre}},
		s.writeSteps(pre, ownerSuffix, slices.Concat(deletePod, deletePre)),
		s.writeSteps(post, "", deletePod),
	)
}

// split parts the driver's dependants into what Spark calls pre-resources, and the others.
func (d *driver) split(isPre func(dependant) bool) (pre, post []dependant) {
	for _, dep := range d.dependants {
		if isPre(dep) {
			pre = append(pre, dep)
		} else {
			post = append(post, dep)
		}
	}
	return pre, post
}

// writeSteps returns a step for each object, whose name ends with the suffix, and the read-back if one is asked for.
func (s *submission) writeSteps(deps []dependant, suffix string, cleanUp []step) []step {
	var steps []step
	for _, dep := range deps {
		name := dep.step + suffix
		write := func(ctx context.Context) error { return s.write(ctx, dep) }
		steps = append(steps, step{name: name, do: write, cleanUp: cleanUp})

		if s.app.readBack && name == stepConfigMap {
			readBack := func(ctx context.Context) error { return s.readBack(ctx, dep) }
			steps = append(steps, step{name: stepReadBack, do: readBack, cleanUp: cleanUp})
		}
	}
	return steps
}

func (s *submission) deleteSteps(pre []dependant) []step {
	var steps []step
	for _, dep := range pre {
		steps = append(steps, s.deleteStep(stepDeletePre, dep.resource, dep.object.GetName()))
	}
	return steps
}

func (s *submission) deleteStep(stepName string, resource apiResource, name string) step {
	return step{name: stepName, do: func(ctx context.Context) error { return s.api.delete(ctx, resource, name) }}
}

// run installs no signal handler: like Spark, it cleans up after an error and after nothing else.
func (s *submission) run(ctx context.Context) error {
	for _, step := range s.steps {
		if err := s.take(ctx, step); err != nil {
			return s.cleanUpAfter(ctx, step, err)
		}
	}

	if !s.app.wait {
		s.log.infof("Deployed Spark application %s into Kubernetes", s.describe())
	}
	return nil
}

// cleanUpAfter returns the error to report. If the clean-up fails too, Spark reports only that second failure.
func (s *submission) cleanUpAfter(ctx context.Context, failed step, cause error) error {
	for _, undo := range failed.cleanUp {
		switch err := s.take(ctx, undo); {
		case err == nil:
		case undo.mayFail:
			s.log.errorf("The clean-up %s failed: %v", undo.name, err)
		default:
			s.log.errorf("Step %s failed, and so did its clean-up: %v", failed.name, cause)
			return err
		}
	}
	return cause
}

func (s *submission) describe() string {
	return fmt.Sprintf("%s with application ID %s and submission ID %s:%s",
		s.app.name, s.app.id, s.app.namespace, s.driver.pod.Name)
}

// take runs a step between its two crash points. The second is reached whether or not the step succeeded.
func (s *submission) take(ctx context.Context, step step) error {
	s.crashIfAt(before + step.name)
	err := step.do(ctx)
	s.crashIfAt(after + step.name)
	return err
}

func (s *submission) crashIfAt(point string) {
	if point != s.app.crashAt {
		return
	}
	s.log.warnf("Crashing at %s", point)

	if err := killSelf(); err != nil {
		panic(fmt.Sprintf("cannot crash at %s: %v", point, err))
	}
	select {} // The signal is on its way, and no further request may overtake it.
}

func killSelf() error {
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		return err
	}
	return self.Kill()
}

func (s *submission) createPod(ctx context.Context) error {
	var created corev1.Pod
	if err := s.api.create(ctx, pods, &s.driver.pod, &created); err != nil {
		s.log.errorf(`Please check "kubectl auth can-i create pod" first. It should be yes.`)
		return err
	}

	s.owner = []metav1.OwnerReference{{
		APIVersion: "v1",
		Kind:       "Pod",
		Name:       created.Name,
		UID:        created.UID,
		Controller: new(true),
	}}
	return nil
}

func (s *submission) write(ctx context.Context, dep dependant) error {
	dep.object.SetOwnerReferences(s.owner)

	if s.app.order == orderCreate {
		return s.api.createOrReplace(ctx, dep.resource, dep.object)
	}
	return s.api.apply(ctx, dep.resource, dep.object)
}

// readBack is the remedy proposed for SPARK-44050: a write that reported success is believed only once it can be read.
func (s *submission) readBack(ctx context.Context, dep dependant) error {
	name := dep.object.GetName()
	for rewrites := 0; ; rewrites++ {
		err := s.api.get(ctx, dep.resource, name, nil)
		if statusCode(err) != http.StatusNotFound || rewrites == readBackRewrites {
			return err
		}

		s.log.warnf("ConfigMap %s is missing although its write succeeded; writing it again", name)
		if err := s.write(ctx, dep); err != nil {
			return err
		}
	}
}

// checkReachable refuses a crash point that this submission does not have: it would pass for a crash that did no harm.
func checkReachable(point string, steps []step) error {
	if point == "" {
		return nil
	}

	var names, cleanUps []string
	for _, step := range steps {
		names = append(names, step.name)
		for _, undo := range step.cleanUp {
			cleanUps = append(cleanUps, undo.name)
		}
	}

	_, name, _ := strings.Cut(point, "-")
	if slices.Contains(names, name) || slices.Contains(cleanUps, name) {
		return nil
	}
	return fmt.Errorf("this submission never reaches crash point %q: its steps are %s",
		point, strings.Join(slices.Compact(names), ", "))
}
