//go:build !unit

package modeltest_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/sparkgap/sparkgap/internal/spark"
	apache "github.com/sparkgap/sparkgap/internal/systems/apache/model"
)

const apacheManifest = `
apiVersion: spark.apache.org/v1
kind: SparkApplication
metadata: {name: etl}
spec:
  runtimeVersions: {sparkVersion: 4.1.2}
  sparkConf: {spark.kubernetes.container.image: %q, spark.kubernetes.driver.request.cores: %q}
  driverSpec: {podTemplateSpec: %s}
  applicationTolerations:
    applicationTimeoutConfig: {driverStartTimeoutMillis: 0, forceTerminationGracePeriodMillis: 500}`

type apacheApp struct {
	*bench
	apps dynamic.ResourceInterface
}

func newApacheApp(b *bench, cores, template string) apacheApp {
	apps := b.install(string(apache.CRD), spark.Apache)

	app := b.object(fmt.Sprintf(apacheManifest, b.cluster.Info().Image, cores, template))
	b.Expect(apps.Create(b.t.Context(), app, metav1.CreateOptions{FieldValidation: "Strict"})).Error().NotTo(HaveOccurred())
	return apacheApp{b, apps}
}

// rejectedApacheApp has a driver that a kubelet refuses for its size, which leaves it Failed with no container
// statuses. The kubelet fills those in once anything changes the pod, so the operator that it returns has the defect,
// and leaves the pod alone.
func rejectedApacheApp(b *bench, flags ...string) (apacheApp, process) {
	nodes, err := b.core.Nodes().List(b.t.Context(), metav1.ListOptions{})
	b.Expect(err).NotTo(HaveOccurred())
	template := fmt.Sprintf("{metadata: {finalizers: [sparkgap.dev/keep]}, spec: {nodeName: %s}}", nodes.Items[0].Name)

	a := newApacheApp(b, "9999", template)
	operator := b.start("apache-operator", flags...)

	b.Expect(b.awaitPod(corev1.PodFailed).Status.ContainerStatuses).To(BeEmpty())
	b.Eventually(a.history).Should(HaveExactElements("Submitted", "DriverRequested"))
	return a, operator
}

// history lists the states of the first attempt.
func (a apacheApp) history() (states []string) {
	history := read[spark.ApacheApplication](a.bench, a.apps).Status.StateTransitionHistory
	for id := range int64(len(history)) {
		states = append(states, string(history[id].CurrentStateSummary))
	}
	return states
}

func (a apacheApp) patch(patch string, subresource ...string) {
	_, err := a.apps.Patch(a.t.Context(), "etl", types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	a.Expect(err).NotTo(HaveOccurred())
}

func (a apacheApp) failFromOutside() {
	const state = `{"currentStateSummary": "Failed", "lastTransitionTime": "2020-01-01T00:00:00Z"}`
	a.patch(`{"status": {"currentState": `+state+`, "stateTransitionHistory": {"2": `+state+`}}}`, "status")
}

func TestApacheOperatorCompletesAHalfSubmissionAndRunsItToTheEnd(t *testing.T) {
	b := newBench(t)
	a := newApacheApp(b, "1m", "{}")

	b.holdConfigMaps.Store(true)
	first := b.start("apache-operator")
	b.Eventually(b.held.Load).Should(BeEquivalentTo(1))
	first.crash()
	stranded := b.awaitPod(corev1.PodPending)
	b.holdConfigMaps.Store(false)

	second := b.start("apache-operator")
	b.Eventually(a.history).Should(ContainElement("RunningHealthy"))
	owned := HaveField("OwnerReferences", ConsistOf(HaveField("UID", stranded.UID)))
	b.Expect(b.core.ConfigMaps(b.namespace).Get(t.Context(), "etl-0-spark-drv-conf-map", metav1.GetOptions{})).To(owned)
	b.Expect(b.core.Services(b.namespace).Get(t.Context(), "etl-0-driver-svc", metav1.GetOptions{})).To(owned)

	b.Expect(b.cluster.Finish(t.Context(), b.namespace, "etl-0-driver")).To(Succeed())
	b.Eventually(a.history).Should(HaveExactElements(
		"Submitted", "DriverRequested", "DriverStarted", "DriverReady", "RunningHealthy", "Succeeded", "ResourceReleased"))
	b.Eventually(b.pods).Should(BeEmpty())
	second.stop()
}

func TestApacheOperatorTriesARefusedCreateAgainAndReleasesADeletedApplication(t *testing.T) {
	b := newBench(t)
	a := newApacheApp(b, "1m", "{}")

	b.refusePods.Store(2)
	b.start("apache-operator")
	b.Eventually(a.history).Should(ContainElement("RunningHealthy"))
	b.Expect(read[spark.ApacheApplication](b, a.apps).Finalizers).To(ConsistOf(apache.Finalizer))

	b.Expect(a.apps.Delete(t.Context(), "etl", metav1.DeleteOptions{})).To(Succeed())
	b.Eventually(a.apps.List).WithArguments(t.Context(), metav1.ListOptions{}).Should(HaveField("Items", BeEmpty()))

	// The operator deletes in the foreground, so the garbage collector removes the pod a moment later.
	b.Expect(b.pods()).NotTo(ContainElement(HaveField("DeletionTimestamp", BeNil())))
	b.Eventually(b.pods).Should(BeEmpty())
}

func TestApacheOperatorSeesNeitherARejectedDriverNorAnOutsideStatus(t *testing.T) {
	a, _ := rejectedApacheApp(newBench(t), "--reconcile-interval=100ms")

	a.failFromOutside()
	a.patch(`{"spec": {"applicationTolerations": {"applicationTimeoutConfig": {"driverStartTimeoutMillis": 1000}}}}`)

	a.Eventually(a.history).Should(HaveExactElements(
		"Submitted", "DriverRequested", "DriverStartTimedOut", "ResourceReleased"))
}

func TestApacheOperatorActsOnAnOutsideStatusAfterARestart(t *testing.T) {
	a, operator := rejectedApacheApp(newBench(t))

	a.failFromOutside()
	operator.stop()
	a.start("apache-operator")

	a.Eventually(a.history).Should(HaveExactElements("Submitted", "DriverRequested", "Failed", "ResourceReleased"))
}

func TestFixedApacheOperatorFailsARejectedDriverAndGivesUpOnItsFinalizer(t *testing.T) {
	a, defective := rejectedApacheApp(newBench(t))

	defective.stop()
	a.start("apache-operator", "--fixed")

	// Each of upstream's two observers of a starting driver reports the failure.
	a.Eventually(a.history).Should(HaveExactElements("Submitted", "DriverRequested", "Failed", "Failed", "ResourceReleased"))
	a.Expect(a.pods()).To(ConsistOf(HaveField("DeletionTimestamp", Not(BeNil()))))
}
