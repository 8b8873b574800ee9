package diagnose

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// wanting makes the job a running application that wants that many executors.
func (w *world) wanting(executors int) *spark.App {
	run(w.pod)
	app := w.kubeflow("RUNNING", "")
	app.Executors.Least = executors
	return app
}

// addUnscheduledExecutor adds one that has been waiting for that many minutes.
func (w *world) addUnscheduledExecutor(minutes int) {
	executor := w.addExecutor()
	executor.CreationTimestamp, executor.Spec.NodeName = ago(minutes), ""
	executor.Status = corev1.PodStatus{Phase: corev1.PodPending}
}

func TestNothingWaitsForEver(t *testing.T) {
	const day = 24 * 60

	judgeEach(t, "job-driver", []example{
		{"unscheduled", "blocked unscheduled", func(w *world) { w.unschedule(); w.pod.CreationTimestamp = ago(day) }},
		{"gated", "blocked scheduling-gated", func(w *world) { w.gate("example.com/queue"); w.pod.CreationTimestamp = ago(day) }},
		{"behind a queue's gate", "waiting scheduling-gated", func(w *world) { w.gate("example.com/queue") }},
		{"behind Spark's own gate", "wedged gate-left-behind", func(w *world) { w.gate("spark.apache.org/gate") }},
		{"init container", "blocked initializing", func(w *world) {
			w.pod.Status.InitContainerStatuses = []corev1.ContainerStatus{sidecar()}
			w.pod.Status.InitContainerStatuses[0].State.Running.StartedAt = ago(day)
		}},
	})

	old := func(w *world, state string) *spark.App {
		w.dropDriver()
		app := w.kubeflow(state, "")
		app.Status.Since = ago(day).Time
		return app
	}
	judgeEach(t, "job", []example{
		{"invalidating", "blocked between-attempts", func(w *world) { old(w, "INVALIDATING") }},
		{"a long job that has just ended", "waiting between-attempts", func(w *world) {
			old(w, "PENDING_RERUN")
			w.Events[Key{spark.ApplicationKind, ns, "job"}] = []Event{{Reason: "SparkDriverFailed", Last: ago(1).Time}}
		}},
		{"suspended", "waiting suspended", func(w *world) { old(w, "SUSPENDED").Suspended = true }},
		{"never completed", "blocked stale-status", func(w *world) { old(w, "SUCCEEDING") }},
		{"submitted again and again", "blocked submission-failed", func(w *world) { old(w, "SUBMISSION_FAILED").Status.Since = now }},
	})
}

func TestADriverIsJudgedWithItsExecutors(t *testing.T) {
	young := func(executor *corev1.Pod, id string) {
		executor.Labels[labelExecutorID] = id
		executor.Status.ContainerStatuses[0].State.Running.StartedAt = ago(1)
	}

	examples := []example{
		{"at work", "healthy running", func(w *world) { w.wanting(1); w.addExecutor() }},
		{"wants none", "healthy running", func(w *world) { w.wanting(0) }},
		{"never had one", "blocked no-executors", func(w *world) { w.wanting(2) }},
		{"too young to have one", "healthy running", func(w *world) { w.wanting(2); young(w.pod, "") }},
		{"pods not all seen", "healthy running", func(w *world) { w.wanting(2); clear(w.Coverage) }},
		{"has none left", "unknown executors-gone", func(w *world) { w.wanting(2).Executors.Seen = 2 }},
		{"unscheduled", "waiting executors-stuck", func(w *world) { w.wanting(1); w.addUnscheduledExecutor(30) }},
		{"long unscheduled", "blocked executors-stuck", func(w *world) { w.wanting(1); w.addUnscheduledExecutor(300) }},
		{"bad image", "blocked executors-stuck", func(w *world) { w.wanting(0); waits(w.addExecutor(), "ErrImagePull", "") }},
		{"recorded failures", "blocked executors-failing", func(w *world) { w.wanting(1).Executors.Failed = 3 }},
		{"replaced again and again", "blocked executors-failing", func(w *world) { w.wanting(1); young(w.addExecutor(), "9") }},
		{"replaced long ago", "healthy running", func(w *world) { w.wanting(1); w.addExecutor().Labels[labelExecutorID] = "9" }},
		{"dynamic allocation", "healthy running", func(w *world) { w.wanting(1).Executors.Dynamic = true; young(w.addExecutor(), "9") }},
		{"without its toleration", "inconsistent spec-not-honoured", func(w *world) {
			w.wanting(1).Executors.Declared.Tolerations = []corev1.Toleration{{Key: "spot"}}
			w.addExecutor()
		}},
	}
	t.Run("driver", func(t *testing.T) { judgeEach(t, "job-driver", examples) })
	t.Run("application", func(t *testing.T) { judgeEach(t, "job", examples) })

	judgeEach(t, "job-driver", []example{
		{"no application, and its settings want some", "blocked no-executors", func(w *world) {
			run(w.pod)
			w.Allocations = map[Key]spark.Allocation{{KindConfigMap, ns, confMap}: {Least: 2}}
		}},
	})
}

