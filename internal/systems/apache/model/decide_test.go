package model

import (
	"math"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

func driverIn(phase corev1.PodPhase, reason string, containers ...corev1.ContainerStatus) *corev1.Pod {
	return &corev1.Pod{Status: corev1.PodStatus{Phase: phase, Reason: reason, ContainerStatuses: containers}}
}

func exitedWith(name string, code int32) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: name, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}}
}

func TestDecide(t *testing.T) {
	const (
		requested, started, healthy = spark.ApacheDriverRequested, spark.ApacheDriverStarted, spark.ApacheRunningHealthy
		failed, succeeded           = spark.ApacheFailed, spark.ApacheSucceeded
		released, retained          = spark.ApacheResourceReleased, spark.ApacheTerminatedWithoutReleaseResources
		late                        = 301 * time.Second
	)
	up := corev1.ContainerStatus{Name: spark.DriverContainer, Ready: true}
	pending, running := driverIn(corev1.PodPending, ""), driverIn(corev1.PodRunning, "", up)
	rejected, collected := driverIn(corev1.PodFailed, "Evicted"), driverIn(corev1.PodFailed, "")
	serving, terminating, disrupted := running.DeepCopy(), running.DeepCopy(), running.DeepCopy()
	serving.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	disrupted.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}}
	terminating.DeletionTimestamp = &metav1.Time{}
	badInit := driverIn(corev1.PodPending, "", corev1.ContainerStatus{Name: spark.DriverContainer})
	badInit.Status.InitContainerStatuses = []corev1.ContainerStatus{exitedWith("init", 1)}

	fixed := func(s *situation) { s.fixed = true }
	timeout := func(m millis) func(*situation) { return func(s *situation) { s.tolerations.Timeouts.DriverStart = m } }
	retain := func(policy string) func(*situation) {
		return func(s *situation) { s.tolerations.RetainPolicy = policy }
	}

	for name, c := range map[string]struct {
		from   spark.ApacheSummary
		driver *corev1.Pod
		age    time.Duration
		with   func(*situation)
		do     action
		to     spark.ApacheSummary
	}{
		"new":                          {from: spark.ApacheSubmitted, do: requestDriver, to: requested},
		"pending":                      {from: requested, driver: pending, age: 300 * time.Second},
		"pending, fixed":               {from: requested, driver: pending, with: fixed},
		"container up":                 {from: requested, driver: serving, to: started},
		"not ready":                    {from: started, driver: running},
		"ready":                        {from: started, driver: serving, to: spark.ApacheDriverReady},
		"no executors to wait for":     {from: spark.ApacheDriverReady, driver: serving, to: healthy},
		"running has no timeout":       {from: healthy, driver: serving, age: late},
		"DisruptionTarget alone":       {from: healthy, driver: disrupted, with: fixed},
		"the defect, rejected":         {from: requested, driver: rejected},
		"the defect, node deleted":     {from: requested, driver: collected},
		"fixed, rejected":              {from: requested, driver: rejected, with: fixed, to: spark.ApacheDriverEvicted},
		"fixed, node deleted":          {from: requested, driver: collected, with: fixed, to: failed},
		"evicted with statuses":        {from: requested, driver: driverIn(corev1.PodFailed, "Evicted", exitedWith(spark.DriverContainer, 137)), to: spark.ApacheDriverEvicted},
		"the timeout hides the defect": {from: requested, driver: rejected, age: late, to: spark.ApacheDriverStartTimedOut},
		"timeout 0":                    {from: requested, driver: rejected, age: late, with: timeout(0)},
		"timeout negative":             {from: requested, driver: rejected, age: late, with: timeout(-1)},
		"timeout huge":                 {from: requested, driver: rejected, age: late, with: timeout(math.MaxInt64)},
		"never ready":                  {from: started, driver: running, age: late, to: spark.ApacheDriverReadyTimedOut},
		"vanished":                     {from: requested, to: failed},
		"succeeded":                    {from: healthy, driver: driverIn(corev1.PodSucceeded, "", exitedWith(spark.DriverContainer, 0)), to: succeeded},
		"done before its sidecar":      {from: healthy, driver: driverIn(corev1.PodRunning, "", corev1.ContainerStatus{Name: "log"}, exitedWith(spark.DriverContainer, 0)), to: succeeded},
		"failed before its sidecar":    {from: healthy, driver: driverIn(corev1.PodRunning, "", exitedWith(spark.DriverContainer, 1)), to: failed},
		"only the sidecar failed":      {from: healthy, driver: driverIn(corev1.PodRunning, "", exitedWith("log", 1), up)},
		"restarted":                    {from: healthy, driver: driverIn(corev1.PodRunning, "", corev1.ContainerStatus{RestartCount: 1}), to: failed},
		"init failed":                  {from: requested, driver: badInit, to: failed},
		"stopping":                     {from: failed, driver: collected, do: deleteDriver},
		"held by a finalizer":          {from: failed, driver: terminating, do: awaitDeletion},
		"held past the grace period":   {from: failed, driver: terminating, age: late, do: forceDeleteDriver, to: released},
		"gone":                         {from: succeeded, to: released},
		"retained always":              {from: succeeded, driver: running, with: retain("Always"), to: retained},
		"retained on failure":          {from: spark.ApacheDriverEvicted, driver: rejected, with: retain("OnFailure"), to: retained},
		"not retained on success":      {from: succeeded, driver: running, with: retain("OnFailure"), do: deleteDriver},
		"final":                        {from: retained, driver: rejected, age: late},
	} {
		t.Run(name, func(t *testing.T) {
			s := situation{current: c.from, driver: c.driver, now: time.Time{}.Add(c.age), tolerations: newApplication().Spec.Tolerations}
			if c.with != nil {
				c.with(&s)
			}
			g, d := NewWithT(t), decide(s)
			g.Expect(d.do).To(Equal(c.do))
			g.Expect(d.next.CurrentStateSummary).To(Equal(c.to))
		})
	}
}
