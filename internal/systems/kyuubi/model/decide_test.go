package model

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/sparkgap/sparkgap/internal/spark"
)

func TestPodState(t *testing.T) {
	waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}
	pullFailed := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	exited := func(code int32) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
	}

	for name, c := range map[string]struct {
		phase              corev1.PodPhase
		container          corev1.ContainerState
		gone               bool
		byPod, byContainer appState
	}{
		"stranded":                {corev1.PodPending, waiting, false, appPending, appPending},
		"its pull failed":         {corev1.PodPending, pullFailed, false, appPending, appFailed},
		"running":                 {corev1.PodRunning, running, false, appRunning, appRunning},
		"failed, still waiting":   {corev1.PodFailed, waiting, false, appFailed, appFailed},
		"done before its sidecar": {corev1.PodRunning, exited(0), false, appRunning, appFinished},
		"done, sidecar failed":    {corev1.PodFailed, exited(0), false, appFailed, appFinished},
		"crashed":                 {corev1.PodFailed, exited(1), false, appFailed, appFailed},
		"no state":                {"", corev1.ContainerState{}, false, appUnknown, appUnknown},
		"deleted while pending":   {corev1.PodPending, waiting, true, appFailed, appFailed},
		"deleted after success":   {corev1.PodSucceeded, exited(0), true, appFinished, appFinished},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			pod := &corev1.Pod{Status: corev1.PodStatus{Phase: c.phase, ContainerStatuses: []corev1.ContainerStatus{
				{Name: spark.DriverContainer, State: c.container},
				{Name: "sidecar", State: exited(1)},
			}}}

			g.Expect(podState(pod, FromPod, c.gone)).To(Equal(c.byPod))
			g.Expect(podState(pod, FromContainer, c.gone)).To(Equal(c.byContainer))
		})
	}
}

func TestTheClientRetriesOnlyWhatMayPass(t *testing.T) {
	g := NewWithT(t)

	g.Expect(isRetried(io.ErrUnexpectedEOF)).To(BeTrue())
	g.Expect(isRetried(apierrors.NewServiceUnavailable(""))).To(BeTrue())
	g.Expect(isRetried(apierrors.NewTooManyRequests("", 1))).To(BeTrue())
	g.Expect(isRetried(apierrors.NewUnauthorized(""))).To(BeFalse())
}

func TestTheFirstSweepComesAfterAMinuteAtMost(t *testing.T) {
	g := NewWithT(t)

	g.Expect(firstSweep(time.Hour)).To(Equal(time.Minute))
	g.Expect(firstSweep(time.Second)).To(Equal(time.Second))
}

func TestAnAbsentApplicationIsUnknownUntilTheSubmitTimeout(t *testing.T) {
	g := NewWithT(t)

	g.Expect(absentState(30*time.Second, 30*time.Second)).To(Equal(appUnknown))
	g.Expect(absentState(31*time.Second, 30*time.Second)).To(Equal(appNotFound))
}

func TestASubmittedBatchFollowsItsApplication(t *testing.T) {
	g := NewWithT(t)

	for state, want := range map[appState]batchState{
		appPending:  batchRunning,
		appRunning:  batchRunning,
		appUnknown:  batchRunning,
		appFailed:   batchError,
		appFinished: batchFinished,
		appNotFound: batchFinished,
	} {
		g.Expect(monitored(state)).To(Equal(want), string(state))
	}
}

func TestCleanupKinds(t *testing.T) {
	g := NewWithT(t)

	for kind, deletes := range map[CleanupKind]struct{ finished, failed bool }{
		CleanupNone:      {},
		CleanupAll:       {finished: true, failed: true},
		CleanupCompleted: {finished: true},
	} {
		g.Expect(kind.deletes(appFinished)).To(Equal(deletes.finished), string(kind))
		g.Expect(kind.deletes(appFailed)).To(Equal(deletes.failed), string(kind))
	}
}

func TestTheSweeperVisitsOnlyPendingApplications(t *testing.T) {
	apps := map[string]app{
		"a": {pod: "pending", state: appPending},
		"b": {pod: "recovered", state: appRunning},
		"c": {pod: "failed", state: appFailed},
	}

	NewWithT(t).Expect(sweepable(apps)).To(ConsistOf("pending"))
}

func TestTheSweeperGoesByThePodsNameAndTheCount(t *testing.T) {
	g := NewWithT(t)

	for name, c := range map[string]struct {
		pod, reason string
		count       int32
		want        bool
	}{
		"at the threshold": {"d", "FailedMount", 30, true},
		"below it":         {"d", "FailedMount", 29, false},
		"another reason":   {"d", "FailedScheduling", 30, false},
		"another pod":      {"e", "FailedMount", 30, false},
	} {
		event := corev1.Event{
			InvolvedObject: corev1.ObjectReference{Name: c.pod, UID: "an earlier pod"},
			Reason:         c.reason,
			Count:          c.count,
		}

		g.Expect(stuck("d", []corev1.Event{event}, 30)).To(Equal(c.want), name)
	}
}

func TestDriverName(t *testing.T) {
	for args, want := range map[string]string{
		"app.jar":                                              "kyuubi-spark-t1-driver",
		"--name batch app.jar":                                 "kyuubi-spark-t1-driver",
		"app.jar --conf spark.app.name=its-own":                "kyuubi-spark-t1-driver",
		"--verbose -c spark.app.name=My__ETL app.jar":          "kyuubi-my-etl-t1-driver",
		"--class C --conf spark.app.name=7 a.jar":              "kyuubi-x-t1-driver",
		"--conf=spark.app.name=kyuubi_t1 app.jar":              "kyuubi-t1-driver",
		"-c spark.app.name=" + strings.Repeat("n", 253) + " a": "kyuubi-t1-driver",
	} {
		NewWithT(t).Expect(driverName(appName(strings.Fields(args)), "t1")).To(Equal(want), args)
	}
}

func TestDamagedMetadataIsNotANewBatch(t *testing.T) {
	g := NewWithT(t)
	path := filepath.Join(t.TempDir(), "batch.json")

	for _, content := range []string{"", `{"state":`, `{"state":"ODD"}`} {
		g.Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
		g.Expect(loadMetadata(path)).Error().To(MatchError(ContainSubstring("remove the file")))
	}
}
