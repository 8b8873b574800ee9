//go:build !unit

package nodefault_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"

	"github.com/sparkgap/sparkgap/chaos/nodefault"
	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

func TestMain(m *testing.M) {
	SetDefaultEventuallyTimeout(3 * time.Minute)
	SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	testenv.Main(m)
}

// arm is a node of its own, with one running pod on it.
type arm struct {
	*WithT
	ctx       context.Context
	client    kubernetes.Interface
	node      clusters.Node
	namespace string
	image     string
}

func newArm(t *testing.T, cluster clusters.Cluster) *arm {
	a := &arm{
		WithT:  NewWithT(t),
		ctx:    t.Context(),
		client: kubernetes.NewForConfigOrDie(cluster.Config()),
		image:  cluster.Info().Image,
	}

	node, release, err := cluster.Node(a.ctx)
	a.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { a.Expect(release(context.Background())).To(Succeed()) })

	a.node, a.namespace = node, testenv.Namespace(t, cluster)
	a.runPod("first")
	return a
}

func (a *arm) runPod(name string, tolerations ...corev1.Toleration) {
	a.Expect(a.client.CoreV1().Pods(a.namespace).Create(a.ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{
			NodeName:    a.node.Name(),
			Tolerations: tolerations,
			Containers:  []corev1.Container{{Name: "c", Image: a.image}},
		},
	}, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())

	running := And(HaveField("Name", name), HaveField("Status.Phase", corev1.PodRunning))
	a.Eventually(a.pods).Should(ContainElement(running))
}

func (a *arm) pods() ([]corev1.Pod, error) {
	list, err := a.client.CoreV1().Pods(a.namespace).List(a.ctx, metav1.ListOptions{})
	return list.Items, err
}

func (a *arm) usable() error {
	return kube.NodeUsable(a.ctx, a.client, a.node.Name(), clusters.DedicatedKey)
}

// symptoms say why a node with each fault is not usable.
var symptoms = map[nodefault.Fault]string{
	nodefault.Stop:         "not Ready",
	nodefault.Partition:    "not Ready",
	nodefault.Delete:       "not found",
	nodefault.DiskPressure: "disk-pressure",
	nodefault.Taint:        "fault:NoExecute",
	nodefault.Drain:        "unschedulable",
}

// checkFault shows that a fault has its effect, and that the node runs pods again once it is undone.
func checkFault(t *testing.T, cluster clusters.Cluster, fault nodefault.Fault) {
	a := newArm(t, cluster)
	undo, err := fault.Inject(a.ctx, a.client, a.node, a.namespace)
	a.Expect(err).NotTo(HaveOccurred())

	a.Eventually(a.usable).Should(MatchError(ContainSubstring(symptoms[fault])))
	if fault == nodefault.Taint || fault == nodefault.Drain {
		a.Eventually(a.pods).Should(BeEmpty())
	}

	a.Expect(undo(a.ctx)).To(Succeed())
	a.Eventually(a.usable).Should(Succeed())

	// The taints are gone, but the caches of the kubelet and of the taint controller may still have them.
	a.runPod("second", corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute})
}

func TestEachFaultIsUndone(t *testing.T) {
	cluster := testenv.Cluster(t)

	// These mostly wait, so they do not take turns for the CPUs as parallel tests would.
	done := make(chan bool)
	for fault := range symptoms {
		go func() { done <- t.Run(string(fault), func(t *testing.T) { checkFault(t, cluster, fault) }) }()
	}
	for range symptoms {
		<-done
	}
}

// impatient is a transport that gives up when a request follows one that was refused with 429.
type impatient struct {
	next    http.RoundTripper
	giveUp  context.CancelFunc
	refused bool
}

func (i *impatient) RoundTrip(r *http.Request) (*http.Response, error) {
	if i.refused {
		i.giveUp()
	}

	response, err := i.next.RoundTrip(r)
	i.refused = err == nil && response.StatusCode == http.StatusTooManyRequests
	return response, err
}

func TestADrainHeedsABudgetAndIsUndoneWhenItFails(t *testing.T) {
	cluster := testenv.Cluster(t)
	a := newArm(t, cluster)
	one := intstr.FromInt32(1)
	a.Expect(a.client.PolicyV1().PodDisruptionBudgets(a.namespace).Create(a.ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: "all"},
		Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: &one, Selector: &metav1.LabelSelector{}},
	}, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())

	ctx, giveUp := context.WithCancel(a.ctx)
	defer giveUp()
	config := cluster.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &impatient{next: next, giveUp: giveUp} })

	_, err := nodefault.Drain.Inject(ctx, kubernetes.NewForConfigOrDie(config), a.node, a.namespace)

	a.Expect(err).To(MatchError(ContainSubstring("disruption budget")))
	a.Expect(err).To(MatchError(context.Canceled), "it asked again")
	a.Expect(a.pods()).To(ConsistOf(HaveField("DeletionTimestamp", BeNil())))
	a.Eventually(a.usable).Should(Succeed())
}

func TestADrainThatFindsNoPodFailsAndIsUndone(t *testing.T) {
	cluster := testenv.Cluster(t)
	a := newArm(t, cluster)

	_, err := nodefault.Drain.Inject(a.ctx, a.client, a.node, testenv.Namespace(t, cluster))

	a.Expect(err).To(MatchError(ContainSubstring("no pod there to evict")))
	a.Eventually(a.usable).Should(Succeed())
}
