//go:build !unit

package guard_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/internal/spark"
)

const (
	observerPending = `sparkgap_guard_pending_actions{remedy="observer"} 1`
	secondAttempt   = `{"status": {"currentAttemptSummary": {"attemptInfo": {"id": 1}}}}`
)

func TestObserverRepairsThePodAndWaitsForTheOperator(t *testing.T) {
	r := newRig(t)
	r.installCRDs()

	// The first attempt's driver is kept, and the second attempt's has yet to be seen.
	r.hideDriversEnd("restarted")
	r.setStatus(spark.ApacheDialect, "restarted", secondAttempt)

	// The operator can see this end for itself.
	r.submit("visible-0-driver", r.requestDriver("visible"), gt.Annotation("sparkgap.dev/exit-code", "1"))
	r.awaitPhase("visible-0-driver", corev1.PodFailed)

	g := r.guard().start("--apply", "--enable", "observer", "--grace", "1h")
	r.hideDriversEnd("etl")
	r.Eventually(g.steps).Should(Equal([]string{"intent etl", "acted etl"}))
	r.Expect(r.pod("etl-0-driver")).To(HaveField("Status.ContainerStatuses", ConsistOf(And(
		HaveField("Name", spark.DriverContainer),
		HaveField("ContainerID", BeEmpty()),
		HaveField("State.Terminated.Reason", "ContainerStatusUnknown"),
		HaveField("State.Terminated.StartedAt", BeZero())))))

	// A new process knows that the repair is written, and that the operator has not moved.
	g.kill()
	g.start("--apply", "--enable", "observer")
	r.Eventually(g.scrape).Should(ContainSubstring(observerPending))
	r.Expect(g.steps()).To(HaveLen(2))

	r.setStatus(spark.ApacheDialect, "etl", apacheState(spark.ApacheFailed))
	r.Eventually(g.steps).Should(Equal([]string{"intent etl", "acted etl", "cleared etl"}))
	r.Expect(r.writes()).To(ConsistOf("patch pods/status etl-0-driver"))
}

func TestObserverRepairsADriverThatAKubeletRejected(t *testing.T) {
	r := newRig(t)
	r.installCRDs()
	nodes, err := r.client.CoreV1().Nodes().List(r.ctx, metav1.ListOptions{})
	r.Expect(err).NotTo(HaveOccurred())

	g := r.guard().start("--apply", "--enable", "observer")
	r.submit("etl-0-driver", r.requestDriver("etl"), gt.Rejected(nodes.Items[0].Name))
	r.Eventually(g.steps).Should(ContainElement("acted etl"))

	// The operator's next attempt is as good a sign as its Failed, which a busy observer may never see.
	r.setStatus(spark.ApacheDialect, "etl", secondAttempt)
	r.Eventually(g.steps).Should(ContainElement("cleared etl"))
}

func TestObserverLeavesToTheTimeoutWhatOnlyThatRetries(t *testing.T) {
	r := newRig(t)
	r.installCRDs()
	setTolerations := func(tolerations string) {
		patch := []byte(`{"spec": {"applicationTolerations": ` + tolerations + `}}`)
		r.ok(r.applications(spark.ApacheDialect).Patch(r.ctx, "etl", types.MergePatchType, patch, metav1.PatchOptions{}))
	}

	r.hideDriversEnd("etl")
	setTolerations(`{"restartConfig": {"restartPolicy": "OnInfrastructureFailure"}}`)

	g := r.guard().start("--apply", "--enable", "observer")
	r.Eventually(g.log).Should(ContainSubstring("a repair would cost the job its retry"))
	r.Expect(r.writes()).To(BeEmpty())

	setTolerations(`{"applicationTimeoutConfig": {"driverStartTimeoutMillis": 0}}`)
	r.Eventually(r.writes).Should(ConsistOf("patch pods/status etl-0-driver"))
}

func TestObserverNeverWritesOverAKubeletsStatus(t *testing.T) {
	r := newRig(t)
	r.installCRDs()
	g := r.guard().start("--apply", "--enable", "observer")
	hold := g.inject(apiproxy.Hold, "patch", "pods/status")

	r.hideDriversEnd("etl")
	r.Eventually(hold.Fired()).Should(BeClosed())

	reported := []byte(`{"status": {"containerStatuses": [
		{"name": "spark-kubernetes-driver", "state": {"terminated": {"exitCode": 3}}}]}}`)
	r.ok(r.pods.Patch(r.ctx, "etl-0-driver", types.MergePatchType, reported, metav1.PatchOptions{}, "status"))
	hold.Release()

	r.Eventually(g.steps).Should(Equal([]string{"intent etl", "write-failed etl", "closed etl"}))
	r.Expect(r.writes()).To(BeEmpty())
}
