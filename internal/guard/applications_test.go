//go:build !unit

package guard_test

import (
	"encoding/json"
	"net/http"
	"os"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/internal/spark"
	apache "github.com/sparkgap/sparkgap/internal/systems/apache/model"
)

var crds = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1",
	Resource: "customresourcedefinitions"}

// installCRDs creates both operators' definitions, unless another test has, and waits until they are served.
func (r *rig) installCRDs() {
	kubeflow, err := os.ReadFile("testdata/kubeflow-crd.yaml")
	r.Expect(err).NotTo(HaveOccurred())

	manifests := map[*spark.Dialect][]byte{spark.KubeflowDialect: kubeflow, spark.ApacheDialect: apache.CRD}
	for operator, manifest := range manifests {
		var crd unstructured.Unstructured
		r.Expect(yaml.Unmarshal(manifest, &crd)).To(Succeed())

		_, err := r.dynamic.Resource(crds).Create(r.ctx, &crd, metav1.CreateOptions{})
		if !apierrors.IsAlreadyExists(err) {
			r.Expect(err).NotTo(HaveOccurred())
		}
		r.Eventually(r.applications(operator).List).WithArguments(r.ctx, metav1.ListOptions{}).ShouldNot(BeNil())
	}
}

func (r *rig) applications(operator *spark.Dialect) dynamic.ResourceInterface {
	return r.dynamic.Resource(operator.Resource).Namespace(r.namespace)
}

// application creates one, and returns the change that makes a driver its own.
func (r *rig) application(operator *spark.Dialect, name string) gt.Change {
	return r.applicationWith(operator, name, map[string]any{"runtimeVersions": map[string]any{"sparkVersion": "4.0.0"}})
}

func (r *rig) applicationWith(operator *spark.Dialect, name string, spec map[string]any) gt.Change {
	app, err := r.applications(operator).Create(r.ctx, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": operator.APIVersion(),
		"kind":       operator.Kind,
		"metadata":   map[string]any{"name": name},
		"spec":       spec,
	}}, metav1.CreateOptions{})
	r.Expect(err).NotTo(HaveOccurred())

	return ownedBy(operator, name, app.GetUID())
}

func ownedBy(operator *spark.Dialect, app string, uid types.UID) gt.Change {
	return func(pod *corev1.Pod) {
		gt.Of(operator, app, uid)(pod)

		if operator == spark.KubeflowDialect {
			pod.Labels[spark.LabelKubeflowLaunched] = "true"
			pod.Labels[spark.LabelKubeflowSubmissionID] = "submission-of-" + pod.Name
		}
	}
}

// setStatus plays the operator.
func (r *rig) setStatus(operator *spark.Dialect, name, patch string) {
	r.ok(r.applications(operator).Patch(r.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{},
		"status"))
}

func apacheState(state spark.ApacheSummary) string {
	return `{"status": {"currentState": {"currentStateSummary": "` + string(state) + `"}}}`
}

func (r *rig) kubeflowStatus(name string) spark.KubeflowStatus {
	object, err := r.applications(spark.KubeflowDialect).Get(r.ctx, name, metav1.GetOptions{})
	r.Expect(err).NotTo(HaveOccurred())

	body, err := object.MarshalJSON()
	r.Expect(err).NotTo(HaveOccurred())

	var app spark.KubeflowApplication
	r.Expect(json.Unmarshal(body, &app)).To(Succeed())
	return app.Status
}

func (r *rig) loseSubmission(name string) *corev1.Pod {
	return r.submit(name+"-driver", gt.Gated, r.application(spark.KubeflowDialect, name))
}

// requestDriver creates an Apache application as its operator leaves it after creating a driver.
func (r *rig) requestDriver(name string) gt.Change {
	owner := r.application(spark.ApacheDialect, name)
	r.setStatus(spark.ApacheDialect, name, apacheState(spark.ApacheDriverRequested))
	return owner
}

// failUnstarted makes a driver that has failed with no container statuses, as one on a deleted node does. It has no
// kubelet, which would fill them in as soon as anything touched the pod.
func (r *rig) failUnstarted(name string, owner gt.Change) {
	r.submit(name, gt.Gated, owner)

	failed := []byte(`{"status": {"phase": "Failed"}}`)
	r.ok(r.pods.Patch(r.ctx, name, types.MergePatchType, failed, metav1.PatchOptions{}, "status"))
}

