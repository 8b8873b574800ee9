//go:build !unit

package guard_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

func (r *rig) events(name string) ([]corev1.Event, error) {
	list, err := r.client.CoreV1().Events(r.namespace).List(r.ctx,
		metav1.ListOptions{FieldSelector: "involvedObject.name=" + name})
	return list.Items, err
}

func (r *rig) annotateNamespace(value string) {
	patch := fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, spark.AnnotationIgnore, value)
	r.ok(r.client.CoreV1().Namespaces().Patch(r.ctx, r.namespace, types.MergePatchType, []byte(patch),
		metav1.PatchOptions{}))
}

func TestReapsTheWedgedDriverAndNothingElse(t *testing.T) {
	r := newRig(t)
	r.submit("running")
	r.submit("bad-image", gt.Annotation("sparkgap.dev/pull", "fail"))
	r.submit("slow-pull", gt.Annotation("sparkgap.dev/pull", "hold"))
	r.submit("own-configmap", gt.Mount("tuning", gt.ConfigMap("tuning")))
	r.submit("no-secret", gt.Gated, gt.Mount("kerberos-keytab", gt.Secret("etl-0123456789abcdef-kerberos-keytab")))
	r.submit("queued", gt.Gated)
	r.wedge("opted-out", gt.Annotation(spark.AnnotationIgnore, "true"))
	r.wedge("orphan", gt.Executor("gone"), gt.Label(spark.LabelKubeflowApp, "gone"), gt.Gated)
	r.wedge("wedged", gt.Env("DB_PASSWORD", "hunter2"))
	r.awaitPhase("running", corev1.PodRunning)
	r.Eventually(r.pod).WithArguments("bad-image").Should(HaveField("Status.ContainerStatuses", ContainElement(
		HaveField("State.Waiting.Reason", BeElementOf("ErrImagePull", "ImagePullBackOff")))))
	r.Eventually(r.events).WithArguments("slow-pull").Should(ContainElement(HaveField("Reason", "Pulling")))

	r.uncomplete("slow-pull")
	r.uncomplete("running")
	r.uncomplete("bad-image")
	r.Eventually(r.events).WithArguments("wedged").Should(ContainElement(HaveField("Reason", "FailedMount")))

	g := r.guard().start("--apply")
	r.Eventually(g.steps).Should(ContainElements("acted wedged", "cleared wedged"))

	r.sentinel()
	r.Expect(r.alive()).To(ConsistOf(
		"running", "bad-image", "slow-pull", "own-configmap", "no-secret", "queued", "opted-out", "orphan"))
	r.Eventually(r.writes).Should(ConsistOf("delete pods wedged", "delete pods sentinel"))

	intent := g.records()[0]
	r.Expect(intent.Cause).To(Equal("missing-configmap"))
	r.Expect(string(intent.Pod)).To(And(ContainSubstring("DB_PASSWORD"), Not(ContainSubstring("hunter2"))))
	r.Expect(intent.Events).To(ContainElement(ContainSubstring("FailedMount")))
	r.Eventually(r.events).WithArguments("wedged").Should(
		ContainElement(HaveField("Message", HavePrefix("delete: it never started"))))
	r.Eventually(g.scrape).Should(And(
		ContainSubstring(`sparkgap_guard_actions_total{action="delete",dry_run="false",namespace=%q,remedy="reaper"} 2`,
			r.namespace),
		ContainSubstring(`sparkgap_guard_time_to_clear_seconds_count{remedy="reaper"} 2`),
		ContainSubstring(`sparkgap_guard_wedged{cause="missing-configmap",remedy="reaper"} 0`)))

	g.process.Load().Signal(syscall.SIGTERM)
	r.Expect(g.exitCode(g.process.Load())).To(Equal(exit.OK))
}

