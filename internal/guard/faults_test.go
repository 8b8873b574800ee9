//go:build !unit

package guard_test

import (
	"fmt"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/clusters/local"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/internal/spark"
)

func sticky(f *apiproxy.Fault) { f.Sticky = true }

func TestKilledAroundEachWrite(t *testing.T) {
	reap := func(r *rig) { r.wedge("etl", gt.Gated) }
	for _, test := range []struct {
		flag           string
		stage          func(*rig)
		verb, resource string
		write          string
	}{
		{"--action=delete", reap, "delete", "pods", "delete pods etl"},
		{"--action=delete", reap, "create", "events", "delete pods etl"},
		{"--action=fail", reap, "patch", "pods", "patch pods etl"},
		{"--action=annotate", reap, "patch", "pods", "patch pods etl"},
		{"--enable=adopter", func(r *rig) { r.loseSubmission("etl") }, "patch", "sparkapplications/status",
			"patch sparkapplications/status etl"},
		{"--enable=observer", func(r *rig) { r.hideDriversEnd("etl") }, "patch", "pods/status",
			"patch pods/status etl-0-driver"},
	} {
		for _, kill := range []apiproxy.Action{apiproxy.KillBefore, apiproxy.KillAfter} {
			t.Run(fmt.Sprint(test.flag, " ", kill, " ", test.verb), func(t *testing.T) {
				r := newRig(t)
				r.installCRDs()
				r.submit("healthy", gt.Gated)

				g := r.guard().start("--apply", test.flag)
				fault := g.inject(kill, test.verb, test.resource)
				test.stage(r)
				r.Eventually(fault.Fired()).Should(BeClosed())
				r.Expect(g.exitCode(g.process.Load())).To(Equal(-1))
				r.Expect(g.steps()).To(ContainElement("intent etl"), "the audit comes before the write")

				g.start("--apply", test.flag)
				r.Eventually(r.writes).Should(ConsistOf(test.write))
				r.Expect(g.once("--apply", test.flag)).To(Equal(exit.OK))
				r.Expect(r.writes()).To(ConsistOf(test.write))
			})
		}
	}
}

