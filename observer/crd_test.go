//go:build crd

package observer_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/testenv"
	"github.com/sparkgap/sparkgap/observer"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// TestRealCRD shows that the Apache operator's own definition accepts all that the observer writes, and prunes none.
func TestRealCRD(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	manifest, err := os.ReadFile(os.Getenv("SPARKGAP_CRD"))
	g.Expect(err).NotTo(HaveOccurred(), "set SPARKGAP_CRD to the absolute path of sparkapplications.spark.apache.org-v1.yaml")
	cluster := testenv.Cluster(t)
	namespace := testenv.Namespace(t, cluster)
	client, objects := kubernetes.NewForConfigOrDie(cluster.Config()), dynamic.NewForConfigOrDie(cluster.Config())
	g.Expect(gt.InstallCRD(ctx, objects, spark.Apache, manifest)).To(Succeed())
	apps, pods := gt.Applications(objects, spark.Apache).Namespace(namespace), client.CoreV1().Pods(namespace)

	// Each state comes from a real kubelet. One node has a full disk, and so rejects its pod as Evicted.
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	full, release, err := cluster.Node(ctx)
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { g.Expect(release(ctx)).To(Succeed()) }()
	undo, err := full.FillDisk(ctx)
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { g.Expect(undo(ctx)).To(Succeed()) }()
	g.Eventually(client.CoreV1().Nodes().Get, 2*time.Minute, time.Second).WithArguments(ctx, full.Name(), metav1.GetOptions{}).Should(
		HaveField("Status.Conditions", ContainElement(And(HaveField("Type", corev1.NodeDiskPressure), HaveField("Status", corev1.ConditionTrue)))))

	for state, ending := range map[string]gt.Change{
		"Failed":        gt.Rejected(nodes.Items[0].Name),
		"Succeeded":     gt.Annotation("sparkgap.dev/exit-code", "0"),
		"DriverEvicted": func(pod *corev1.Pod) { pod.Spec.NodeName = full.Name() },
	} {
		name := strings.ToLower(state)
		app, err := apps.Create(ctx, gt.Application(spark.Apache, name), metav1.CreateOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(apps.Patch(ctx, name, types.MergePatchType, []byte(gt.DriverRequested), metav1.PatchOptions{}, "status")).NotTo(BeNil())
		g.Expect(pods.Create(ctx, gt.Driver(name+"-0-driver", gt.Of(spark.Apache, name, app.GetUID()), ending, func(pod *corev1.Pod) {
			pod.Spec.Volumes, pod.Spec.Containers[0].VolumeMounts = nil, nil
		}), metav1.CreateOptions{})).NotTo(BeNil())

		var audit bytes.Buffer
		g.Eventually(func() string {
			r, err := observer.New(cluster.Config(), observer.Options{Namespace: namespace, Apply: true, Audit: &audit})
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(r.Once(ctx, "")).To(Succeed())
			return audit.String()
		}, time.Minute, 200*time.Millisecond).Should(ContainSubstring(`"step":"acted"`))

		var intent journal.Record
		g.Expect(json.NewDecoder(&audit).Decode(&intent)).To(Succeed())
		var sent struct {
			Status struct{ CurrentState, StateTransitionHistory map[string]any }
		}
		g.Expect(json.Unmarshal(intent.Patch, &sent)).To(Succeed())
		g.Expect(sent.Status.CurrentState).To(And(HaveKeyWithValue("currentStateSummary", state), HaveKeyWithValue("lastObservedDriverStatus", BeNil())))
		delete(sent.Status.CurrentState, "lastObservedDriverStatus")
		app, err = apps.Get(ctx, name, metav1.GetOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(app.Object["status"]).To(And(
			HaveKeyWithValue("currentState", sent.Status.CurrentState),
			HaveKeyWithValue("stateTransitionHistory", And(HaveLen(3), HaveKeyWithValue("2", sent.Status.StateTransitionHistory["2"])))))
	}
}