// Creation timestamps are rounded down, so pods made all through a second would show a grace counted from them.
func TestNeverActsBeforeTheGraceHasReallyPassed(t *testing.T) {
	r := newRig(t)
	created := map[string]time.Time{}
	wedge := func(name string) {
		created[name] = time.Now()
		r.wedge(name, gt.Gated)
	}
	wedge("listed")

	g := r.guard().start("--apply", "--grace", "1s")
	for i := range 5 {
		wedge(fmt.Sprint("watched", i))
	}
	r.Eventually(r.alive).Should(BeEmpty())
	r.Expect(g.records()).To(HaveEach(Satisfy(func(record journal.Record) bool {
		return record.Time.Sub(created[record.Name]) >= time.Second
	})))
}

func TestAsksNothingAboutPodsThatAreInOrder(t *testing.T) {
	r := newRig(t)
	for i := range 5 {
		r.submit(fmt.Sprint("queued", i), gt.Gated)
	}

	g := r.guard().start("--apply")
	before := len(r.requests())
	r.sentinel()
	r.Eventually(g.steps).Should(ContainElement("cleared sentinel"))

	asked := slices.DeleteFunc(r.requests()[before:],
		func(q history.Request) bool { return q.Verb == "watch" || q.Resource == "events" })
	r.Expect(asked).To(HaveEach(HaveField("Name", BeElementOf("sentinel", gt.ConfMap("sentinel"), r.namespace))))
}

func TestDryRunWritesNothingAndReportsRecoveries(t *testing.T) {
	r := newRig(t)
	g := r.guard().start()
	for _, name := range []string{"late", "stuck", "removed"} {
		r.wedge(name, gt.Gated)
	}
	r.Eventually(g.steps).Should(ConsistOf("would-act late", "would-act stuck", "would-act removed"))

	r.complete("late")
	r.ok(nil, r.pods.Delete(r.ctx, "removed", metav1.DeleteOptions{}))
	r.Eventually(g.steps).Should(ConsistOf(
		"would-act late", "would-act stuck", "would-act removed", "recovered late", "closed removed"))
	r.Eventually(g.scrape).Should(And(
		ContainSubstring(`sparkgap_guard_wedged{cause="missing-configmap",remedy="reaper"} 1`),
		ContainSubstring(`sparkgap_guard_recovered_total{namespace=%q,remedy="reaper"} 1`, r.namespace),
		MatchRegexp(`sparkgap_guard_oldest_wedged_seconds\{remedy="reaper"\} [0-9.]*[1-9]`)))

	g.kill()
	g.start()
	r.Eventually(g.steps).Should(HaveLen(6))
	r.Expect(r.requests()).NotTo(ContainElement(Satisfy(history.Request.IsWrite)))

	code, out, _ := execute("", "summary", g.path("audit"))
	r.Expect(code).To(Equal(exit.OK))
	r.Expect(out).To(And(
		MatchRegexp(`reaper +missing-configmap +delete +3 +0 +0 +1 +1 +1\n`), ContainSubstring(r.namespace+"/late")))
}

