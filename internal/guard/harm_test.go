//go:build !unit

package guard_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// editApplication plays the user of a Kubeflow application.
func (r *rig) editApplication(name, patch string) {
	r.t.Helper()
	applications := r.applications(spark.KubeflowDialect)
	r.ok(applications.Patch(r.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
}

func TestAdoptsOnlyADriverOfThePresentSpec(t *testing.T) {
	r := newRig(t)
	r.installCRDs()
	for name, edit := range map[string]string{
		"corrected": `{"spec": {"arguments": ["v2"]}}`,
		"trimmed":   `{"spec": {"runtimeVersions": null}}`,
		"annotated": `{"metadata": {"annotations": {"owner": "me"}}}`,
	} {
		r.loseSubmission(name)
		r.editApplication(name, edit)
	}

	g := r.guard().start("--apply", "--enable", "adopter")
	r.loseSubmission("later")

	r.Eventually(g.steps).Should(ContainElements("cleared annotated", "cleared later"))
	r.Expect(r.writes()).To(ConsistOf("patch sparkapplications/status annotated", "patch sparkapplications/status later"))
	r.Eventually(g.log).Should(And(
		MatchRegexp(`corrected.*its spec has been edited`), MatchRegexp(`trimmed.*its spec has been edited`)))
}

func TestRevivesNothingThatTheOperatorIsAboutToRetry(t *testing.T) {
	r := newRig(t)
	r.installCRDs()

	for name, interval := range map[string]int{"soon": 1, "later": 3600} {
		app := r.applicationWith(spark.KubeflowDialect, name, map[string]any{"restartPolicy": map[string]any{
			"type": "OnFailure", "onSubmissionFailureRetries": 3, "onSubmissionFailureRetryInterval": interval,
		}})
		r.submit(name+"-driver", gt.Gated, app)
		r.setStatus(spark.KubeflowDialect, name, fmt.Sprintf(`{"status": {
			"submissionID": "second", "submissionAttempts": 1, "lastSubmissionAttemptTime": %q,
			"applicationState": {"state": "SUBMISSION_FAILED", "errorMessage": "driver pod already exist"}}}`,
			time.Now().Format(time.RFC3339)))
	}

	g := r.guard().start("--apply", "--enable", "adopter", "--repair-failed")

	r.Eventually(g.log).Should(MatchRegexp(`/soon .*about to delete the driver`))
	r.Eventually(r.writes).Should(ConsistOf("patch sparkapplications/status later"))
}

func TestReadsAgainAfterTheAuditHasStalled(t *testing.T) {
	r := newRig(t)
	g := r.guard()
	r.Expect(syscall.Mkfifo(g.path("pipe"), 0o600)).To(Succeed())
	pipe, err := os.OpenFile(g.path("pipe"), os.O_RDWR, 0)
	r.Expect(err).NotTo(HaveOccurred())
	defer pipe.Close()

	// The record of this pod does not fit in a pipe.
	g.start("--apply", "--audit", g.path("pipe"))
	r.wedge("etl", gt.Gated, gt.Env("SPARKGAP_PADDING", strings.Repeat("a", 200_000)))

	r.Eventually(fetch).WithArguments(g.health + "/readyz").Should(ContainSubstring("[-]audit failed"))
	r.Expect(fetch(g.health + "/healthz")).To(ContainSubstring("[-]audit failed"))
	r.Expect(g.scrape()).To(MatchRegexp(`sparkgap_guard_audit_stalled_seconds [1-9]`))

	r.complete("etl")
	go func() { _, _ = io.Copy(io.Discard, pipe) }()

	r.sentinel()
	r.Expect(r.alive()).To(ConsistOf("etl"))
	r.Eventually(fetch).WithArguments(g.health + "/readyz").Should(Equal("ok"))
}

// reapedAt waits for the intent to reap a pod, and returns its time.
func (a *actor) reapedAt(name string) time.Time {
	a.t.Helper()

	var intents []journal.Record
	intent := And(HaveField("Step", journal.Intent), HaveField("Name", name))
	a.Eventually(a.records).Should(ContainElement(intent, &intents))
	return intents[0].Time
}

func TestAFreshGraceFollowsABlindSpell(t *testing.T) {
	const grace = time.Second

	for name, cut := range map[string]func(*apiproxy.Fault){
		"no answer": func(f *apiproxy.Fault) { f.Do = apiproxy.Hold },
		"refusals":  func(f *apiproxy.Fault) { f.Do, f.Code = apiproxy.Answer, http.StatusServiceUnavailable },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			g := r.guard().start("--apply", "--grace", grace.String())
			outage := g.inject("", "get", "", sticky, cut, func(f *apiproxy.Fault) { f.Name = "outage" })

			r.wedge("etl", gt.Gated)
			r.Eventually(outage.Fired()).Should(BeClosed())
			r.Consistently(r.alive, grace).Should(ConsistOf("etl"))

			back := time.Now()
			outage.Release()
			r.Expect(g.reapedAt("etl")).To(BeTemporally(">=", back.Add(grace)))
		})
	}

	t.Run("one that ends within the grace", func(t *testing.T) {
		const grace = 10 * time.Second

		r := newRig(t)
		g := r.guard().start("--apply", "--grace", grace.String())
		outage := g.inject(apiproxy.Hold, "get", "", sticky)

		r.wedge("etl", gt.Gated)
		r.Eventually(outage.Fired()).Should(BeClosed())
		r.Expect(g.scrape()).To(ContainSubstring(`sparkgap_guard_wedged{cause="missing-configmap",remedy="reaper"} 0`),
			"the guard asks before the pod is due")
		r.Consistently(r.alive, grace/10).Should(ConsistOf("etl"))

		back := time.Now()
		outage.Release()
		r.Expect(g.reapedAt("etl")).To(BeTemporally(">=", back.Add(grace)))
	})

	// A guard that is cut off loses its Lease and exits, so the one that sees the link come back is a new process.
	t.Run("a restart", func(t *testing.T) {
		r := newRig(t)
		r.wedge("etl", gt.Gated)

		shadow := r.guard().start("--grace", grace.String())
		r.Eventually(shadow.steps).Should(ContainElement("would-act etl"))

		back := time.Now()
		g := r.guard().start("--apply", "--grace", grace.String())
		r.Expect(g.reapedAt("etl")).To(BeTemporally(">=", back.Add(grace)))
	})
}

