//go:build !unit

package fakesubmit_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

func TestWhatEachFailureLeaves(t *testing.T) {
	const (
		pod, service, configMap = "etl-ID-driver", "etl-ID-driver-svc", "spark-drv-ID-conf-map"
		ok, failed              = "exit status 0", "exit status 1"
	)
	plain := parked(t).with(noWait...)
	first := plain.with("--order", "configmap-first")
	gated := plain.with("--order", "gated")
	complete := []string{pod, service + " owned", configMap + " owned"}
	cleanedUp := []string{pod + " deleted", service + " owned"}

	lost := apiproxy.Fault{Request: confWrite, Do: apiproxy.FakeSuccess}
	alwaysLost := apiproxy.Fault{Request: confWrite, Do: apiproxy.FakeSuccess, Sticky: true}
	throttled := apiproxy.Fault{Request: confWrite, Do: apiproxy.Answer, Code: 429}
	ownerRefused := apiproxy.Fault{Request: confWrite, Nth: 2, Do: apiproxy.Answer, Code: 403}
	terminated := apiproxy.Fault{Request: confWrite, Do: apiproxy.Sigterm}
	dropReply := func(request apiproxy.Match) apiproxy.Fault {
		return apiproxy.Fault{Request: request, Do: apiproxy.DropReply}
	}
	ns := namespace(t)

	for name, c := range map[string]struct {
		job      job
		exit     string
		requests int
		left     []string
		stderr   string
	}{
		"nothing":                  {plain, ok, 3, complete, "Deployed Spark application etl"},
		"nothing, ConfigMap first": {first, ok, 4, complete, ""},
		"nothing, gated":           {gated, ok, 5, complete, ""},
		"the gate stays, and so does the pod": {
			gated.under(reject(requestOf["ungate"], 422), reject(requestOf["delete-pod"], 403)), failed, 6, []string{pod}, "code=422",
		},
		"nothing, with a policy": {
			plain.with("--order", "apply-policy"), ok, 4, append(complete, "etl-ID-policy owned"), "",
		},

		"a 403 is final":            {plain.under(reject(confWrite, 403)), failed, 4, cleanedUp, "code=403"},
		"a 500 is tried four times": {plain.under(reject(confWrite, 500)), failed, 7, cleanedUp, "code=500"},
		"one 429 is overcome":       {plain.under(throttled), ok, 4, complete, ""},
		"the pod's reply is lost":   {plain.under(dropReply(podWrite)), failed, 2, []string{pod}, "code=409"},
		"SIGTERM cleans nothing up": {plain.under(terminated), "signal: terminated", -1, complete[:2], ""},
		"the watch is refused":      {parked(t).under(reject(requestOf["wait"], 403)), failed, 4, complete, "code=403"},
		"the clean-up fails too": {
			plain.under(reject(confWrite, 422), reject(requestOf["delete-pod"], 403)), failed, 4, complete[:2], "code=422",
		},

		"a lost write goes unseen": {plain.under(lost), ok, 3, complete[:2], ""},
		"read-back repeats it":     {plain.with("--read-back").under(lost), ok, 6, complete, "writing it again"},
		"read-back gives up":       {plain.with("--read-back").under(alwaysLost), failed, 11, cleanedUp, "code=404"},

		"a pre-resource is refused":   {first.under(reject(confWrite, 403)), failed, 2, nil, "code=403"},
		"the pod is refused":          {first.under(reject(podWrite, 403)), failed, 3, nil, "can-i create pod"},
		"the owner cannot be written": {first.under(ownerRefused), failed, 5, cleanedUp[:1], "code=403"},

		"create replaces on a 409": {plain.with("--order", "create").under(dropReply(confWrite)), ok, 6, complete, ""},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			r := start(t, ns, fake(t), c.job)
			g.Expect(r.wait()).To(Equal(c.exit))

			g.Expect(r.summary()).To(ConsistOf(c.left))
			g.Expect(string(r.stderr.Contents())).To(ContainSubstring(c.stderr))
			if c.requests >= 0 {
				g.Expect(r.requests()).To(HaveLen(c.requests))
			}
		})
	}
}

func TestASecondSubmissionGetsA409AndSparesTheFirst(t *testing.T) {
	g, ns := NewWithT(t), namespace(t)
	j := parked(t).with(noWait...).with(conf(".driver.pod.name=etl-driver")...)

	first := start(t, ns, fake(t), j)
	g.Expect(first.wait()).To(Equal("exit status 0"))
	state := first.state()

	second := start(t, ns, fake(t), j)
	g.Expect(second.wait()).To(Equal("exit status 1"))
	g.Expect(second.stderr).To(gbytes.Say(`pods "etl-driver" already exists.*code=409`))
	g.Expect(first.state()).To(BeComparableTo(state))
}

func TestTheWaitEndsWithTheDriver(t *testing.T) {
	pods := func(r *trial) []object {
		return slices.DeleteFunc(r.left(), func(o object) bool { return o.GetName() != "etl-driver" })
	}
	finish := func(r *trial) error { return testenv.Cluster(r.t).Finish(r.t.Context(), r.namespace, "etl-driver") }
	named := job{options: conf(".driver.pod.name=etl-driver")}

	for name, c := range map[string]struct {
		job  job
		end  func(*trial) error
		left OmegaMatcher
	}{
		"succeeded": {named, finish, ConsistOf(HaveField("Status.Phase", corev1.PodSucceeded))},
		"failed": {named.with(conf(".driverEnv."+clusters.EnvRunFor+"=1ms", ".driverEnv."+clusters.EnvExitCode+"=3")...), nil,
			ConsistOf(HaveField("Status.Phase", corev1.PodFailed))},
		"deleted": {named, func(r *trial) error {
			return kube(r.t).CoreV1().Pods(r.namespace).Delete(r.t.Context(), "etl-driver", *metav1.NewDeleteOptions(0))
		}, BeEmpty()},
		"succeeded after the watch broke": {named, func(r *trial) error {
			_, err := r.proxy.Inject(apiproxy.Fault{Name: "expire", Request: requestOf["wait"], Do: apiproxy.ExpireWatch})
			NewWithT(r.t).Expect(err).NotTo(HaveOccurred())

			const watch = "watch pods etl-driver 200"
			NewWithT(r.t).Eventually(r.requests).Should(ContainElements(watch, watch))
			return finish(r)
		}, ConsistOf(HaveField("Status.Phase", corev1.PodSucceeded))},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			r := start(t, namespace(t), fake(t), c.job)
			if c.end != nil {
				g.Eventually(r.stderr).Should(gbytes.Say("phase: Running"))
				g.Expect(r.exited).NotTo(BeClosed())
				g.Expect(c.end(r)).To(Succeed())
			}

			g.Expect(r.wait()).To(Equal("exit status 0"))
			g.Expect(pods(r)).To(c.left)
		})
	}
}
