// Package ginkgo_test shows an operator's own suite: it starts a cluster, gives the code under test a config that
// carries a fault, and judges what happened.
package ginkgo_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/clusters/local"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
	"github.com/sparkgap/sparkgap/verify/history/watch"
	"github.com/sparkgap/sparkgap/verify/matchers"
)

func TestSubmitter(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "submitter")
}

var cluster *local.Cluster

var _ = BeforeSuite(func(ctx SpecContext) {
	var err error
	cluster, err = local.Start(ctx, local.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(cluster.Close)
})

var _ = Describe("a submitter whose ConfigMap is refused", func() {
	var (
		namespace string
		recorder  *history.Recorder
		watcher   *watch.Watcher
		faulty    *rest.Config
	)

	BeforeEach(func(ctx SpecContext) {
		name, release, err := cluster.Namespace(ctx, "spec-"+rand.String(6))
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func(ctx SpecContext) error { return release(ctx) })
		namespace = name

		recorder = history.NewRecorder(io.Discard, history.Header{Namespace: namespace})
		watcher, err = watch.Start(ctx, cluster.Config(), namespace, recorder)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(watcher.Stop)

		proxy, err := apiproxy.Start(cluster.Config(), apiproxy.Options{Recorder: recorder, Namespace: namespace})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(proxy.Close)

		faulty = proxy.Add(apiproxy.Actor{Name: "submitter"})
		Expect(proxy.Inject(apiproxy.Fault{
			Name:    "refusal",
			Request: apiproxy.Match{Verb: "create", Resource: "configmaps"},
			Do:      apiproxy.Answer,
			Code:    500,
		})).Error().NotTo(HaveOccurred())
	})

	It("wedges its driver if it just gives up", func(ctx SpecContext) {
		Expect(submit(ctx, faulty, namespace, false)).NotTo(Succeed())
		Expect(watcher.Sync(ctx)).To(Succeed())

		options := verify.Options{SLO: 2 * time.Second, Faults: []string{"refusal"}}
		Eventually(ctx, recorder).Should(matchers.Violate("no-pod-wedged", options))
	}, SpecTimeout(2*time.Minute))

	It("leaves nothing wedged if it takes the driver back", func(ctx SpecContext) {
		Expect(submit(ctx, faulty, namespace, true)).NotTo(Succeed())
		Expect(watcher.Sync(ctx)).To(Succeed())

		options := verify.Options{SLO: time.Minute, Faults: []string{"refusal"}}
		Eventually(ctx, recorder).Should(matchers.HoldInvariants(options))
	}, SpecTimeout(2*time.Minute))
})

// submit is the code under test. Like spark-submit, it creates the driver before the ConfigMap that the driver mounts.
func submit(ctx context.Context, config *rest.Config, namespace string, rollBack bool) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	pods, configMaps := client.CoreV1().Pods(namespace), client.CoreV1().ConfigMaps(namespace)

	conf := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "etl-conf"}}
	driver, err := pods.Create(ctx, driverMounting(conf), metav1.CreateOptions{})
	if err != nil {
		return err
	}

	_, err = configMaps.Create(ctx, conf, metav1.CreateOptions{})
	if err != nil && rollBack {
		deleteErr := pods.Delete(ctx, driver.Name, *metav1.NewDeleteOptions(0))
		return errors.Join(err, deleteErr)
	}
	return err
}

func driverMounting(conf *corev1.ConfigMap) *corev1.Pod {
	source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: conf.Name}}

	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "etl-driver", Labels: map[string]string{"spark-role": "driver"}},
		Spec: corev1.PodSpec{
			Volumes: []corev1.Volume{{Name: "conf", VolumeSource: corev1.VolumeSource{ConfigMap: source}}},
			Containers: []corev1.Container{{
				Name:         "driver",
				Image:        "spark",
				VolumeMounts: []corev1.VolumeMount{{Name: "conf", MountPath: "/conf"}},
			}},
		},
	}
}
