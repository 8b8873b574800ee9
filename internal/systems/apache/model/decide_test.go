package model

import (
	"math"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

const (
	requested = spark.ApacheDriverRequested
	started   = spark.ApacheDriverStarted
	healthy   = spark.ApacheRunningHealthy
	// late is just past upstream's default timeouts.
	late = 301 * time.Second
)

// decisionCase is a situation with upstream's defaults, and the decision that it should give.
type decisionCase struct {
	from   spark.ApacheSummary
	driver *corev1.Pod
	age    time.Duration
	with   func(*situation)

	do action
	// to lists the states that are entered, with spaces between them.
	to string
}

func checkDecisions(t *testing.T, cases map[string]decisionCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			s := situation{current: c.from, driver: c.driver, age: c.age, spec: newApplication().Spec}
			if c.with != nil {
				c.with(&s)
			}

			d := decide(s)
			var states []string
			for _, next := range d.next {
				states = append(states, string(next.CurrentStateSummary))
			}

			g := NewWithT(t)
			g.Expect(d.do).To(Equal(c.do))
			g.Expect(strings.Join(states, " ")).To(Equal(c.to))
		})
	}
}

func driverIn(phase corev1.PodPhase, reason string, containers ...corev1.ContainerStatus) *corev1.Pod {
	return &corev1.Pod{Status: corev1.PodStatus{Phase: phase, Reason: reason, ContainerStatuses: containers}}
}

func exitedWith(name string, code int32) corev1.ContainerStatus {
	terminated := &corev1.ContainerStateTerminated{ExitCode: code}
	return corev1.ContainerStatus{Name: name, State: corev1.ContainerState{Terminated: terminated}}
}

func withCondition(pod *corev1.Pod, condition corev1.PodConditionType) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Status.Conditions = []corev1.PodCondition{{Type: condition, Status: corev1.ConditionTrue}}
	return pod
}

var (
	up        = corev1.ContainerStatus{Name: "spark", Ready: true}
	pending   = driverIn(corev1.PodPending, "")
	running   = driverIn(corev1.PodRunning, "", up)
	serving   = withCondition(running, corev1.PodReady)
	completed = driverIn(corev1.PodSucceeded, "", exitedWith("spark", 0))
	rejected  = driverIn(corev1.PodFailed, "Evicted")
	collected = driverIn(corev1.PodFailed, "")
)

func fixed(s *situation) { s.fixed = true }

func TestTheStartOfADriver(t *testing.T) {
	timeout := func(m millis) func(*situation) {
		return func(s *situation) { s.spec.Tolerations.Timeouts.DriverStart = m }
	}

	checkDecisions(t, map[string]decisionCase{
		"new":                      {from: spark.ApacheSubmitted, do: requestDriver, to: "DriverRequested"},
		"pending":                  {from: requested, driver: pending, age: 300 * time.Second},
		"pending, fixed":           {from: requested, driver: pending, with: fixed},
		"container up":             {from: requested, driver: running, to: "DriverStarted"},
		"up and ready at once":     {from: requested, driver: serving, to: "DriverStarted DriverReady"},
		"not ready":                {from: started, driver: running},
		"ready":                    {from: started, driver: serving, to: "DriverReady"},
		"never ready":              {from: started, driver: running, age: late, to: "DriverReadyTimedOut"},
		"no executors to wait for": {from: spark.ApacheDriverReady, driver: serving, to: "RunningHealthy"},
		"running has no timeout":   {from: healthy, driver: serving, age: late},

		"the defect, rejected":         {from: requested, driver: rejected},
		"the defect, node deleted":     {from: requested, driver: collected},
		"fixed, rejected":              {from: requested, driver: rejected, with: fixed, to: "DriverEvicted DriverEvicted"},
		"fixed, node deleted":          {from: requested, driver: collected, with: fixed, to: "Failed Failed"},
		"the timeout hides the defect": {from: requested, driver: rejected, age: late, to: "DriverStartTimedOut"},
		"timeout 0":                    {from: requested, driver: rejected, age: late, with: timeout(0)},
		"timeout negative":             {from: requested, driver: rejected, age: late, with: timeout(-1)},
		"timeout huge":                 {from: requested, driver: rejected, age: late, with: timeout(math.MaxInt64)},
	})
}

