//go:build !unit

package watch_test

import (
	"io"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/sparkgap/sparkgap/internal/testenv"
	"github.com/sparkgap/sparkgap/verify/history"
	"github.com/sparkgap/sparkgap/verify/history/watch"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestRecordsWhatIsNewEvenAcrossARestart(t *testing.T) {
	g, ctx, cluster := NewWithT(t), t.Context(), testenv.Cluster(t)
	namespace := testenv.Namespace(t, cluster)
	core := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1()
	create := func(name string) {
		configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
		g.Expect(core.ConfigMaps(namespace).Create(ctx, configMap, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	}
	create("the-users")

	recorder := history.NewRecorder(io.Discard, history.Header{})
	watcher, err := watch.Start(ctx, cluster.Config(), namespace, recorder)
	g.Expect(err).NotTo(HaveOccurred())
	defer watcher.Stop()

	recorded := func() []history.Object {
		g.Expect(watcher.Sync(ctx)).To(Succeed())
		h, _ := recorder.Snapshot()
		return h.Objects()
	}

	create("first")
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "written"}}
	g.Expect(core.ServiceAccounts(namespace).Create(ctx, account, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	g.Expect(recorded()).To(ConsistOf(HaveField("Name", "first")))

	g.Expect(cluster.RestartAPIServer(ctx)).To(Succeed())
	create("second")
	g.Expect(core.ConfigMaps(namespace).Delete(ctx, "first", metav1.DeleteOptions{})).To(Succeed())
	g.Expect(recorded()).To(ConsistOf(HaveField("Name", "second")))
	h, _ := recorder.Snapshot()
	g.Expect(h.Entries).To(ContainElement(And(HaveField("Gap", Not(BeNil())), HaveField("Gap.Resource", "configmaps"))))

	write := &history.Request{Verb: "create", Resource: "serviceaccounts", Namespace: namespace, Code: 201}
	recorder.Record(history.Entry{Request: write})
	g.Expect(recorded()).To(ContainElement(HaveField("Name", "written")))
}
