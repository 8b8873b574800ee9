package adopter_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/adopter"
	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/internal/spark"
)

type world struct {
	app      adopter.Application
	pod      *corev1.Pod
	complete bool
	rules    adopter.Rules
}

func (w *world) failAsDuplicate() {
	w.app.State = "FAILED"
	w.app.ErrorMessage = "failed to run spark-submit: driver pod already exist"
	w.app.SubmissionAttempts = 1
	w.rules.RepairFailed = true
}

func (w *world) exit(container string) {
	exited := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
	w.pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: container, State: exited}}
}

func decide(change func(*world)) adopter.Decision {
	pod := gt.Driver("etl-driver",
		gt.Of(spark.KubeflowDialect, "etl", "uid"),
		gt.Label(spark.LabelKubeflowLaunched, "true"),
		gt.Label(spark.LabelKubeflowSubmissionID, "submission-of-etl-driver"))

	w := world{app: adopter.Application{Name: "etl", UID: "uid"}, pod: pod, complete: true}
	change(&w)

	exists := func(name string) bool { return w.complete && name == gt.ConfMap("etl-driver") }
	return adopter.Decide(w.app, w.pod, exists, w.rules)
}

func TestAdopts(t *testing.T) {
	for name, change := range map[string]func(*world){
		"a new application's driver":   func(*world) {},
		"one that has since succeeded": func(w *world) { w.pod.Status.Phase = corev1.PodSucceeded },
		"a failed one's, when asked":   (*world).failAsDuplicate,
		"before the failure is final":  func(w *world) { w.failAsDuplicate(); w.app.State = "SUBMISSION_FAILED" },
		"the first after a resumption": func(w *world) { w.app.State, w.app.Generation = "RESUMING", 2 },
		"the first after an edit":      func(w *world) { w.app.State, w.app.Generation = "PENDING_RERUN", 2 },
		"one seen to follow the last edit": func(w *world) {
			w.app.State, w.app.Generation, w.app.SubmittedGeneration = "RESUMING", 7, 7
		},
		"one that the REST submitter refused": func(w *world) {
			w.failAsDuplicate()
			w.app.ErrorMessage = "failed to submit spark application: DRIVER_POD_ALREADY_EXISTS (409)"
		},
	} {
		NewWithT(t).Expect(decide(change)).To(And(HaveField("Adopt", true), HaveField("Submission", adopter.Submission{
			PodName: "etl-driver", SubmissionID: "submission-of-etl-driver", SubmissionAttempts: 1, ExecutionAttempts: 1,
		})), name)
	}
}

func TestRefuses(t *testing.T) {
	for name, change := range map[string]func(*world){
		"an earlier application's pod": func(w *world) { w.app.UID = "later" },
		"a pod with no owner":          func(w *world) { w.app.UID, w.pod.OwnerReferences = "", nil },
		"the other operator's pod":     func(w *world) { w.pod.OwnerReferences[0].APIVersion = spark.Apache.String() },
		"another name in the label":    func(w *world) { w.pod.Labels[spark.LabelKubeflowApp] = "other" },
		"no submission id":             func(w *world) { delete(w.pod.Labels, spark.LabelKubeflowSubmissionID) },
		"an executor":                  func(w *world) { w.pod.Labels[spark.LabelRole] = spark.RoleExecutor },
		"a terminating pod":            func(w *world) { w.pod.DeletionTimestamp = &metav1.Time{} },
		"an opted-out pod":             func(w *world) { gt.Annotation(spark.AnnotationIgnore, "true")(w.pod) },
		"a half submission":            func(w *world) { w.complete = false },
		"no ConfigMap to go by":        func(w *world) { w.pod.Spec.Volumes = nil },
		"a held application":           func(w *world) { w.app.Held = true },
		"a submitted application":      func(w *world) { w.app.State = "SUBMITTED" },
		"a repair nobody asked for":    func(w *world) { w.failAsDuplicate(); w.rules.RepairFailed = false },
		"another failure":              func(w *world) { w.failAsDuplicate(); w.app.ErrorMessage = "driver container failed" },
		"a repair too late":            func(w *world) { w.failAsDuplicate(); w.pod.Status.Phase = corev1.PodSucceeded },
		"an edited spec":               func(w *world) { w.app.Generation = 2 },
		"an edit after the resumption": func(w *world) { w.app.State, w.app.Generation = "RESUMING", 3 },
		"an edit during a retry": func(w *world) {
			w.app.State, w.app.ExecutionAttempts, w.app.Generation = "PENDING_RERUN", 1, 2
		},
		"a repair after an edit":           func(w *world) { w.failAsDuplicate(); w.app.Generation = 2 },
		"a repair under a batch scheduler": func(w *world) { w.failAsDuplicate(); w.app.HasPodGroup = true },
		"a driver of another name":         func(w *world) { w.app.DriverName = "renamed" },
		"the last attempt's driver": func(w *world) {
			w.app.State, w.app.SubmissionID = "PENDING_RERUN", "submission-of-etl-driver"
		},
		"a pod that a label opts out": func(w *world) { w.pod.Labels[spark.AnnotationIgnore] = "true" },
		"a repair after a renamed container's exit": func(w *world) {
			w.failAsDuplicate()
			w.pod.Spec.Containers[0].Name = "from-a-template"
			w.exit("from-a-template")
		},
		"a repair with only a sidecar left": func(w *world) {
			w.failAsDuplicate()
			w.exit(spark.DriverContainer)
		},
	} {
		NewWithT(t).Expect(decide(change)).To(And(HaveField("Adopt", false), HaveField("Reason", Not(BeEmpty()))), name)
	}
}

func TestRevivesNothingWhosePodGroupTheOperatorRemoves(t *testing.T) {
	for name, inGroup := range map[string]gt.Change{
		"Volcano":           gt.Annotation("scheduling.k8s.io/group-name", "spark-etl-pg"),
		"scheduler plugins": gt.Label("scheduling.x-k8s.io/pod-group", "etl-pg"),
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			in := func(state string) adopter.Decision {
				return decide(func(w *world) {
					w.failAsDuplicate()
					w.app.State = state
					inGroup(w.pod)
				})
			}

			g.Expect(in("FAILED")).To(And(HaveField("Adopt", false), HaveField("Reason", ContainSubstring("PodGroup"))))
			g.Expect(in("SUBMISSION_FAILED").Adopt).To(BeTrue(), "the operator removes it only once the failure is final")
		})
	}
}