func TestActions(t *testing.T) {
	kyuubi := gt.Label(spark.LabelKyuubiTag, "batch")
	for name, test := range map[string]struct {
		args     []string
		change   gt.Change
		mark     string
		deadline *int64
		pending  int
	}{
		"annotate":                {[]string{"--action", "annotate"}, kyuubi, "annotate", nil, 0},
		"fail":                    {[]string{"--action", "fail"}, gt.Gated, "fail", new(int64(1)), 1},
		"fail by default, Kyuubi": {nil, kyuubi, "fail", new(int64(1)), 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			args := append([]string{"--apply"}, test.args...)

			g := r.guard().start(args...)
			r.wedge("etl", gt.Gated, test.change)
			r.Eventually(g.steps).Should(Equal([]string{"intent etl", "acted etl"}))
			r.Expect(r.pod("etl")).To(And(
				HaveField("Annotations", HaveKeyWithValue("sparkgap.dev/action", test.mark)),
				HaveField("Spec.ActiveDeadlineSeconds", Equal(test.deadline))))

			// It has no kubelet, so it stays as it is: a new process must know that, and do nothing more.
			g.kill()
			g.start(args...)
			r.Eventually(g.scrape).Should(And(
				ContainSubstring(`sparkgap_guard_wedged{cause="missing-configmap",remedy="reaper"} 1`),
				ContainSubstring(fmt.Sprintf(`sparkgap_guard_pending_actions{remedy="reaper"} %d`, test.pending))))
			r.Expect(g.once(args...)).To(Equal(exit.OK))
			r.Expect(r.writes()).To(ConsistOf("patch pods etl"))

			r.ok(nil, r.pods.Delete(r.ctx, "etl", metav1.DeleteOptions{}))
			r.Eventually(g.steps).Should(Equal([]string{"intent etl", "acted etl", "closed etl"}))
		})
	}
	t.Run("delete by choice, Kyuubi, with a finalizer", func(t *testing.T) {
		r := newRig(t)
		g := r.guard().start("--apply", "--action", "delete")
		r.wedge("etl", gt.Gated, kyuubi, func(pod *corev1.Pod) { pod.Finalizers = []string{"example.com/keep"} })
		r.Eventually(g.steps).Should(ContainElement("acted etl"))

		r.sentinel()
		r.Expect(r.pod("etl")).To(And(HaveField("DeletionTimestamp", Not(BeNil())), HaveField("Finalizers", HaveLen(1))))

		r.patchPod("etl", `{"metadata": {"finalizers": null}}`)
		r.Eventually(g.steps).Should(ContainElement("cleared etl"))
	})
}

func TestNamespaceOptOut(t *testing.T) {
	r := newRig(t)
	r.annotateNamespace("true")
	r.wedge("etl", gt.Gated)

	g := r.guard().start("--apply")
	r.Eventually(func() string {
		r.Expect(g.once("--apply", "--pod", "etl")).To(Equal(exit.OK))
		return g.log()
	}).Should(ContainSubstring("its namespace has the annotation"))
	r.Expect(r.writes()).To(BeEmpty())

	r.annotateNamespace("false")
	r.Eventually(r.alive).Should(BeEmpty())
}

func TestOptInRules(t *testing.T) {
	r := newRig(t)
	const present, absent = "a-0123456789abcdef-kerberos-keytab", "b-0123456789abcdef-kerberos-keytab"
	r.ok(r.client.CoreV1().Secrets(r.namespace).Create(r.ctx,
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: present}}, metav1.CreateOptions{}))
	r.submit("has-secret", gt.Gated, gt.Mount("keytab", gt.Secret(present)))
	r.submit("no-secret", gt.Gated, gt.Mount("keytab", gt.Secret(absent)))
	r.submit("users-secret", gt.Gated, gt.Mount("keytab", gt.Secret("team-kerberos-keytab")))
	driver := r.submit("driver", gt.Gated)
	r.wedge("executor", gt.Executor("driver"), gt.Gated,
		gt.Env("SPARK_DRIVER_URL", "spark://CoarseGrainedScheduler@etl-0123456789abcdef-driver-svc.ns.svc:7078"),
		func(pod *corev1.Pod) {
			pod.OwnerReferences = []metav1.OwnerReference{
				{APIVersion: "v1", Kind: "Pod", Name: driver.Name, UID: driver.UID},
				{APIVersion: "v1", Kind: "Namespace", Name: r.namespace, UID: r.namespaceUID()},
			}
		})
	r.wedge("client-mode", gt.Executor("laptop"), gt.Gated,
		gt.Env("SPARK_DRIVER_URL", "spark://CoarseGrainedScheduler@laptop:7078"))

	g := r.guard().start("--apply", "--also-reap", "missing-secret,orphaned-executor")
	r.Eventually(r.alive).Should(ConsistOf("has-secret", "users-secret", "driver", "executor", "client-mode"))

	r.ok(nil, r.pods.Delete(r.ctx, "driver", metav1.DeleteOptions{}))
	r.Eventually(g.steps).Should(ContainElement("cleared executor"))

	r.sentinel()
	r.Expect(r.alive()).To(ConsistOf("has-secret", "users-secret", "client-mode"))
	r.Expect(g.records()).To(ContainElements(
		HaveField("Cause", "missing-secret"), HaveField("Cause", "orphaned-executor")))
}