func TestADriverWithoutItsApplication(t *testing.T) {
	launched := func(w *world) {
		run(w.pod)
		w.pod.Labels[spark.LabelKubeflowApp] = "job"
	}
	listed := func(w *world) { w.Coverage[ApplicationScope(spark.KubeflowDialect, ns)] = All }

	judgeEach(t, "job-driver", []example{
		{"gone", "inconsistent application-gone", func(w *world) { launched(w); listed(w) }},
		{"there", "healthy running", func(w *world) { launched(w); listed(w); w.wanting(0) }},
		{"only the other operator's were listed", "unknown application-not-seen", func(w *world) {
			launched(w)
			w.Coverage[ApplicationScope(spark.ApacheDialect, ns)] = All
		}},
		{"owned, and not dumped", "healthy running", func(w *world) { launched(w); w.wanting(0); w.Apps = nil }},
	})
}

func TestTwoDriversOfAnAirflowTask(t *testing.T) {
	differingIn := func(label string) func(*world) {
		return func(w *world) {
			for i, pod := range []*corev1.Pod{w.pod, w.addPod("twin", spark.RoleDriver)} {
				pod.Labels["dag_id"], pod.Labels["run_id"], pod.Labels["task_id"] = "dag", "run", "task"
				pod.Labels[label] = fmt.Sprint(i)
				run(pod)
			}
		}
	}

	judgeEach(t, "job-driver", []example{
		{"a retry", "inconsistent duplicate-driver", differingIn("try_number")},
		{"a mapped task", "healthy running", differingIn("map_index")},
		{"another run", "healthy running", differingIn("run_id")},
	})
}

