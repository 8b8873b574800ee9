package modeltest_test

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/testenv"
	"github.com/sparkgap/sparkgap/verify/history"
)

const kyuubiDriver = "kyuubi-etl-b1-driver"

func (b *bench) startKyuubi(image string, flags ...string) process {
	submit := filepath.Join(b.dir, "bin", "spark-submit")
	b.Expect(os.MkdirAll(filepath.Dir(submit), 0o700)).To(Succeed())
	// A fork elsewhere in this process must not inherit the script while it is open, or it cannot be executed.
	syscall.ForkLock.RLock()
	err := os.WriteFile(submit, []byte("#!/bin/sh\nexec '"+testenv.Binary(b.t)+"' submit \"$@\"\n"), 0o700)
	syscall.ForkLock.RUnlock()
	b.Expect(err).NotTo(HaveOccurred())
	return b.start("kyuubi", slices.Concat([]string{"--batch=b1", "--check-interval=100ms"}, flags, []string{
		"--", "--master", "k8s://" + b.server, "--deploy-mode", "cluster", "--name", "etl", "--class", "Etl",
		"--conf", "spark.kubernetes.container.image=" + image, "--conf", "spark.kubernetes.driver.request.cores=1m",
		"--conf", "spark.driver.memory=16m", "local:///etl.jar",
	})...)
}

func (b *bench) batchStates() (states []string) {
	for _, owner := range b.published() {
		states = append(states, owner.State)
	}
	return states
}

// crashKyuubi leaves a batch stored as RUNNING, and a driver without its ConfigMap.
func (b *bench) crashKyuubi(image string) {
	b.holdConfigMaps.Store(true)
	server := b.startKyuubi(image)
	b.Eventually(b.held.Load).ShouldNot(BeZero())
	b.Eventually(b.batchStates).Should(HaveExactElements("PENDING", "RUNNING"))
	server.crash()
	b.holdConfigMaps.Store(false)
}

func TestKyuubiRunsABatchAndCleansUp(t *testing.T) {
	b := newBench(t)
	server := b.startKyuubi(b.cluster.Info().Image, "--cleanup-kind=COMPLETED", "--retain-period=1s", "--cleanup-interval=100ms")
	driver := b.awaitPod(corev1.PodRunning)
	b.Expect(driver.Name).To(Equal(kyuubiDriver))
	b.Expect(driver.Labels).To(HaveKeyWithValue(spark.LabelKyuubiTag, "b1"))
	b.Eventually(b.batchStates).Should(ContainElement("RUNNING"))
	b.Expect(b.cluster.Finish(t.Context(), b.namespace, kyuubiDriver)).To(Succeed())
	b.Eventually(b.published).Should(HaveExactElements(
		history.Owner{Job: "b1", State: "PENDING", Phase: history.Waiting, Message: "accepted"},
		HaveField("Phase", history.Running), HaveField("Phase", history.Succeeded)))
	b.Eventually(b.pods).Should(BeEmpty())
	server.stop()
}

func TestKyuubisSweeperFindsAStrandedDriverAfterARestart(t *testing.T) {
	b := newBench(t)
	b.crashKyuubi(b.cluster.Info().Image)
	b.startKyuubi(b.cluster.Info().Image, "--sweeper", "--sweeper-interval=200ms", "--sweeper-threshold=2")
	b.Eventually(b.batchStates).Should(HaveExactElements("PENDING", "RUNNING", "RUNNING", "ERROR"))
	b.Eventually(b.pods).Should(BeEmpty())
}

func TestKyuubiCallsABatchFinishedWhoseDriverWasDeletedWhileItWasDown(t *testing.T) {
	b := newBench(t)
	b.crashKyuubi(b.cluster.Info().Image)
	b.Expect(b.core.Pods(b.namespace).Delete(t.Context(), kyuubiDriver, *metav1.NewDeleteOptions(0))).To(Succeed())
	b.startKyuubi(b.cluster.Info().Image, "--submit-timeout=1s")
	b.Eventually(b.batchStates).Should(HaveExactElements("PENDING", "RUNNING", "RUNNING", "FINISHED"))
	b.Expect(b.pods()).To(BeEmpty())
}

func TestKyuubisSweeperDeletesADriverThatHasItsVolumesAndIsPullingItsImage(t *testing.T) {
	const image = "hollow/pull-hold"
	b := newBench(t)
	b.crashKyuubi(image)
	events := func() (*corev1.EventList, error) {
		return b.core.Events(b.namespace).List(t.Context(), metav1.ListOptions{})
	}
	b.Eventually(events).Should(HaveField("Items", ContainElement(HaveField("Reason", "FailedMount"))))
	for _, volume := range b.pods()[0].Spec.Volumes {
		if volume.Name == spark.ConfVolume {
			late := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: volume.ConfigMap.Name}, Data: map[string]string{}}
			for _, item := range volume.ConfigMap.Items {
				late.Data[item.Key] = ""
			}
			b.Expect(b.core.ConfigMaps(b.namespace).Create(t.Context(), late, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
		}
	}
	b.Eventually(events).Should(HaveField("Items", ContainElement(HaveField("Reason", "Pulling"))))
	b.startKyuubi(image, "--sweeper", "--sweeper-interval=200ms", "--sweeper-threshold=1")
	b.Eventually(b.pods).Should(Or(BeEmpty(), ConsistOf(HaveField("DeletionTimestamp", Not(BeNil())))))
}
