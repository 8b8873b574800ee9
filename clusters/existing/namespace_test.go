//go:build !unit

package existing_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/clusters/existing"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/kube"
)

func TestCreatedNamespacesAreLabelledAndRemoved(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.grant("cluster-admin", "")
	opts, secret := s.options(), s.pullSecret(s.home)
	opts.PullSecret = secret.Name

	c := s.connect(opts)
	s.Expect(c.Info()).
		To(And(HaveField("Kind", "existing"), HaveField("Version", HavePrefix("1.")), HaveField("NodeFaults", false)))

	taken := "taken-" + s.home
	s.ok(s.admin.CoreV1().Namespaces().Create(s.ctx, &corev1.Namespace{ObjectMeta: named(taken)}, create))
	name, _, err := c.Namespace(s.ctx, taken)
	s.ok(name, err)
	s.Expect(name).To(HavePrefix(taken + "-"))
	s.Expect(s.admin.CoreV1().Namespaces().Get(s.ctx, name, get)).To(HaveField("Labels", HaveKey(kube.LabelManaged)))

	pod := job("held", "1h")
	pod.Finalizers = []string{"example.com/operator"}
	s.Expect(c.AdaptPod(pod)).To(Succeed())
	s.ok(kubernetes.NewForConfigOrDie(c.Config()).CoreV1().Pods(name).Create(s.ctx, pod, create))
	s.Expect(s.admin.CoreV1().Secrets(name).Get(s.ctx, pod.Spec.ImagePullSecrets[0].Name, get)).
		To(HaveField("Data", secret.Data))

	failed := make(chan error, 1)
	go func() {
		opts.PodTemplate = s.write("template", "spec: {priorityClassName: absent}")
		_, err := existing.Connect(s.ctx, opts)
		failed <- err
	}()
	s.Expect(c.Close()).To(Succeed())
	s.Expect(s.runNamespaces()).NotTo(ContainElement(name))
	s.Expect(<-failed).To(MatchError(ContainSubstring("no PriorityClass")))
	s.Expect(s.runNamespaces()).To(BeEmpty())
	s.Expect(s.admin.CoreV1().Namespaces().Get(s.ctx, taken, get)).To(HaveField("DeletionTimestamp", BeNil()))
}

func TestAReadyMadeNamespaceKeepsWhatIsTheUsers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	opts := s.tenant()
	ns, admin := opts.Namespace, s.admin.CoreV1()
	opts.PullSecret = s.pullSecret(ns).Name
	s.ok(admin.ConfigMaps(ns).Create(s.ctx, &corev1.ConfigMap{ObjectMeta: named("before")}, create))

	c := s.connect(opts)
	name, release, err := c.Namespace(s.ctx, "arm")
	s.Expect(name, err).To(Equal(ns))

	waiting, cancel := context.WithTimeout(s.ctx, 100*time.Millisecond)
	defer cancel()
	s.Expect(c.Namespace(waiting, "second")).Error().To(MatchError(ContainSubstring("waiting for a turn")))

	proxy, err := apiproxy.Start(c.Config(), apiproxy.Options{Namespace: ns, AdaptPod: c.AdaptPod})
	s.ok(proxy, err)
	defer proxy.Close()
	actor := kubernetes.NewForConfigOrDie(proxy.Add(apiproxy.Actor{Name: "actor"})).CoreV1()

	pod := job("driver", "1ms")
	pod.Finalizers = []string{"example.com/operator"}
	s.Expect(errOf(admin.Pods(ns).Create(s.ctx, pod, create))).
		To(MatchError(ContainSubstring("PodSecurity")), "unless it is adapted")
	s.ok(actor.Pods(ns).Create(s.ctx, pod, create))
	s.awaitPhase(ns, "driver", corev1.PodSucceeded)

	// Started is the last event about the driver. The trial pod's may come after that pod was cleaned up, and stay.
	driverEvents := func() (*corev1.EventList, error) {
		return admin.Events(ns).List(s.ctx, metav1.ListOptions{FieldSelector: "involvedObject.name=driver"})
	}
	s.Eventually(driverEvents).Should(HaveField("Items", ContainElement(HaveField("Reason", "Started"))))

	apply := func(name string) error {
		configMap := applycorev1.ConfigMap(name, ns).WithData(map[string]string{"by": "run"})
		_, err := actor.ConfigMaps(ns).Apply(s.ctx, configMap, metav1.ApplyOptions{FieldManager: "actor"})
		return err
	}
	s.Expect(apply("applied")).To(Succeed())
	s.Expect(apply("applied")).To(Succeed(), "the run may change its own")
	s.ok(actor.ConfigMaps(ns).Create(s.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "generated-"}}, create))
	s.ok(admin.ConfigMaps(ns).Create(s.ctx, &corev1.ConfigMap{ObjectMeta: named("meanwhile")}, create))
	s.Expect(apply("replaced")).To(Succeed())
	s.Expect(admin.ConfigMaps(ns).Delete(s.ctx, "replaced", metav1.DeleteOptions{})).To(Succeed())
	s.ok(admin.ConfigMaps(ns).Create(s.ctx, &corev1.ConfigMap{ObjectMeta: named("replaced")}, create))

	refused := MatchError(ContainSubstring("ready-made namespace"))
	s.Expect(apply("before")).To(refused)
	s.Expect(actor.ConfigMaps(ns).Delete(s.ctx, "meanwhile", metav1.DeleteOptions{})).To(refused)
	s.Expect(actor.ConfigMaps(ns).DeleteCollection(s.ctx, metav1.DeleteOptions{}, all)).To(refused)

	s.Expect(release(s.ctx)).To(Succeed())
	s.Expect(admin.ConfigMaps(ns).List(s.ctx, all)).To(HaveField("Items", ConsistOf(
		And(HaveField("Name", "before"), HaveField("Data", BeEmpty())),
		HaveField("Name", "meanwhile"), HaveField("Name", "replaced"), HaveField("Name", "kube-root-ca.crt"))))
	s.Expect(admin.Secrets(ns).List(s.ctx, all)).To(HaveField("Items", ConsistOf(HaveField("Name", "registry"))))
	s.Expect(admin.Pods(ns).List(s.ctx, all)).To(HaveField("Items", BeEmpty()))
	s.Expect(driverEvents()).NotTo(HaveField("Items", ContainElement(HaveField("Reason", "Started"))))

	theirs := job("etl-driver", "1h")
	theirs.Labels = map[string]string{"spark-role": "driver"}
	s.Expect(c.AdaptPod(theirs)).To(Succeed())
	s.ok(admin.Pods(ns).Create(s.ctx, theirs, create))
	s.Expect(c.Namespace(s.ctx, "next")).Error().To(MatchError(ContainSubstring("holds Spark drivers (etl-driver)")))
	_, err = existing.Connect(s.ctx, opts)
	s.Expect(exit.Code(err, 0)).To(Equal(exit.Usage))
	s.Expect(admin.Pods(ns).Get(s.ctx, "etl-driver", get)).To(HaveField("DeletionTimestamp", BeNil()))
}