func TestTheEventsOfADriverThatIsGone(t *testing.T) {
	const stopping = "Stopping container " + spark.DriverContainer
	killed := func(w *world) {
		w.event(50, "Started", "Started container "+spark.DriverContainer)
		w.event(9, "Killing", stopping)
		w.dropDriver()
	}
	reaped := func(w *world) {
		w.event(9, "FailedMount", spark.ConfVolume)
		w.dropDriver()
	}

	judgeEach(t, "job-driver", []example{
		{"deleted", "finished driver-deleted", killed},
		{"preempted", "finished evicted", func(w *world) { killed(w); w.event(9, "Preempted", "") }},
		{"spared", "finished driver-deleted", func(w *world) { killed(w); w.event(30, "TaintManagerEviction", "Cancelling deletion") }},
		{"never started", "finished failed-before-start", reaped},
		{"perhaps not dumped", "unknown driver-not-seen", func(w *world) { reaped(w); clear(w.Coverage) }},
		{"not Spark's", " ", func(w *world) { w.event(9, "Evicted", ""); w.dropDriver() }},
	})

	judgeEach(t, "job", []example{
		{"completed", "unknown success-in-doubt", func(w *world) { w.kubeflow("COMPLETED", ""); killed(w) }},
		{"completed by the next driver", "finished succeeded", func(w *world) {
			w.kubeflow("COMPLETED", "")
			killed(w)
			w.event(8, "Started", "").About = "next"
		}},
		{"a sidecar was stopped", "finished succeeded", func(w *world) {
			w.kubeflow("COMPLETED", "")
			w.event(9, "Killing", "Stopping container proxy")
			w.dropDriver()
		}},
		{"deleted", "finished driver-deleted", func(w *world) { w.kubeflow("FAILED", "driver pod not found"); killed(w) }},
		{"deleted, and its exit was seen", "finished driver-deleted", func(w *world) {
			w.kubeflow("FAILED", "ExitCode: 143").Status.Since = ago(9).Time
			killed(w)
		}},
		{"deleted after the failure", "finished failed", func(w *world) { w.apache("Failed"); killed(w) }},
		{"reaped", "finished failed-before-start", func(w *world) { w.kubeflow("FAILED", "driver pod not found"); reaped(w) }},
	})
}

func TestSchedulesAndServers(t *testing.T) {
	schedule := func(w *world, dueMinutesAgo int) *Schedule {
		s := &Schedule{ObjectMeta: metav1.ObjectMeta{Name: "job", Namespace: ns, CreationTimestamp: ago(600)}}
		s.Status.ScheduleState, s.Status.NextRun = "Scheduled", ago(dueMinutesAgo)
		w.Schedules = map[Key]*Schedule{{}: s}
		return s
	}
	server := func(w *world, state string) {
		s := &Connect{ObjectMeta: metav1.ObjectMeta{Name: "job", Namespace: ns, CreationTimestamp: ago(60)}}
		s.Status.State, s.Status.Server.PodName = state, w.pod.Name
		w.Connects = map[Key]*Connect{{}: s}
		w.pod.Labels[spark.LabelRole] = roleConnectServer
	}

	judgeEach(t, "job", []example{
		{"due later", "healthy scheduled", func(w *world) { schedule(w, -5) }},
		{"overdue", "blocked run-overdue", func(w *world) { schedule(w, 5) }},
		{"suspended", "waiting suspended", func(w *world) { schedule(w, 500).Spec.Suspend = true }},
		{"behind its last run", "waiting run-overdue", func(w *world) {
			s := schedule(w, 5)
			s.Spec.ConcurrencyPolicy, s.Status.LastRunName = "Forbid", "job-1"
		}},
		{"server ready", "healthy running", func(w *world) { server(w, "Ready"); run(w.pod) }},
		{"server not ready", "blocked server-down", func(w *world) { server(w, "NotReady"); run(w.pod) }},
		{"server evicted", "blocked server-down", func(w *world) { server(w, "NotReady"); w.reject() }},
		{"server crashes", "blocked container-error", func(w *world) { server(w, "NotReady"); waits(w.pod, "CrashLoopBackOff", "") }},
		{"server gone", "inconsistent driver-gone", func(w *world) { server(w, "Ready"); w.dropDriver() }},
	})
}

func TestLeakedConfigMaps(t *testing.T) {
	unowned := func(w *world) {
		w.Unowned = map[Key]*metav1.ObjectMeta{{KindConfigMap, ns, confMap}: {Name: confMap, Namespace: ns, CreationTimestamp: ago(60)}}
	}

	judgeEach(t, confMap, []example{
		{"mounted", " ", unowned},
		{"left", "blocked leaked-configmap", func(w *world) { unowned(w); w.dropDriver() }},
		{"pods not seen", "unknown leaked-configmap", func(w *world) { unowned(w); w.dropDriver(); clear(w.Coverage) }},
	})
}

