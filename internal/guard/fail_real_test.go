//go:build real

package guard_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// The kubelet looks at the deadline only when its two-minute wait for the volumes ends.
func TestFailIsPendingUntilTheKubeletFailsThePod(t *testing.T) {
	r := newRig(t)
	r.wedge("etl", gt.Label(spark.LabelKyuubiTag, "batch"))
	r.Eventually(r.events).WithArguments("etl").Should(ContainElement(HaveField("Reason", "FailedMount")))

	g := r.guard().start("--apply")
	r.Eventually(g.scrape).Should(ContainSubstring(`sparkgap_guard_pending_actions{remedy="reaper"} 1`))

	g.kill()
	g.start("--apply")
	r.Eventually(g.steps).WithTimeout(5 * time.Minute).WithPolling(time.Second).Should(ContainElement("cleared etl"))
	r.Expect(r.pod("etl")).To(And(
		HaveField("Status.Phase", corev1.PodFailed), HaveField("Status.Reason", "DeadlineExceeded")))
	r.Expect(r.writes()).To(ConsistOf("patch pods etl"))
}