func (r *rig) hideDriversEnd(name string) { r.failUnstarted(name+"-0-driver", r.requestDriver(name)) }

const failedAsDuplicate = `{"status": {
	"submissionID": "second", "submissionAttempts": 1, "terminationTime": "2026-01-01T00:00:00Z",
	"applicationState": {"state": "FAILED", "errorMessage": "failed to run spark-submit: driver pod already exist"}}}`

func TestAdopter(t *testing.T) {
	r := newRig(t)
	r.installCRDs()
	r.wedge("half-driver", gt.Gated, r.application(spark.KubeflowDialect, "half"))

	r.application(spark.KubeflowDialect, "foreign")
	r.submit("foreign-driver", gt.Gated, ownedBy(spark.KubeflowDialect, "foreign", "an-earlier-uid"),
		func(pod *corev1.Pod) {
			pod.OwnerReferences = append(pod.OwnerReferences,
				metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: r.namespace, UID: r.namespaceUID()})
		})

	r.loseSubmission("failed")
	r.setStatus(spark.KubeflowDialect, "failed", failedAsDuplicate)

	r.loseSubmission("ordinary")

	g := r.guard()
	r.Expect(g.once("--apply", "--enable", "adopter", "--adopt-after", "1h")).To(Equal(exit.OK))

	r.setStatus(spark.KubeflowDialect, "ordinary", `{"status": {"applicationState": {"state": "SUBMITTED"}}}`)

	g.start("--apply", "--enable", "adopter")
	pod := r.loseSubmission("lost")
	r.Eventually(g.steps).Should(Equal([]string{"intent lost", "acted lost", "cleared lost"}))
	r.Expect(r.kubeflowStatus("lost")).To(Equal(spark.KubeflowStatus{
		ApplicationState:          spark.KubeflowApplicationState{State: spark.KubeflowSubmitted},
		DriverInfo:                spark.KubeflowDriverInfo{PodName: "lost-driver"},
		SubmissionID:              "submission-of-lost-driver",
		SubmissionAttempts:        1,
		ExecutionAttempts:         1,
		LastSubmissionAttemptTime: pod.CreationTimestamp,
	}))
	r.Expect(r.events("lost")).To(ContainElement(HaveField("Reason", "DriverAdopted")))
	r.Expect(r.writes()).To(ConsistOf("patch sparkapplications/status lost"))

	r.complete("half-driver")
	r.Eventually(r.kubeflowStatus).WithArguments("half").Should(
		HaveField("ApplicationState.State", spark.KubeflowSubmitted))

	g.kill()
	g.start("--apply", "--enable", "adopter", "--repair-failed")
	r.Eventually(r.kubeflowStatus).WithArguments("failed").Should(And(
		HaveField("ApplicationState", spark.KubeflowApplicationState{State: spark.KubeflowSubmitted}),
		HaveField("SubmissionID", "submission-of-failed-driver"), HaveField("SubmissionAttempts",
			int32(1)), HaveField("TerminationTime", BeZero())))
	r.Expect(r.kubeflowStatus("foreign")).To(BeZero())
}

func TestAdopterFollowsAnApplicationThroughItsEdits(t *testing.T) {
	r := newRig(t)
	r.installCRDs()
	owner := r.application(spark.KubeflowDialect, "etl")
	r.editApplication("etl", `{"spec": {"suspend": true}}`)
	r.setStatus(spark.KubeflowDialect, "etl", `{"status": {"applicationState": {"state": "SUSPENDED"}}}`)
	g := r.guard().start("--apply", "--enable", "adopter")

	r.editApplication("etl", `{"spec": {"suspend": false}}`)
	r.setStatus(spark.KubeflowDialect, "etl", `{"status": {"applicationState": {"state": "RESUMING"}}}`)
	r.submit("etl-driver", gt.Gated, owner)
	r.Eventually(g.steps).Should(ContainElement("cleared etl"))

	r.submit("old-driver", gt.Gated, r.application(spark.KubeflowDialect, "old"),
		func(pod *corev1.Pod) { pod.OwnerReferences = nil })
	r.Eventually(g.log).Should(MatchRegexp(`/old .*up to release 2.3`))
	r.Expect(r.writes()).To(ConsistOf("patch sparkapplications/status etl"))
}

