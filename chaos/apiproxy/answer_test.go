//go:build !unit

package apiproxy_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
)

func (r *rig) statusOf(err error) metav1.Status {
	refused, ok := errors.AsType[*apierrors.StatusError](err)
	r.Expect(ok).To(BeTrue(), "%v is no status", err)

	status := refused.Status()
	status.TypeMeta = metav1.TypeMeta{} // Whether a client keeps it depends on the encoding.
	return status
}

func TestAnAnswerIsWhatTheAPIServerSaysForTheSameRequest(t *testing.T) {
	r := newRig(t)
	r.Expect(r.create(r.truth, "x")).To(Succeed())
	stale := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "x", ResourceVersion: "1"}}

	for code, send := range map[int]func(typedv1.ConfigMapInterface) error{
		http.StatusNotFound: func(c typedv1.ConfigMapInterface) error {
			return c.Delete(r.ctx, "absent", metav1.DeleteOptions{})
		},
		http.StatusConflict: func(c typedv1.ConfigMapInterface) error {
			_, err := c.Update(r.ctx, stale, metav1.UpdateOptions{})
			return err
		},
	} {
		want := r.statusOf(send(r.truth))
		want.Message += " (sparkgap fault f)"

		r.inject(apiproxy.Fault{Do: apiproxy.Answer, Code: code})
		r.Expect(r.statusOf(send(r.actor))).To(Equal(want))
	}

	invalid := r.statusOf(r.create(r.truth, "X"))
	r.inject(apiproxy.Fault{Do: apiproxy.Answer, Code: http.StatusUnprocessableEntity})
	r.Expect(r.statusOf(r.create(r.actor, "X"))).To(And(
		HaveField("Reason", invalid.Reason),
		HaveField("Details.Kind", invalid.Details.Kind),
		HaveField("Details.Name", invalid.Details.Name),
		HaveField("Details.Causes", Not(BeEmpty())),
	))
}

func TestEachCodeHasItsReason(t *testing.T) {
	r := newRig(t)
	for code, reason := range map[int]metav1.StatusReason{
		400: metav1.StatusReasonBadRequest,
		401: metav1.StatusReasonUnauthorized,
		403: metav1.StatusReasonForbidden,
		404: metav1.StatusReasonNotFound,
		405: metav1.StatusReasonMethodNotAllowed,
		406: metav1.StatusReasonNotAcceptable,
		409: metav1.StatusReasonConflict,
		410: metav1.StatusReasonExpired,
		413: metav1.StatusReasonRequestEntityTooLarge,
		415: metav1.StatusReasonUnsupportedMediaType,
		422: metav1.StatusReasonInvalid,
		500: metav1.StatusReasonInternalError,
		503: metav1.StatusReasonServiceUnavailable,
		504: metav1.StatusReasonTimeout,
	} {
		r.inject(apiproxy.Fault{Request: creates, Do: apiproxy.Answer, Code: code})

		status := r.statusOf(r.create(r.actor, "x"))
		r.Expect(status).To(And(HaveField("Code", int32(code)), HaveField("Reason", reason)))
	}
}

func TestAClientWaitsOutA429(t *testing.T) {
	r := newRig(t)
	busy := apiproxy.Fault{Do: apiproxy.Answer, Code: http.StatusTooManyRequests}

	r.inject(busy)
	r.Expect(r.create(r.actor, "x")).To(Succeed())
	r.Expect(requestsOf(r.proxy)).To(HaveExactElements(HaveField("Answered", 429), HaveField("Code", 201)))

	r.inject(busy)
	once := r.client.CoreV1().RESTClient().Get().Namespace(r.namespace).Resource("configmaps").MaxRetries(0)
	r.Expect(r.statusOf(once.Do(r.ctx).Error())).To(And(
		HaveField("Reason", metav1.StatusReasonTooManyRequests),
		HaveField("Details.RetryAfterSeconds", int32(1)),
	))
}

// createGatedPod creates a pod that no controller will change.
func (r *rig) createGatedPod(name string) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{
			SchedulingGates: []corev1.PodSchedulingGate{{Name: "parked"}},
			Containers:      []corev1.Container{{Name: "c", Image: "image"}},
		},
	}
	r.Expect(r.admin.CoreV1().Pods(r.namespace).Create(r.ctx, pod, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
}

func TestFakeSuccessRemovesNothingAndRepliesAsIfItHad(t *testing.T) {
	for name, contentType := range encodings {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.createGatedPod("p")
			r.inject(apiproxy.Fault{Request: apiproxy.Match{Verb: "write"}, Do: apiproxy.FakeSuccess, Sticky: true})
			core := kubernetes.NewForConfigOrDie(r.speaking(contentType)).CoreV1()
			pods, now := core.Pods(r.namespace), metav1.NewDeleteOptions(0)

			deleted, err := core.RESTClient().Delete().Namespace(r.namespace).Resource("pods").Name("p").
				Body(now).Do(r.ctx).Get()
			r.Expect(deleted, err).To(BeAssignableToTypeOf(&corev1.Pod{}), "a pod's deletion returns the pod")

			for _, body := range []string{"", `{"propagationPolicy": "Foreground"}`} {
				request := core.RESTClient().Delete().Namespace(r.namespace).Resource("pods").Name("p").
					SetHeader("Content-Type", runtime.ContentTypeJSON).Body(strings.NewReader(body))
				r.Expect(request.Do(r.ctx).Error()).To(Succeed())
			}

			r.Expect(pods.DeleteCollection(r.ctx, *now, metav1.ListOptions{})).To(Succeed())

			for _, options := range []*metav1.DeleteOptions{nil, now} {
				eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: "p"}, DeleteOptions: options}
				r.Expect(pods.EvictV1(r.ctx, eviction)).To(Succeed())
			}

			var answers []int
			for _, request := range requestsOf(r.proxy) {
				answers = append(answers, request.Answered)
			}
			r.Expect(answers).To(Equal([]int{200, 200, 200, 200, 201, 201}))
			r.Expect(pods.Get(r.ctx, "p", metav1.GetOptions{})).To(HaveField("DeletionTimestamp", BeNil()))
		})
	}
}

func TestFakeSuccessMissesWhereThereIsNoWriteToLose(t *testing.T) {
	t.Run("a read", func(t *testing.T) {
		r := newRig(t)
		r.inject(apiproxy.Fault{Do: apiproxy.FakeSuccess})

		r.Expect(r.actor.List(r.ctx, metav1.ListOptions{})).Error().NotTo(HaveOccurred())
		r.Expect(outcomesOf(r.proxy)).To(haveOnlyMissed("list configmaps stores nothing"))
	})

	t.Run("a refused write", func(t *testing.T) {
		r := newRig(t)
		r.inject(apiproxy.Fault{Do: apiproxy.FakeSuccess})

		r.Expect(r.actor.Delete(r.ctx, "absent", metav1.DeleteOptions{})).To(MatchError(apierrors.IsNotFound, "404"))
		r.Expect(outcomesOf(r.proxy)).To(haveOnlyMissed("404 Not Found"))
	})
}
