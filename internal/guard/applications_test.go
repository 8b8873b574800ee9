package guard_test

import (
	"net/http"
	"os"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/remedy/control"
	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/internal/spark"
	apache "github.com/sparkgap/sparkgap/internal/systems/apache/model"
)

func (r *rig) installCRDs() {
	kubeflow, err := os.ReadFile("testdata/kubeflow-crd.yaml")
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(gt.InstallCRD(r.ctx, r.dynamic, spark.Kubeflow, kubeflow)).To(Succeed())
	r.Expect(gt.InstallCRD(r.ctx, r.dynamic, spark.Apache, apache.CRD)).To(Succeed())
}

// application creates one, and returns the change that makes a driver its own.
func (r *rig) application(operator schema.GroupVersion, name string) gt.Change {
	app, err := gt.Applications(r.dynamic, operator).Namespace(r.namespace).Create(r.ctx, gt.Application(operator, name), metav1.CreateOptions{})
	r.Expect(err).NotTo(HaveOccurred())
	return gt.Of(operator, name, app.GetUID())
}

// setStatus plays the operator.
func (r *rig) setStatus(operator schema.GroupVersion, name, patch string) {
	r.ok(gt.Applications(r.dynamic, operator).Namespace(r.namespace).Patch(r.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status"))
}

func (r *rig) read(operator schema.GroupVersion, name string, into any) {
	app, err := gt.Applications(r.dynamic, operator).Namespace(r.namespace).Get(r.ctx, name, metav1.GetOptions{})
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(control.Decode(app, into)).To(Succeed())
}

func (r *rig) kubeflowStatus(name string) spark.KubeflowStatus {
	var app spark.KubeflowApplication
	r.read(spark.Kubeflow, name, &app)
	return app.Status
}

func (r *rig) apacheStatus(name string) spark.ApacheStatus {
	var app spark.ApacheApplication
	r.read(spark.Apache, name, &app)
	return app.Status
}

func (r *rig) loseSubmission(name string) *corev1.Pod {
	return r.submit(name+"-driver", gt.Gated, r.application(spark.Kubeflow, name))
}

func (r *rig) rejected() gt.Change {
	nodes, err := r.client.CoreV1().Nodes().List(r.ctx, metav1.ListOptions{})
	r.Expect(err).NotTo(HaveOccurred())
	return gt.Rejected(nodes.Items[0].Name)
}

func (r *rig) rejectDriver(name string) {
	owner := r.application(spark.Apache, name)
	r.setStatus(spark.Apache, name, gt.DriverRequested)
	r.submit(name+"-0-driver", owner, r.rejected())
}

const failedAsDuplicate = `{"status": {"submissionID": "second", "submissionAttempts": 1, "terminationTime": "2026-01-01T00:00:00Z",
	"applicationState": {"state": "FAILED", "errorMessage": "failed to run spark-submit: driver pod already exist"}}}`

func TestAdopter(t *testing.T) {
	r := newRig(t)
	r.installCRDs()
	r.wedge("half-driver", gt.Gated, r.application(spark.Kubeflow, "half"))
	r.application(spark.Kubeflow, "foreign")
	r.submit("foreign-driver", gt.Gated, gt.Of(spark.Kubeflow, "foreign", "an-earlier-uid"), func(pod *corev1.Pod) {
		pod.OwnerReferences = append(pod.OwnerReferences, metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: r.namespace, UID: r.namespaceUID()})
	})
	r.loseSubmission("failed")
	r.setStatus(spark.Kubeflow, "failed", failedAsDuplicate)
	r.loseSubmission("ordinary")
	g := r.guard()
	r.Expect(g.once("--apply", "--enable", "adopter", "--adopt-after", "1h")).To(Equal(exit.OK))
	r.setStatus(spark.Kubeflow, "ordinary", `{"status": {"applicationState": {"state": "SUBMITTED"}}}`)

	g.start("--apply", "--enable", "adopter")
	pod := r.loseSubmission("lost")
	r.Eventually(g.steps).Should(Equal([]string{"intent lost", "acted lost", "cleared lost"}))
	r.Expect(r.kubeflowStatus("lost")).To(Equal(spark.KubeflowStatus{
		ApplicationState: spark.KubeflowApplicationState{State: spark.KubeflowSubmitted}, DriverInfo: spark.KubeflowDriverInfo{PodName: "lost-driver"},
		SubmissionID: "submission-of-lost-driver", SubmissionAttempts: 1, ExecutionAttempts: 1, LastSubmissionAttemptTime: pod.CreationTimestamp,
	}))
	r.Expect(r.events("lost")).To(ContainElement(HaveField("Reason", "DriverAdopted")))
	r.Expect(r.writes()).To(ConsistOf("patch sparkapplications/status lost"))

	r.complete("half-driver")
	r.Eventually(r.kubeflowStatus).WithArguments("half").Should(HaveField("ApplicationState.State", spark.KubeflowSubmitted))

	g.kill()
	g.start("--apply", "--enable", "adopter", "--repair-failed")
	r.Eventually(r.kubeflowStatus).WithArguments("failed").Should(And(
		HaveField("ApplicationState", spark.KubeflowApplicationState{State: spark.KubeflowSubmitted}),
		HaveField("SubmissionID", "submission-of-failed-driver"), HaveField("SubmissionAttempts", int32(1)), HaveField("TerminationTime", BeZero())))
	r.Expect(r.kubeflowStatus("foreign")).To(BeZero())
}

func TestAdopterLeavesAHalfSubmittedDriverToTheReaper(t *testing.T) {
	r := newRig(t)
	r.installCRDs()
	r.guard().start("--apply", "--enable", "adopter,reaper")
	r.wedge("half-driver", gt.Gated, r.application(spark.Kubeflow, "half"))
	r.loseSubmission("lost")
	r.Eventually(r.writes).Should(ConsistOf("delete pods half-driver", "patch sparkapplications/status lost"))
}

func TestObserver(t *testing.T) {
	r := newRig(t)
	r.installCRDs()
	// The first attempt's driver is kept, and the second attempt's has yet to be seen.
	owner := r.application(spark.Apache, "restarted")
	r.setStatus(spark.Apache, "restarted", gt.DriverRequested)
	r.setStatus(spark.Apache, "restarted", `{"status": {"currentAttemptSummary": {"attemptInfo": {"id": 1}}}}`)
	r.submit("restarted-0-driver", owner, r.rejected())
	// The operator can see this end for itself.
	owner = r.application(spark.Apache, "visible")
	r.setStatus(spark.Apache, "visible", gt.DriverRequested)
	r.submit("visible-0-driver", owner, gt.Annotation("sparkgap.dev/exit-code", "1"))
	r.awaitPhase("restarted-0-driver", corev1.PodFailed)
	r.awaitPhase("visible-0-driver", corev1.PodFailed)

	g := r.guard().start("--apply", "--enable", "observer", "--grace", "1h")
	r.rejectDriver("etl")
	r.Eventually(g.steps).Should(Equal([]string{"intent etl", "acted etl", "cleared etl"}))
	status := r.apacheStatus("etl")
	r.Expect(status.CurrentState).To(And(HaveField("CurrentStateSummary", spark.ApacheFailed), HaveField("Message", ContainSubstring("NodeAffinity"))))
	r.Expect(status.StateTransitionHistory).To(And(HaveLen(3), HaveKeyWithValue(int64(2), status.CurrentState)))
	r.Expect(r.writes()).To(ConsistOf("patch sparkapplications/status etl"))

	g.kill()
	g.start("--apply", "--enable", "observer")
	r.Eventually(r.writes).Should(ConsistOf("patch sparkapplications/status etl", "patch sparkapplications/status visible"))
}

func TestRepairsYieldToTheOperator(t *testing.T) {
	for remedy, test := range map[string]struct {
		stage    func(*rig)
		operator schema.GroupVersion
		status   string
	}{
		"adopter":  {func(r *rig) { r.loseSubmission("etl") }, spark.Kubeflow, `{"status": {"applicationState": {"state": "RUNNING"}}}`},
		"observer": {func(r *rig) { r.rejectDriver("etl") }, spark.Apache, `{"status": {"currentState": {"currentStateSummary": "Failed"}}}`},
	} {
		t.Run(remedy+" overtaken", func(t *testing.T) {
			r := newRig(t)
			r.installCRDs()
			g := r.guard().start("--apply", "--enable", remedy)
			hold := g.inject(apiproxy.Hold, "patch", "sparkapplications/status")
			test.stage(r)
			r.Eventually(hold.Fired()).Should(BeClosed())
			r.setStatus(test.operator, "etl", test.status)
			hold.Release()
			r.Eventually(g.steps).Should(HaveExactElements("intent etl", "write-failed etl", BeElementOf("recovered etl", "closed etl")))
			r.Expect(r.writes()).To(BeEmpty())
		})
		t.Run(remedy+" dry run", func(t *testing.T) {
			r := newRig(t)
			r.installCRDs()
			g := r.guard().start("--enable", remedy)
			test.stage(r)
			r.Eventually(g.steps).Should(ConsistOf("would-act etl"))
			r.annotateNamespace("true")
			r.Expect(g.once("--apply", "--enable", remedy)).To(Equal(exit.OK))
			r.setStatus(test.operator, "etl", test.status)
			r.Eventually(g.steps).Should(ConsistOf("would-act etl", "recovered etl"))
			r.Expect(r.writes()).To(BeEmpty())
		})
	}
}

func TestStartNamesTheCure(t *testing.T) {
	for cure, test := range map[string]struct {
		remedy, resource string
		code             int
	}{
		"does not serve sparkapplications.spark.apache.org: install the operator's CRD": {"observer", "sparkapplications", http.StatusNotFound},
		"grant get, list and watch on configmaps":                                       {"reaper", "configmaps", http.StatusForbidden},
	} {
		t.Run(test.remedy, func(t *testing.T) {
			g := newRig(t).guard()
			g.inject(apiproxy.Answer, "list", test.resource, func(f *apiproxy.Fault) { f.Code = test.code })
			g.Expect(g.exitCode(g.launch("--enable", test.remedy))).To(Equal(exit.Inconclusive))
			g.Expect(g.log()).To(ContainSubstring(cure))
		})
	}
}
