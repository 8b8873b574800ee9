package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify/history"
)

func TestAStallIsRecordedOnceAndALateTickIsNot(t *testing.T) {
	var clock time.Duration
	var gaps []history.Gap
	d := &stallDetector{
		now:    func() time.Duration { return clock },
		record: func(e history.Entry) { gaps = append(gaps, *e.Gap) },
	}

	for _, milliseconds := range []time.Duration{100, 400, 4500, 4500, 4600} {
		clock = milliseconds * time.Millisecond
		d.check()
	}
	NewWithT(t).Expect(gaps).To(Equal([]history.Gap{{Since: 500 * time.Millisecond}}))
}

// mortalCluster breaks when it is told to.
type mortalCluster struct {
	clusters.Cluster
	death chan error
}

func (c mortalCluster) Wait(ctx context.Context) error {
	select {
	case err := <-c.death:
		return err
	case <-ctx.Done():
		return nil
	}
}

func TestABrokenClusterEndsTheRunWithItsCause(t *testing.T) {
	g := NewWithT(t)
	cluster := mortalCluster{death: make(chan error)}
	r := &Runner{Options: Options{Cluster: cluster}, running: make(chan struct{}, 1), starting: make(chan struct{}, 1)}

	_, stop := r.supervise(t.Context())
	stop()
	g.Expect(r.Broken()).To(Succeed(), "the end of a run is no failure")

	ctx, stop := r.supervise(t.Context())
	defer stop()
	cluster.death <- errors.New("the kubelet died")
	<-ctx.Done()

	g.Expect(r.Broken()).To(MatchError("the cluster broke: the kubelet died"))
	g.Expect(r.admit(ctx, &scenario.Scenario{})).To(MatchError(r.Broken()), "no more arms start, though there is room")
}

func TestAnArmThatIsNotAdmittedHoldsNoPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		r := &Runner{running: make(chan struct{}, 2), starting: make(chan struct{}, 1)}
		g.Expect(r.admit(t.Context(), &scenario.Scenario{})).To(Succeed())

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		g.Expect(r.admit(ctx, &scenario.Scenario{})).To(MatchError(context.DeadlineExceeded))
		g.Expect(r.running).To(HaveLen(1))
	})
}

func TestJudgingPausesAfterAChangeButNotPastADeadline(t *testing.T) {
	for _, test := range []struct {
		changed               bool
		pause, deadline, want time.Duration
	}{
		{true, time.Second, time.Minute, time.Second},
		{true, time.Hour, time.Minute, time.Minute},
		{false, time.Second, time.Minute, time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			g := NewWithT(t)
			signal := make(chan struct{})
			if test.changed {
				close(signal)
			}

			began := time.Now()
			g.Expect(awaitChange(t.Context(), signal, test.pause, test.deadline)).To(Succeed())
			g.Expect(time.Since(began)).To(Equal(test.want))
		})
	}
}

func TestWhenAFinishedPodHasBeenReported(t *testing.T) {
	running := corev1.ContainerStatus{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}
	restarted := corev1.ContainerStatus{State: running.State, RestartCount: 1}
	ended := corev1.ContainerStatus{}
	pod := func(phase corev1.PodPhase, statuses ...corev1.ContainerStatus) corev1.Pod {
		return corev1.Pod{Status: corev1.PodStatus{Phase: phase, ContainerStatuses: statuses}}
	}
	alone, withSidecar := pod(corev1.PodRunning, running), pod(corev1.PodRunning, running, running)

	g := NewWithT(t)
	g.Expect(showsEnd(alone, alone)).To(BeFalse())
	g.Expect(showsEnd(alone, pod(corev1.PodRunning, ended))).To(BeFalse(), "its phase lags")
	g.Expect(showsEnd(alone, pod(corev1.PodSucceeded, ended))).To(BeTrue())
	g.Expect(showsEnd(alone, pod(corev1.PodRunning, restarted))).To(BeTrue())
	g.Expect(showsEnd(withSidecar, pod(corev1.PodRunning, ended, running))).To(BeTrue())
}

func TestAnArmDoesNotEndWhileTheKubeletIsRemovingAPod(t *testing.T) {
	const deleted = `"deletionTimestamp": "2026-01-01T00:00:00Z"`

	for _, test := range []struct {
		metadata string
		phase    corev1.PodPhase
		waits    bool
	}{
		{deleted, corev1.PodFailed, true},
		{deleted, corev1.PodRunning, false},
		{deleted + `, "finalizers": ["example.com/held"]`, corev1.PodFailed, false},
		{"", corev1.PodFailed, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			g := NewWithT(t)
			body := fmt.Sprintf(`{"metadata": {%s}, "status": {"phase": %q}}`, test.metadata, test.phase)
			pod := history.Object{Kind: "Pod", Name: "pi-driver", UID: "1", Body: []byte(body)}
			arm := &trial{recorder: history.NewRecorder(io.Discard, history.Header{})}
			arm.recorder.Record(history.Entry{Object: &pod})

			rested := make(chan error, 1)
			go func() { rested <- arm.awaitRemovals(t.Context()) }()
			synctest.Wait()
			g.Expect(len(rested) == 0).To(Equal(test.waits), body)

			removed := pod
			removed.Deleted = true
			arm.recorder.Record(history.Entry{Object: &removed})
			g.Expect(<-rested).To(Succeed())
		})
	}
}

func TestAnArmIsAtWorkOnceItsFirstPodIsAdmitted(t *testing.T) {
	g := NewWithT(t)
	write := func(resource string) history.Entry {
		return history.Entry{Request: &history.Request{Verb: "create", Resource: resource, Code: 201}}
	}
	pod := func(body string) history.Entry {
		return history.Entry{Object: &history.Object{Kind: "Pod", Body: []byte(body)}}
	}

	var start startTracker
	g.Expect(start.atWork(write("leases"))).To(BeFalse())
	g.Expect(start.atWork(write("pods"))).To(BeFalse())
	g.Expect(start.atWork(write("configmaps"))).To(BeFalse())
	g.Expect(start.atWork(pod(`{}`))).To(BeFalse())
	g.Expect(start.atWork(pod(`{"status": {"startTime": "2026-01-01T00:00:00Z"}}`))).To(BeTrue())

	g.Expect(new(startTracker).atWork(write("configmaps"))).To(BeTrue(), "an arm that makes no pod")
}
