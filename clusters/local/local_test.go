//go:build !unit

package local_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/sparkgap/sparkgap/clusters/local"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

func TestMain(m *testing.M) {
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	testenv.Main(m)
}

// arm is a namespace in which a test runs pods.
type arm struct {
	*WithT
	t         *testing.T
	namespace string
	pods      typedcorev1.PodInterface
}

func newArm(t *testing.T, cluster *local.Cluster) *arm {
	namespace := testenv.Namespace(t, cluster)
	pods := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1().Pods(namespace)
	return &arm{WithT: NewWithT(t), t: t, namespace: namespace, pods: pods}
}

func newPod(name, node, image string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{
			NodeName:      node,
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: "c", Image: image}},
		},
	}
}

func (a *arm) create(pod *corev1.Pod) {
	a.t.Helper()
	a.Expect(a.pods.Create(a.t.Context(), pod, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
}

// await waits until a pod's one container is in a state.
func (a *arm) await(name string, state OmegaMatcher) {
	a.t.Helper()
	a.Eventually(a.pods.Get).WithArguments(a.t.Context(), name, metav1.GetOptions{}).
		Should(HaveField("Status.ContainerStatuses", ConsistOf(HaveField("State", state))), name)
}

func exited(code int32) OmegaMatcher {
	return HaveField("Terminated", And(Not(BeNil()), HaveField("ExitCode", code)))
}

func waiting(reason string) OmegaMatcher {
	return HaveField("Waiting", And(Not(BeNil()), HaveField("Reason", MatchRegexp(reason))))
}

func TestPodsOnAnAddedNodeFollowTheirScripts(t *testing.T) {
	cluster := testenv.Cluster(t)
	a := newArm(t, cluster)
	node, err := cluster.AddNode(t.Context())
	a.Expect(err).NotTo(HaveOccurred())

	scripts := map[string]struct {
		image       string
		annotations map[string]string
		want        OmegaMatcher
	}{
		"by-image":      {"hollow/run-for-1ms/exit-code-3:1", nil, exited(3)},
		"by-annotation": {"hollow/exit-code-3", map[string]string{"sparkgap.dev/exit-code": "4"}, exited(4)},
		"slow-pull":     {"hollow/pull-1s/run-for-1ms", nil, exited(0)},
		"failed-pull":   {"spark:1", map[string]string{"sparkgap.dev/pull": "fail"}, waiting("ErrImagePull|BackOff")},
		"bad-script":    {"hollow/run-for-ever", nil, waiting("CreateContainerError")},
		"held-pull":     {"hollow/pull-hold", nil, waiting("ContainerCreating")},
		"endless":       {"spark:1", nil, HaveField("Running", Not(BeNil()))},
	}
	for name, script := range scripts {
		pod := newPod(name, node, script.image)
		pod.Annotations = script.annotations
		a.create(pod)
	}
	for name, script := range scripts {
		a.await(name, script.want)
	}

	a.Expect(cluster.Finish(t.Context(), a.namespace, "endless")).To(Succeed())
	a.await("endless", exited(0))
	a.Expect(cluster.Finish(t.Context(), a.namespace, "held-pull")).To(MatchError(ContainSubstring("no running container")))
}

func TestAPodRunsAsAnyUserAndGroup(t *testing.T) {
	a := newArm(t, testenv.Cluster(t))
	pod := newPod("driver", "", "hollow/run-for-1ms")
	pod.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(185)), FSGroup: new(int64(185))}

	a.create(pod)

	a.await("driver", exited(0))
}

func TestAKubeletKeepsItsFilesOutOfItsWorkingDirectory(t *testing.T) {
	g, cluster := NewWithT(t), testenv.Cluster(t)

	g.Expect(os.ReadDir(procPath(cluster.PID("kubelet-node-1"), "cwd"))).To(BeEmpty())
}

func TestAnIdleNodeRenewsItsLeaseAndIsNotRewritten(t *testing.T) {
	g := NewWithT(t)
	client := kubernetes.NewForConfigOrDie(testenv.Cluster(t).Config())
	nodeVersion := func() string {
		node, err := client.CoreV1().Nodes().Get(t.Context(), "node-1", metav1.GetOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		return node.ResourceVersion
	}
	leaseVersion := func() string {
		lease, err := client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(t.Context(), "node-1", metav1.GetOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		return lease.ResourceVersion
	}

	// A young node still has things to report, so the count starts again at each change.
	leasesByNode := map[string]map[string]bool{}
	g.Eventually(func() int {
		node := nodeVersion()
		if leasesByNode[node] == nil {
			leasesByNode[node] = map[string]bool{}
		}
		leasesByNode[node][leaseVersion()] = true
		return len(leasesByNode[node])
	}).Should(BeNumerically(">=", 4), "versions of the lease under one version of the Node")
}

func TestAComponentThatDiesEndsTheStartWithItsLastWords(t *testing.T) {
	g, bin, temp := NewWithT(t), t.TempDir(), t.TempDir()
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"} {
		script := []byte("#!/bin/sh\n[ \"$1\" = --version ] && exec echo Kubernetes v1.34.3\necho unknown flag; exit 1\n")
		g.Expect(os.WriteFile(filepath.Join(bin, name), script, 0o700)).To(Succeed())
	}
	t.Setenv("TMPDIR", temp)

	_, err := local.Start(t.Context(), local.Options{BinDir: bin})

	g.Expect(err).To(MatchError(And(ContainSubstring("ended with exit status 1"), ContainSubstring("unknown flag"))))
	g.Expect(os.ReadDir(temp)).To(BeEmpty())
}
