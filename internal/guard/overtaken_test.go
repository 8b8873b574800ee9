//go:build !unit

package guard_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
)

// The garbage collector takes the dangling reference off a pod that has a second owner, and here that reference is the
// only sign that the driver was a pod.
func TestAnOrphanIsReapedAfterLosingItsOwnerReference(t *testing.T) {
	r := newRig(t)
	driver := r.submit("driver", gt.Gated)
	second := metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: r.namespace, UID: r.namespaceUID()}
	r.wedge("executor", gt.Executor("driver"), gt.Gated, func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: driver.Name,
			UID: driver.UID}, second}
	})

	g := r.guard().start("--apply", "--also-reap", "orphaned-executor")
	hold := g.inject(apiproxy.Hold, "delete", "pods")
	r.ok(nil, r.pods.Delete(r.ctx, "driver", metav1.DeleteOptions{}))
	r.Eventually(r.pod).WithArguments("executor").Should(HaveField("OwnerReferences", ConsistOf(second)))

	hold.Release()
	r.sentinel()
	r.Eventually(r.alive).Should(BeEmpty())

	r.awaitRemoval("executor")
	r.wedge("executor", gt.Executor("laptop"), gt.Gated)
	r.sentinel()
	r.sentinel()
	r.Expect(r.alive()).To(ConsistOf("executor"), "a new pod inherits nothing from its namesake")
}

func TestADriverIsReapedHoweverOftenItsDeletionIsOvertaken(t *testing.T) {
	r := newRig(t)
	g := r.guard().start("--apply")
	hold := g.inject(apiproxy.Hold, "delete", "pods")
	r.wedge("etl", gt.Gated)
	for i := range 3 {
		r.Eventually(hold.Fired()).Should(BeClosed())

		r.patchPod("etl", fmt.Sprintf(`{"metadata": {"labels": {"turn": "%d"}}}`, i))
		held := hold
		hold = g.inject(apiproxy.Hold, "delete", "pods")
		held.Release()
	}
	hold.Release()
	r.Eventually(g.steps).Should(Equal([]string{
		"intent etl", "write-failed etl", "intent etl", "write-failed etl", "intent etl", "write-failed etl", "intent etl", "acted etl", "cleared etl",
	}))
}