func TestAdopterLeavesAHalfSubmittedDriverToTheReaper(t *testing.T) {
	r := newRig(t)
	r.installCRDs()
	r.guard().start("--apply", "--enable", "adopter,reaper")
	r.wedge("half-driver", gt.Gated, r.application(spark.KubeflowDialect, "half"))
	r.loseSubmission("lost")
	r.Eventually(r.writes).Should(ConsistOf("delete pods half-driver", "patch sparkapplications/status lost"))
}

func TestAdopterYieldsToTheOperator(t *testing.T) {
	r := newRig(t)
	r.installCRDs()
	g := r.guard().start("--apply", "--enable", "adopter")
	hold := g.inject(apiproxy.Hold, "patch", "sparkapplications/status")

	r.loseSubmission("etl")
	r.Eventually(hold.Fired()).Should(BeClosed())

	r.setStatus(spark.KubeflowDialect, "etl", kubeflowRunning)
	hold.Release()

	r.Eventually(g.steps).Should(HaveExactElements(
		"intent etl", "write-failed etl", BeElementOf("recovered etl", "closed etl")))
	r.Expect(r.writes()).To(BeEmpty())
}

const kubeflowRunning = `{"status": {"applicationState": {"state": "RUNNING"}}}`

func TestADryRunOrAnOptOutRepairsNothing(t *testing.T) {
	for remedy, test := range map[string]struct {
		stage    func(*rig)
		operator *spark.Dialect
		status   string
	}{
		"adopter":  {func(r *rig) { r.loseSubmission("etl") }, spark.KubeflowDialect, kubeflowRunning},
		"observer": {func(r *rig) { r.hideDriversEnd("etl") }, spark.ApacheDialect, apacheState(spark.ApacheFailed)},
	} {
		t.Run(remedy, func(t *testing.T) {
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

func TestReaperLeavesADriverThatItsOperatorWillComplete(t *testing.T) {
	r := newRig(t)
	r.installCRDs()

	r.wedge("new-0-driver", gt.Gated, r.application(spark.ApacheDialect, "new"))
	r.wedge("retried-1-driver", gt.Gated, r.application(spark.ApacheDialect, "retried"))
	r.setStatus(spark.ApacheDialect, "retried", apacheState(spark.ApacheScheduledToRestart))
	r.wedge("requested-0-driver", gt.Gated, r.requestDriver("requested"))

	g := r.guard().start("--apply")
	r.Eventually(g.log).Should(And(
		MatchRegexp(`new-0-driver.*its operator is still submitting it`),
		MatchRegexp(`retried-1-driver.*its operator is still submitting it`)))
	r.Eventually(r.writes).Should(ConsistOf("delete pods requested-0-driver"))

	// Applications are not watched, so this takes a later look.
	r.setStatus(spark.ApacheDialect, "new", apacheState(spark.ApacheTerminatedWithoutReleaseResources))
	r.Eventually(r.alive).Should(ConsistOf("retried-1-driver"))
}

func TestStartNamesTheCure(t *testing.T) {
	for cure, test := range map[string]struct {
		remedy, resource string
		code             int
	}{
		"does not serve sparkapplications.spark.apache.org: install the operator's CRD": {"observer",
			"sparkapplications", http.StatusNotFound},
		"grant get, list and watch on configmaps": {"reaper", "configmaps",
			http.StatusForbidden},
	} {
		t.Run(test.remedy, func(t *testing.T) {
			g := newRig(t).guard()
			g.inject(apiproxy.Answer, "list", test.resource, func(f *apiproxy.Fault) { f.Code = test.code })
			g.Expect(g.exitCode(g.launch("--enable", test.remedy))).To(Equal(exit.Inconclusive))
			g.Expect(g.log()).To(ContainSubstring(cure))
		})
	}
}