func TestTheEndOfADriver(t *testing.T) {
	named := func(s *situation) {
		s.spec.SparkConf = map[string]string{"spark.kubernetes.driver.podTemplateContainerName": "spark"}
	}
	runningWith := func(containers ...corev1.ContainerStatus) *corev1.Pod {
		return driverIn(corev1.PodRunning, "", containers...)
	}
	sidecar := corev1.ContainerStatus{Name: "log"}
	evicted := driverIn(corev1.PodFailed, "Evicted", exitedWith("spark", 137))
	badInit := driverIn(corev1.PodPending, "", corev1.ContainerStatus{Name: "spark"})
	badInit.Status.InitContainerStatuses = []corev1.ContainerStatus{exitedWith("init", 1)}

	checkDecisions(t, map[string]decisionCase{
		"succeeded":              {from: healthy, driver: completed, to: "Succeeded"},
		"succeeded unseen":       {from: requested, driver: completed, to: "Failed Succeeded"},
		"evicted with statuses":  {from: healthy, driver: evicted, to: "DriverEvicted"},
		"vanished":               {from: requested, to: "Failed"},
		"DisruptionTarget alone": {from: healthy, driver: withCondition(running, corev1.DisruptionTarget), with: fixed},
		"restarted":              {from: healthy, driver: runningWith(corev1.ContainerStatus{RestartCount: 1}), to: "Failed"},
		"init failed":            {from: requested, driver: badInit, to: "Failed Failed"},

		"done before its sidecar":   {from: healthy, driver: runningWith(sidecar, exitedWith("spark", 0)), to: "Succeeded"},
		"failed before its sidecar": {from: healthy, driver: runningWith(sidecar, exitedWith("spark", 1)), to: "Failed"},
		"a sidecar's exit":          {from: healthy, driver: runningWith(exitedWith("log", 0), up), to: "Succeeded"},
		"a known sidecar's exit":    {from: healthy, driver: runningWith(exitedWith("log", 1), up), with: named},
	})
}

func TestWhatFollowsAnAttempt(t *testing.T) {
	const (
		failure, success = spark.ApacheFailed, spark.ApacheSucceeded
		retained         = "TerminatedWithoutReleaseResources"
	)
	retain := func(p policy) func(*situation) {
		return func(s *situation) { s.spec.Tolerations.RetainPolicy = p }
	}
	restart := func(p policy, restarts int64) func(*situation) {
		return func(s *situation) { s.spec.Tolerations.Restart.Policy, s.restarts = p, restarts }
	}
	deleted := func(s *situation) { s.deleted = true }
	terminating := running.DeepCopy()
	terminating.DeletionTimestamp = &metav1.Time{}

	checkDecisions(t, map[string]decisionCase{
		"stopping":            {from: failure, driver: collected, do: deleteDriver},
		"held by a finalizer": {from: failure, driver: terminating, do: awaitDeletion},
		"held for too long":   {from: failure, driver: terminating, age: late, do: forceDeleteDriver, to: "ResourceReleased"},
		"gone":                {from: success, to: "ResourceReleased"},
		"final":               {from: retained, driver: rejected, age: late},

		"retained always":         {from: success, driver: running, with: retain(always), to: retained},
		"retained on failure":     {from: spark.ApacheDriverEvicted, driver: rejected, with: retain(onFailure), to: retained},
		"not retained on success": {from: success, driver: running, with: retain(onFailure), do: deleteDriver},

		"restart":                  {from: failure, with: restart(onFailure, 2), to: "ScheduledToRestart"},
		"clean-up before restart":  {from: failure, driver: collected, with: restart(onFailure, 0), do: deleteDriver},
		"out of restarts":          {from: failure, with: restart(onFailure, 3), to: "ResourceReleased"},
		"no restart after success": {from: success, with: restart(onFailure, 0), to: "ResourceReleased"},
		"not the infrastructure":   {from: failure, with: restart(onInfrastructureFailure, 0), to: "ResourceReleased"},
		"the infrastructure": {
			from: spark.ApacheDriverStartTimedOut, with: restart(onInfrastructureFailure, 0), to: "ScheduledToRestart",
		},
		"backing off": {from: spark.ApacheScheduledToRestart, age: 29 * time.Second, do: awaitBackoff},
		"backed off":  {from: spark.ApacheScheduledToRestart, age: late, do: requestDriver, to: "DriverRequested"},

		"deleted while it runs": {from: healthy, driver: serving, with: deleted, do: deleteDriver},
		"deleted when retained": {from: retained, driver: completed, with: deleted, do: deleteDriver},
		"deleted and cleaned":   {from: healthy, with: deleted, to: "ResourceReleased"},
	})
}

func TestARestartBeginsANewAttemptAndKeepsTheOldHistoryApart(t *testing.T) {
	g, app := NewWithT(t), newApplication()
	app.Name = "etl"

	for _, summary := range []spark.ApacheSummary{requested, spark.ApacheFailed, spark.ApacheScheduledToRestart, requested} {
		app.Status = app.Status.enter(state(summary, ""), time.Time{})
	}

	g.Expect(app.appID()).To(Equal("etl-1"))
	g.Expect(app.Status.History).To(And(HaveLen(2), HaveKey(int64(2)), HaveKey(int64(3))))
	g.Expect(app.Status.PreviousAttempt.History).To(And(HaveLen(2), HaveKey(int64(0)), HaveKey(int64(1))))
}