func TestTheSchedulersWordIsEvidence(t *testing.T) {
	w := newWorld()
	w.unschedule()
	w.pod.Annotations = map[string]string{"scheduling.k8s.io/group-name": "gang"}
	w.event(50, "NotTriggerScaleUp", "max node group size reached")
	w.Events[Key{KindPodGroup, ns, "gang"}] = []Event{{Reason: "Unschedulable", Message: "queue resource quota insufficient"}}
	w.Events[Key{KindWorkload, ns, "pod-job-driver"}] = []Event{{Reason: "Pending", Message: "insufficient unused quota"}}

	NewWithT(t).Expect(w.finding("job-driver").Evidence).To(ContainElements(
		HaveSuffix("max node group size reached"), HaveSuffix("quota insufficient"), HaveSuffix("unused quota")))
}

func TestAdviceFitsTheCase(t *testing.T) {
	for name, test := range map[string]struct {
		object, command string
		arrange         func(*world)
	}{
		"a driver that no application owns is failed": {"job-driver", "patch pod/job-driver", (*world).dropConfigMap},
		"one with no kubelet is deleted":              {"job-driver", "delete pod/job-driver", func(w *world) { w.dropConfigMap(); w.unschedule() }},
		"an operator that will finish the submission": {"job-driver", "get pods -A", func(w *world) { w.dropConfigMap(); w.apache("Submitted") }},
		"a failure beside a young driver that can never start": {"job", "replace --force", func(w *world) {
			w.kubeflow("FAILED", "driver pod already exist")
			w.dropConfigMap()
			w.pod.CreationTimestamp = ago(1)
		}},
		"the adopter, for a new application": {"job", "--enable adopter", func(w *world) { w.kubeflow("", ""); run(w.pod) }},
		"the adopter, for a rerun":           {"job", "--enable adopter", func(w *world) { w.kubeflow("PENDING_RERUN", ""); run(w.pod) }},
		"a rerun that its last driver holds up": {"job", "delete pod/job-driver", func(w *world) {
			w.kubeflow("PENDING_RERUN", "")
			exit(w.pod, corev1.PodSucceeded, 0, 9)
		}},
		"no adopter, for a failed one": {"job", "pod/job-driver --watch", func(w *world) {
			w.kubeflow("FAILED", "driver pod already exist")
			run(w.pod)
		}},
		"no log of a driver that never ran": {"job", "replace --force", func(w *world) { w.apache("DriverEvicted"); w.reject() }},
		"no log of a driver that is gone":   {"job", "describe sparkapplication.spark.apache.org/job", func(w *world) { w.apache("Failed"); w.dropDriver() }},
		"the log of one that ran":           {"job", "logs pod/job-driver", func(w *world) { w.apache("Failed"); exit(w.pod, corev1.PodFailed, 1, 9) }},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			test.arrange(w)
			NewWithT(t).Expect(w.finding(test.object).Command).To(ContainSubstring(test.command))
		})
	}
}

func TestACommandNamesItsClusterAndQuotesWhatItWasGiven(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	w := newWorld()
	w.pod.Name = "--all; echo"
	exit(w.pod, corev1.PodFailed, 1, 9)

	findings := Diagnose(w.Snapshot, Options{Now: now, Kubeconfig: "/home/me/my config", Context: "prod"})
	NewWithT(t).Expect(findings[0].Command).To(HavePrefix("kubectl --kubeconfig ~/'my config' --context prod -n etl logs 'pod/--all; echo' "))
}

func TestAllAdviceEndsWithACommand(t *testing.T) {
	c := newCluster(&Snapshot{}, Options{})
	for cause, help := range helps {
		f := Finding{Help: help}
		c.advise(&f)

		g := NewWithT(t)
		g.Expect(help.Command == "").To(Equal(help.Advice == ""), string(cause))
		g.Expect(f.Advice).To(HaveSuffix(f.Command))
		g.Expect(strings.ReplaceAll(f.Command, "$(", "")).NotTo(ContainSubstring("$"), "every variable is known")
	}
}