func (r *rig) namespaceUID() types.UID {
	namespace, err := r.client.CoreV1().Namespaces().Get(r.ctx, r.namespace, metav1.GetOptions{})
	r.Expect(err).NotTo(HaveOccurred())
	return namespace.UID
}

func TestRateLimitSlowsABacklogAndClearsIt(t *testing.T) {
	r := newRig(t)
	const backlog, rate = 200, 50
	for i := range backlog {
		r.wedge(fmt.Sprint("etl", i), gt.Gated)
	}
	started := time.Now()

	g := r.guard().start("--apply", "--rate", fmt.Sprint(rate), "--burst", "1")
	r.Eventually(r.alive).WithPolling(250 * time.Millisecond).Should(BeEmpty())
	r.Expect(time.Since(started)).To(
		BeNumerically(">=", (backlog-1)*time.Second/rate), "what the limit allows at the most")
	r.Expect(g.scrape()).To(MatchRegexp(`sparkgap_guard_rate_limited_total\{namespace=%q,remedy="reaper"\} [1-9]`, r.namespace))
}

func TestListsInPagesWithoutWatchList(t *testing.T) {
	r := newRig(t)
	for i := range 251 {
		r.complete(fmt.Sprint("etl", i))
	}
	// This one's ConfigMap sorts last, onto the second page.
	last := slices.MaxFunc(sequence("etl", 251),
		func(a, b string) int { return strings.Compare(gt.ConfMap(a), gt.ConfMap(b)) })
	r.wedge(last, gt.Gated)

	g := r.guard()
	g.env = []string{"KUBE_FEATURE_WatchListClient=false"}
	g.start("--apply")
	r.sentinel()
	count := func(verb, name string) (n int) {
		for _, q := range r.requests() {
			if q.Verb == verb && q.Resource == "configmaps" && q.Name == name {
				n++
			}
		}
		return n
	}
	r.Expect(count("list", "")).To(BeNumerically(">=", 2))
	r.Expect(g.once("--apply")).To(Equal(exit.OK))
	r.Expect(count("get", gt.ConfMap(last))).To(BeZero())
	r.Expect(r.alive()).To(ConsistOf(last))
}

func sequence(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}

func TestOnce(t *testing.T) {
	r := newRig(t)
	r.submit("healthy", gt.Gated)
	for _, name := range sequence("etl", 3) {
		r.wedge(name, gt.Gated)
	}

	g := r.guard()
	r.Expect(g.once("--apply", "--pod", "etl0", "--grace", "1h")).To(Equal(exit.OK))
	r.Expect(g.log()).To(ContainSubstring("its grace ends in"))
	r.Eventually(func() []string {
		r.Expect(g.once()).To(Equal(exit.OK))
		return g.steps()
	}).Should(ContainElement("would-act etl2"))
	r.Expect(r.writes()).To(BeEmpty())

	r.Expect(g.once("--apply", "--pod", "etl0")).To(Equal(exit.OK))
	r.Expect(r.alive()).To(ConsistOf("healthy", "etl1", "etl2"))
	r.Expect(g.once("--apply", "--pod", "etl0")).To(Equal(exit.Usage))
	r.Expect(g.once("--apply", "-n", "no-such-namespace")).To(Equal(exit.Usage))
	r.Expect(g.log()).To(And(
		ContainSubstring(`there is no pod "etl0"`), ContainSubstring(`there is no namespace "no-such-namespace"`)))

	// /dev/full opens, and fails every write.
	r.Expect(os.Stat("/dev/full")).NotTo(BeNil())
	r.Expect(g.once("--apply", "--audit", "/dev/full")).To(Equal(exit.Inconclusive))
	r.Expect(r.alive()).To(ConsistOf("healthy", "etl1", "etl2"), "no audit, no deletion")

	r.Expect(g.once("--apply", "--burst", "1")).To(Equal(exit.OK))
	r.Expect(r.alive()).To(ConsistOf("healthy"))
	r.Expect(r.requests()).NotTo(ContainElement(HaveField("Verb", "watch")))
}
