//go:build !unit

package guard_test

import (
	"net/http"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/internal/spark"
)

func TestStopsActingAtTheCeiling(t *testing.T) {
	r := newRig(t)
	for _, name := range sequence("etl", 5) {
		r.wedge(name, gt.Gated)
	}

	g := r.guard().start("--apply", "--max-actions-per-hour", "2")

	r.Eventually(g.log).Should(MatchRegexp(`(?s)(the ceiling of 2 actions an hour is reached.*){3}`))
	r.Eventually(r.alive).Should(HaveLen(3))
	r.Expect(g.scrape()).To(ContainSubstring(`sparkgap_guard_ceiling_reached{remedy="reaper"} 1`))
}

func TestAMissingCRDDoesNotStopTheReaper(t *testing.T) {
	r := newRig(t)
	r.installCRDs()
	g := r.guard()
	missing := g.inject(apiproxy.Answer, "", "sparkapplications", sticky,
		func(f *apiproxy.Fault) { f.Code = http.StatusNotFound })

	g.start("--apply", "--enable", "reaper,adopter")
	r.wedge("etl", gt.Gated, gt.Label(spark.LabelKubeflowApp, "etl"))
	r.Eventually(r.alive).Should(BeEmpty())
	r.Expect(g.log()).To(ContainSubstring("install the operator's CRD"))

	missing.Release()
	r.loseSubmission("lost")
	r.Eventually(g.steps).Should(ContainElement("cleared lost"))
}

func TestAnExecutorWithNoOwnerIsAnOrphanOnceItsDriverWasSeenToEnd(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"deleted", "relabelled"} {
		r.submit(name, gt.Gated)
	}
	for _, name := range []string{"deleted", "relabelled", "unseen"} {
		r.wedge(name+"-exec", gt.Executor(name), gt.Gated, gt.Label(spark.LabelKubeflowApp, name))
	}
	r.guard().start("--apply", "--also-reap", "orphaned-executor")

	r.patchPod("relabelled", `{"metadata": {"labels": {"spark-role": null}}}`)
	r.ok(nil, r.pods.Delete(r.ctx, "deleted", metav1.DeleteOptions{}))
	r.Eventually(r.alive).ShouldNot(ContainElement("deleted-exec"))

	r.sentinel()
	r.Expect(r.alive()).To(ConsistOf("relabelled", "relabelled-exec", "unseen-exec"))
}