func TestAutoFailsADriverThatNoApplicationOwns(t *testing.T) {
	r := newRig(t)
	r.installCRDs()
	r.wedge("launched", gt.Gated)
	r.wedge("etl-driver", gt.Gated, r.application(spark.KubeflowDialect, "etl"))

	r.guard().start("--apply", "--action", "auto")

	r.Eventually(r.writes).Should(ConsistOf("patch pods launched", "delete pods etl-driver"))
	r.Expect(r.pod("launched")).To(HaveField("Spec.ActiveDeadlineSeconds", HaveValue(BeEquivalentTo(1))))
	r.Eventually(r.events).WithArguments("etl").Should(ConsistOf(And(
		HaveField("InvolvedObject.Kind", spark.ApplicationKind),
		HaveField("Message", And(ContainSubstring(`"etl-driver"`), ContainSubstring("it never started"))))))
}

func TestReaperLeavesToTheTimeoutWhatOnlyThatRetries(t *testing.T) {
	r := newRig(t)
	r.installCRDs()
	setTolerations := func(tolerations string) {
		patch := []byte(`{"spec": {"applicationTolerations": ` + tolerations + `}}`)
		r.ok(r.applications(spark.ApacheDialect).Patch(r.ctx, "etl", types.MergePatchType, patch, metav1.PatchOptions{}))
	}

	r.wedge("etl-0-driver", gt.Gated, r.requestDriver("etl"))
	setTolerations(`{"restartConfig": {"restartPolicy": "OnInfrastructureFailure"}}`)

	g := r.guard().start("--apply")
	r.Eventually(g.log).Should(ContainSubstring("reaping would cost the job its retry"))
	r.Expect(r.writes()).To(BeEmpty())

	setTolerations(`{"applicationTimeoutConfig": {"driverStartTimeoutMillis": 0}}`)
	r.Eventually(r.writes).Should(ConsistOf("delete pods etl-0-driver"))
}

func TestAnApplicationsOptOutProtectsItsPods(t *testing.T) {
	r := newRig(t)
	r.installCRDs()
	r.wedge("annotated-driver", gt.Gated, r.application(spark.KubeflowDialect, "annotated"))
	r.editApplication("annotated", `{"metadata": {"annotations": {"sparkgap.dev/ignore": "true"}}}`)

	// Some releases of the operator give a driver only the label.
	r.application(spark.KubeflowDialect, "labelled")
	r.wedge("labelled-driver", gt.Gated, gt.Label(spark.LabelKubeflowApp, "labelled"))
	r.editApplication("labelled", `{"metadata": {"labels": {"sparkgap.dev/ignore": "true"}}}`)

	g := r.guard().start("--apply")
	r.sentinel()
	r.Expect(r.alive()).To(ConsistOf("annotated-driver", "labelled-driver"))
	r.Eventually(g.log).Should(MatchRegexp(`labelled-driver.*its application has the annotation or label`))

	r.editApplication("labelled", `{"metadata": {"labels": null}}`)
	r.Eventually(r.alive).Should(ConsistOf("annotated-driver"))
}
