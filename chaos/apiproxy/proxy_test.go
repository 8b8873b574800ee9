//go:build !unit

package apiproxy_test

import (
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
)

var encodings = map[string]string{"json": runtime.ContentTypeJSON, "proto": runtime.ContentTypeProtobuf}

func TestRecordsEveryEncodingUnderItsActor(t *testing.T) {
	r := newRig(t)
	for name, contentType := range encodings {
		config := r.proxy.Add(apiproxy.Actor{Name: name})
		config.ContentType = contentType
		r.Expect(r.create(r.configMaps(config), name)).To(Succeed())
	}

	_, err := r.actor.Apply(r.ctx, applyv1.ConfigMap("applied", r.namespace), metav1.ApplyOptions{FieldManager: "test"})
	r.Expect(err).NotTo(HaveOccurred())

	r.Expect(r.requests()).To(ConsistOf(
		"json: create configmaps json", "proto: create configmaps proto", "a: apply configmaps applied"))

	r.config.BearerToken = "unknown"
	r.Expect(r.create(r.configMaps(r.config), "x")).To(MatchError(apierrors.IsUnauthorized, "401"))
}

func TestADeletionWithTheDryRunFlagInItsBodyIsNoWrite(t *testing.T) {
	r := newRig(t)
	r.Expect(r.create(r.truth, "x")).To(Succeed())
	in := r.inject(apiproxy.Fault{Request: apiproxy.Match{Verb: "delete"}, Do: apiproxy.DropReply})

	for _, contentType := range encodings {
		dryRun := metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
		r.Expect(r.configMaps(r.speaking(contentType)).Delete(r.ctx, "x", dryRun)).To(Succeed())
	}

	r.Expect(in.Fired()).NotTo(BeClosed())
	r.Expect(requestsOf(r.proxy)).To(HaveEach(HaveField("Applied()", false)))
}

func TestActions(t *testing.T) {
	for _, test := range []struct {
		fault           apiproxy.Fault
		applied, failed bool
		signals         []apiproxy.Signal
	}{
		{apiproxy.Fault{Do: apiproxy.KillBefore}, false, true, []apiproxy.Signal{apiproxy.KillTree}},
		{apiproxy.Fault{Do: apiproxy.KillAfter, ProcessOnly: true}, true, true, []apiproxy.Signal{apiproxy.KillProcess}},
		{apiproxy.Fault{Do: apiproxy.Answer, Code: 409}, false, true, nil},
		{apiproxy.Fault{Do: apiproxy.DropReply}, true, true, nil},
		{apiproxy.Fault{Do: apiproxy.FakeSuccess}, false, false, nil},
	} {
		t.Run(string(test.fault.Do), func(t *testing.T) {
			r := newRig(t)
			test.fault.Request = creates
			in := r.inject(test.fault)

			r.Expect(r.create(r.actor, "x") != nil).To(Equal(test.failed))

			r.Expect(r.exists("x")).To(Equal(test.applied))
			r.Expect(requestsOf(r.proxy)).To(ConsistOf(And(HaveField("Fault", "f"), HaveField("Applied()", test.applied))))
			r.Expect(in.Fired()).To(BeClosed())
			r.Expect(r.signals).To(HaveLen(len(test.signals)))
			for _, signal := range test.signals {
				r.Expect(r.signals).To(Receive(Equal(signal)))
			}

			r.Expect(r.create(r.actor, "y")).To(Succeed(), "a fault fires once")
		})
	}
}

func TestHoldAndSigtermWaitForRelease(t *testing.T) {
	for _, action := range []apiproxy.Action{apiproxy.Hold, apiproxy.Sigterm} {
		r := newRig(t)
		in := r.inject(apiproxy.Fault{Request: creates, Do: action})

		done := make(chan error, 1)
		go func() { done <- r.create(r.actor, "x") }()
		r.Eventually(in.Fired()).Should(BeClosed())
		if action == apiproxy.Sigterm {
			r.Eventually(r.signals).Should(Receive(Equal(apiproxy.Terminate)))
		}
		r.Expect(r.exists("x")).To(BeFalse())

		in.Release()
		r.Eventually(done).Should(Receive(BeNil()))
		r.Expect(r.exists("x")).To(BeTrue())
	}
}

func TestNthMatchAfterAnotherRequestAndSticky(t *testing.T) {
	r := newRig(t)
	in := r.inject(apiproxy.Fault{
		Request: apiproxy.Match{Verb: "write", Name: "x-*"},
		After:   &apiproxy.Match{Name: "go"},
		Nth:     2,
		Sticky:  true,
		Do:      apiproxy.Answer,
		Code:    500,
	})

	var failed []string
	for _, name := range []string{"x-1", "x-2", "go", "x-3", "other", "x-4", "x-5"} {
		if r.create(r.actor, name) != nil {
			failed = append(failed, name)
		}
	}
	r.Expect(failed).To(Equal([]string{"x-4", "x-5"}))

	in.Release()
	r.Expect(r.create(r.actor, "x-6")).To(Succeed())
}

func TestConfinement(t *testing.T) {
	r := newRig(t)
	core := r.client.CoreV1()

	forbidden := MatchError(apierrors.IsForbidden, "403")
	exec := core.RESTClient().Get().Namespace("default").Resource("pods").Name("p").SubResource("exec")
	r.Expect(r.create(core.ConfigMaps("default"), "x")).To(forbidden)
	r.Expect(core.Namespaces().Delete(r.ctx, r.namespace, metav1.DeleteOptions{})).To(forbidden)
	r.Expect(core.Nodes().Delete(r.ctx, "node-1", metav1.DeleteOptions{})).To(forbidden)
	r.Expect(exec.Do(r.ctx).Error()).To(forbidden)

	all, err := core.ConfigMaps("").List(r.ctx, metav1.ListOptions{})
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(all.Items).To(HaveEach(HaveField("Namespace", r.namespace)))
	r.Expect(core.Nodes().List(r.ctx, metav1.ListOptions{})).To(HaveField("Items", Not(BeEmpty())))
}

func TestAnActorHasItsUsersRights(t *testing.T) {
	r := newRig(t)
	config := r.proxy.Add(apiproxy.Actor{Name: "weak", User: "nobody"})
	config.Impersonate.Groups, config.Impersonate.UserName = []string{"system:masters"}, "admin"

	r.Expect(r.create(r.configMaps(config), "x")).To(MatchError(ContainSubstring(`User "nobody" cannot create`)))
}
