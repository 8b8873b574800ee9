//go:build !unit

package apiproxy_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/verify/history"
)

func TestAFaultTakesTheWriteThatMakesItsChange(t *testing.T) {
	for name, contentType := range encodings {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			client := r.configMaps(r.speaking(contentType))
			set := func(object *corev1.ConfigMap, state string) (*corev1.ConfigMap, error) {
				changed := object.DeepCopy()
				changed.Data = map[string]string{"state": state}
				return client.Update(r.ctx, changed, metav1.UpdateOptions{})
			}

			stale, err := r.truth.Create(r.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "x"}}, metav1.CreateOptions{})
			r.Expect(err).NotTo(HaveOccurred())
			aToB := &apiproxy.Changes{Field: "data.state", From: new("a"), To: new("b")}
			in := r.inject(apiproxy.Fault{Request: apiproxy.Match{Changes: aToB}, Do: apiproxy.Answer, Code: 500})

			current, err := set(stale, "a")
			r.Expect(err).NotTo(HaveOccurred())
			r.Expect(set(current, "a")).To(HaveField("ResourceVersion", current.ResourceVersion))
			_, err = set(stale, "b")
			r.Expect(err).To(MatchError(apierrors.IsConflict, "409"))
			r.Expect(in.Fired()).NotTo(BeClosed())

			_, err = set(current, "b")
			r.Expect(err).To(MatchError(apierrors.IsInternalError, "500"))
			r.Expect(r.truth.Get(r.ctx, "x", metav1.GetOptions{})).To(HaveField("Data", HaveKeyWithValue("state", "a")))

			r.Expect(requestsOf(r.proxy)).To(HaveExactElements(
				HaveField("Change.Fields", ConsistOf(history.FieldChange{Path: "data.state", To: "a"})),
				HaveField("NoOp()", true),
				HaveField("Change", BeNil()),
				HaveField("Change.Fields", ConsistOf(history.FieldChange{Path: "data.state", From: "a", To: "b"})),
			))
		})
	}
}

func TestAChangeToASecretIsRecordedWithoutItsValue(t *testing.T) {
	r := newRig(t)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "x"}, StringData: map[string]string{"key": "one"}}
	_, err := r.admin.CoreV1().Secrets(r.namespace).Create(r.ctx, secret, metav1.CreateOptions{})
	r.Expect(err).NotTo(HaveOccurred())

	patch := []byte(`{"stringData": {"key": "two"}}`)
	_, err = r.client.CoreV1().Secrets(r.namespace).Patch(r.ctx, "x", types.MergePatchType, patch, metav1.PatchOptions{})
	r.Expect(err).NotTo(HaveOccurred())

	r.Expect(requestsOf(r.proxy)).To(ConsistOf(HaveField("Change.Fields",
		ConsistOf(history.FieldChange{Path: "data.key", From: redact.Mask, To: redact.Mask}))))
}