func TestStaleCache(t *testing.T) {
	t.Run("of ConfigMaps", func(t *testing.T) {
		r := newRig(t)
		g := r.guard().start("--apply")
		r.Eventually(g.inject(apiproxy.FreezeWatch, "watch", "configmaps").Fired()).Should(BeClosed())

		r.submit("etl", gt.Gated)
		r.Eventually(r.requests).Should(ContainElement(HaveField("Name", gt.ConfMap("etl"))))

		r.sentinel()
		r.Expect(r.alive()).To(ConsistOf("etl"))

		r.uncomplete("etl")
		r.Eventually(r.alive).Should(BeEmpty(), "the cache never heard of either change")
	})
	t.Run("of pods", func(t *testing.T) {
		r := newRig(t)
		r.submit("etl", gt.Gated)

		g := r.guard().start("--apply")
		freeze := g.inject(apiproxy.FreezeWatch, "watch", "pods")
		r.Eventually(freeze.Fired()).Should(BeClosed())

		r.ok(r.pods.Patch(r.ctx, "etl", types.MergePatchType,
			fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "true"}}}`,
				spark.AnnotationIgnore), metav1.PatchOptions{}))
		r.uncomplete("etl")
		r.Eventually(r.requests).Should(ContainElement(And(HaveField("Verb", "get"), HaveField("Name", "etl"))))

		r.wedge("unseen", gt.Gated)
		freeze.Release()
		r.Eventually(r.writes).Should(ConsistOf("delete pods unseen"))
	})
	t.Run("that expires", func(t *testing.T) {
		r := newRig(t)
		g := r.guard().start()
		r.wedge("removed", gt.Gated)
		r.Eventually(g.steps).Should(ConsistOf("would-act removed"))

		freeze := g.inject(apiproxy.FreezeWatch, "watch", "pods")
		r.Eventually(freeze.Fired()).Should(BeClosed())

		r.ok(nil, r.pods.Delete(r.ctx, "removed", metav1.DeleteOptions{}))
		r.wedge("unseen", gt.Gated)

		expiry := g.inject(apiproxy.ExpireWatch, "watch", "pods")
		r.Eventually(expiry.Fired()).Should(BeClosed())
		freeze.Release()
		r.Eventually(g.steps).Should(ConsistOf("would-act removed", "closed removed", "would-act unseen"))
	})
}

func TestPodChangesBetweenReadAndWrite(t *testing.T) {
	for name, change := range map[string]func(*rig){
		"replaced": func(r *rig) {
			r.ok(nil, r.pods.Delete(r.ctx, "etl", metav1.DeleteOptions{}))
			r.submit("etl", gt.Gated)
		},
		"started": func(r *rig) {
			r.complete("etl")
			r.patchPod("etl", `{"spec": {"schedulingGates": null}}`)
			r.awaitPhase("etl", "Running")
		},
	} {
		for action, verb := range map[string]string{"delete": "delete", "fail": "patch"} {
			t.Run(name+" before "+action, func(t *testing.T) {
				r := newRig(t)
				g := r.guard().start("--apply", "--action", action)
				hold := g.inject(apiproxy.Hold, verb, "pods")
				r.wedge("etl", gt.Gated)
				r.Eventually(hold.Fired()).Should(BeClosed())

				change(r)
				hold.Release()
				r.Eventually(g.steps).Should(HaveExactElements(
					"intent etl", "write-failed etl", BeElementOf("closed etl", "recovered etl")))
				r.Expect(r.writes()).To(BeEmpty())
				r.Expect(r.pod("etl")).To(And(
					HaveField("DeletionTimestamp", BeNil()), HaveField("Spec.ActiveDeadlineSeconds", BeNil())))
			})
		}
	}
}

func TestConfigMapArrivesBetweenGraceAndLiveRead(t *testing.T) {
	r := newRig(t)
	g := r.guard().start("--apply")
	hold := g.inject(apiproxy.Hold, "get", "configmaps")
	r.wedge("etl", gt.Gated)
	r.Eventually(hold.Fired()).Should(BeClosed())

	r.complete("etl")
	hold.Release()
	r.sentinel()
	r.Expect(r.alive()).To(ConsistOf("etl"))
	r.Expect(g.steps()).NotTo(ContainElement("intent etl"))
}

func TestAFailedReadMeansUnknown(t *testing.T) {
	for _, test := range []struct {
		verb, resource string
		code           int
	}{
		{"get", "configmaps", http.StatusForbidden},
		{"get", "configmaps", http.StatusTooManyRequests},
		{"get", "configmaps", http.StatusGatewayTimeout},
		{"get", "pods", http.StatusInternalServerError},
		{"get", "namespaces", http.StatusForbidden},
		{"list", "events", http.StatusForbidden},
	} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			r := newRig(t)
			g := r.guard().start("--apply")
			fault := g.inject(apiproxy.Answer, test.verb, test.resource, sticky,
				func(f *apiproxy.Fault) { f.Code = test.code })
			r.wedge("etl", gt.Gated)
			r.Eventually(g.scrape).Should(MatchRegexp(`sparkgap_guard_errors_total\{\S+,op="read",remedy="reaper"\} [1-9]`))
			r.Expect(g.scrape()).To(
				ContainSubstring(`sparkgap_guard_wedged{cause="missing-configmap",remedy="reaper"} 1`))
			r.Expect(r.alive()).To(ConsistOf("etl"))

			fault.Release()
			r.Eventually(r.alive).Should(BeEmpty())
		})
	}
}

func TestARefusedWriteIsRetriedFromFreshReads(t *testing.T) {
	r := newRig(t)
	g := r.guard().start("--apply")
	fault := g.inject(apiproxy.Answer, "delete", "pods", sticky,
		func(f *apiproxy.Fault) { f.Code = http.StatusTooManyRequests })
	r.wedge("late", gt.Gated)
	r.wedge("stuck", gt.Gated)
	r.Eventually(g.scrape).Should(
		MatchRegexp(`sparkgap_guard_errors_total\{\S+,op="write",remedy="reaper"\} ([4-9]|\d\d)`))
	r.Eventually(g.steps).Should(ContainElements("write-failed late", "write-failed stuck"))

	r.complete("late")
	r.Eventually(g.steps).Should(ContainElement("recovered late"))

	fault.Release()
	r.Eventually(g.steps).Should(ConsistOf(
		"intent late", "write-failed late", "recovered late", "intent stuck", "write-failed stuck", "acted stuck", "cleared stuck"))
}

func TestLeaderFailover(t *testing.T) {
	r := newRig(t)
	args := []string{"--apply", "--leader-elect", "--lease-duration", "9s"}
	leader := r.guard().start(args...)
	r.sentinel()
	standby := r.guard().start(args...)
	r.submit("healthy", gt.Gated)
	r.sentinel()
	r.Expect(standby.steps()).To(BeEmpty())

	fault := leader.inject(apiproxy.KillBefore, "delete", "pods")
	r.wedge("etl", gt.Gated)
	r.Eventually(fault.Fired()).Should(BeClosed())
	r.Eventually(standby.steps).Should(Equal([]string{"intent etl", "acted etl", "cleared etl"}))
	r.Expect(r.alive()).To(ConsistOf("healthy"))
}

// The guard has no proxy to soften the outage. The cluster is this test's own, since the kubelet and the controllers
// back off, and after a slow restart can stay blind for longer than the other tests would wait for them.
func TestAPIServerRestart(t *testing.T) {
	cluster, err := local.Start(t.Context(), local.Options{})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = cluster.Close() })

	r := rigOn(t, cluster)
	r.submit("healthy", gt.Gated)

	g := r.guard()
	g.useConfig(cluster.Config())
	g.start("--apply")
	r.wedge("before", gt.Gated)
	r.Expect(cluster.RestartAPIServer(r.ctx)).To(Succeed())
	r.wedge("after", gt.Gated)
	r.submit("healthy-after", gt.Gated)
	r.sentinel()
	r.Eventually(r.alive).Should(ConsistOf("healthy", "healthy-after"))
}
