//go:build !unit

package existing_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/sparkgap/sparkgap/chaos/nodefault"
	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/clusters/existing"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

func TestOnlyNodesThatAreSetAsideAreFaulted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	opts := s.tenant()
	s.grant("cluster-admin", "")
	s.Expect(s.connect(opts).Node(s.ctx)).Error().To(MatchError(clusters.ErrUnsupported))

	opts.AllowNodeFaults = true
	s.ok(s.admin.CoreV1().Nodes().Patch(s.ctx, "node-1", types.MergePatchType,
		[]byte(`{"metadata":{"labels":{"`+clusters.DedicatedKey+`":"true"}}}`), metav1.PatchOptions{}))
	s.Expect(existing.Connect(s.ctx, opts)).Error().
		To(MatchError(ContainSubstring("kubectl taint node")), "a label alone is not enough")

	dedicated, remove, err := testenv.Cluster(t).Node(s.ctx)
	s.ok(dedicated, err)
	defer func() { s.Expect(remove(s.ctx)).To(Succeed()) }()

	theirs := job("theirs", "1h")
	theirs.Spec.NodeName = dedicated.Name()
	s.ok(s.admin.CoreV1().Pods(s.home).Create(s.ctx, theirs, create))
	s.Expect(existing.Connect(s.ctx, opts)).Error().To(MatchError(ContainSubstring("/theirs, which a fault would evict")))
	s.Expect(s.admin.CoreV1().Pods(s.home).Delete(s.ctx, "theirs", *metav1.NewDeleteOptions(0))).To(Succeed())

	c := s.connect(opts)
	namespace, _, err := c.Namespace(s.ctx, "arm")
	s.ok(namespace, err)
	client := kubernetes.NewForConfigOrDie(c.Config())

	// The taint comes last: a cache that still had it after its removal would have the next pod evicted.
	for _, fault := range []nodefault.Fault{nodefault.Drain, nodefault.Taint} {
		node, release, err := c.Node(s.ctx)
		s.ok(node, err)
		s.Expect(node.Name()).To(Equal(dedicated.Name()))

		waiting, cancel := context.WithTimeout(s.ctx, 200*time.Millisecond)
		s.Expect(c.Node(waiting)).Error().To(MatchError(context.DeadlineExceeded), "it belongs to one arm")
		cancel()
		for _, impossible := range []nodefault.Fault{nodefault.Stop, nodefault.Delete, nodefault.DiskPressure, nodefault.Partition} {
			s.Expect(impossible.Inject(s.ctx, client, node, namespace)).Error().To(MatchError(clusters.ErrUnsupported))
		}

		pod := job(string(fault), "1h")
		pod.Spec.NodeName = node.Name()
		s.Expect(c.AdaptPod(pod)).To(Succeed())
		s.ok(client.CoreV1().Pods(namespace).Create(s.ctx, pod, create))
		s.awaitPhase(namespace, pod.Name, corev1.PodRunning)

		undo, err := fault.Inject(s.ctx, client, node, namespace)
		s.ok(undo, err)
		s.Eventually(func() (*corev1.PodList, error) { return s.admin.CoreV1().Pods(namespace).List(s.ctx, all) }).
			Should(HaveField("Items", BeEmpty()))
		s.Expect(undo(s.ctx)).To(Succeed())
		s.Expect(release(s.ctx)).To(Succeed())
	}
}
