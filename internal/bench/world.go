package bench

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/clusters/local"
	"github.com/sparkgap/sparkgap/internal/kube"
)

const (
	// filler is the namespace of the drivers that are only there to be watched.
	filler = "filler"
	// emptyNode is Ready and has no kubelet. The descheduler looks only at pods on Ready nodes, and needs two.
	emptyNode = "no-kubelet"
)

// world is the cluster, and what the benchmark has put in it.
type world struct {
	cluster *local.Cluster
	client  kubernetes.Interface
	// realNode has a kubelet.
	realNode string
	serial   atomic.Int64
	filled   int

	mu sync.Mutex
	// protected holds the pods that must still be there at the end.
	protected map[types.NamespacedName]kind
}

func connect(config *rest.Config) (kubernetes.Interface, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	return kubernetes.NewForConfig(config)
}

// newWorld keeps the empty node Ready until ctx ends.
func newWorld(ctx context.Context, cluster *local.Cluster) (*world, error) {
	client, err := connect(cluster.Config())
	if err != nil {
		return nil, err
	}

	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}

	w := &world{cluster: cluster, client: client, realNode: nodes.Items[0].Name}
	w.protected = map[types.NamespacedName]kind{}

	group, setUp := errgroup.WithContext(ctx)
	group.Go(func() error { return w.addEmptyNode(ctx) })
	group.Go(func() error {
		_, _, err := cluster.Namespace(setUp, filler)
		return err
	})
	for _, n := range names {
		group.Go(func() error { return w.prepareNamespace(setUp, n) })
	}

	return w, group.Wait()
}

func (w *world) addEmptyNode(ctx context.Context) error {
	named := metav1.ObjectMeta{Name: emptyNode}

	lease := &coordinationv1.Lease{ObjectMeta: named, Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())}}
	leases := w.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	if _, err := leases.Create(ctx, lease, metav1.CreateOptions{}); err != nil {
		return err
	}

	node := &corev1.Node{ObjectMeta: named, Status: corev1.NodeStatus{Conditions: readyConditions()}}
	if err := kube.EnsureNode(ctx, w.client, node); err != nil {
		return err
	}

	go func() {
		for pause(ctx, 2*time.Second) == nil {
			w.heartbeat(ctx)
		}
	}()
	return nil
}

func readyConditions() []corev1.NodeCondition {
	return []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()}}
}

// heartbeat does for the empty node what a kubelet would. Its requests fail while the API server restarts, and the next
// beat makes up for that.
func (w *world) heartbeat(ctx context.Context) {
	leases := w.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	renewal := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, time.Now().UTC().Format(metav1.RFC3339Micro))
	_, _ = leases.Patch(ctx, emptyNode, types.MergePatchType, renewal, metav1.PatchOptions{})

	// If a restart has outlasted the node controller's grace, Ready must be said again.
	node, err := w.client.CoreV1().Nodes().Get(ctx, emptyNode, metav1.GetOptions{})
	if err != nil || kube.NodeCondition(node, corev1.NodeReady) == corev1.ConditionTrue {
		return
	}

	node.Status.Conditions = readyConditions()
	_, _ = w.client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
}

// prepareNamespace makes a contender's namespace, and has the real kubelet run a few drivers in it.
func (w *world) prepareNamespace(ctx context.Context, n name) error {
	ctx, cancel := context.WithTimeout(ctx, missedAfter)
	defer cancel()

	if _, _, err := w.cluster.Namespace(ctx, string(n)); err != nil {
		return err
	}

	for range runningEach {
		if err := w.submit(ctx, w.driver(string(n), running)); err != nil {
			return err
		}
	}

	return kube.Until(ctx, func(ctx context.Context) error {
		pods, err := w.client.CoreV1().Pods(string(n)).List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Running"})
		if err == nil && len(pods.Items) < runningEach {
			return fmt.Errorf("the healthy drivers in namespace %s have not started", n)
		}
		return err
	})
}

// submit creates a healthy driver. Its ConfigMap comes first, so that it is never a candidate.
func (w *world) submit(ctx context.Context, d driver) error {
	if err := w.createConfigMap(ctx, d); err != nil {
		return err
	}

	w.protect(d)
	return w.createPod(ctx, d)
}

func (w *world) createPod(ctx context.Context, d driver) error {
	_, err := w.client.CoreV1().Pods(d.pod.Namespace).Create(ctx, d.pod, metav1.CreateOptions{})
	return err
}

func (w *world) createConfigMap(ctx context.Context, d driver) error {
	_, err := w.client.CoreV1().ConfigMaps(d.pod.Namespace).Create(ctx, d.configMap, metav1.CreateOptions{})
	return err
}

func (w *world) protect(d driver) {
	w.mu.Lock()
	defer w.mu.Unlock()

	w.protected[types.NamespacedName{Namespace: d.pod.Namespace, Name: d.pod.Name}] = d.kind
}

func (w *world) fill(ctx context.Context, pods int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)

	for ; w.filled < pods && ctx.Err() == nil; w.filled++ {
		group.Go(func() error { return w.submit(ctx, w.driver(filler, waiting)) })
	}
	return group.Wait()
}

// countSurvivors charges each protected pod that is gone, or going, to the contender of its namespace. Only the guard
// has the filler within its rules.
func (w *world) countSurvivors(ctx context.Context, result *Result) error {
	client, err := metadata.NewForConfig(w.cluster.Config())
	if err != nil {
		return err
	}

	pods, err := client.Resource(corev1.SchemeGroupVersion.WithResource("pods")).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("counting the pods that are left: %w", err)
	}

	standing := map[types.NamespacedName]bool{}
	for _, pod := range pods.Items {
		standing[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = pod.DeletionTimestamp == nil
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	charge(result, w.protected, standing)
	return nil
}

// charge replaces the counts of an earlier count.
func charge(result *Result, protected map[types.NamespacedName]kind, standing map[types.NamespacedName]bool) {
	for _, f := range result.Contenders {
		f.Protected, f.Wrong.Slow, f.Wrong.Healthy = 0, 0, 0
	}

	for pod, kind := range protected {
		figures := result.of(name(pod.Namespace))
		if pod.Namespace == filler {
			figures = result.of(guard)
		}

		figures.Protected++
		switch {
		case standing[pod]:
		case kind == slow:
			figures.Wrong.Slow++
		default:
			figures.Wrong.Healthy++
		}
	}
}
