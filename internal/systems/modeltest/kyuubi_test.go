//go:build !unit

package modeltest_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/testenv"
	"github.com/sparkgap/sparkgap/verify/history"
)

const kyuubiDriver = "kyuubi-spark-b1-driver"

// installSparkSubmit makes the working directory a SPARK_HOME whose spark-submit is fakesubmit.
func (b *bench) installSparkSubmit() {
	path := filepath.Join(b.dir, "bin", "spark-submit")
	script := "#!/bin/sh\nexec '" + testenv.Binary(b.t) + "' submit \"$@\"\n"
	b.Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
	b.Expect(proc.WriteFile(path, []byte(script), 0o700)).To(Succeed())
}

func (b *bench) startKyuubi(image string, flags ...string) process {
	b.installSparkSubmit()

	server := []string{"--batch=b1", "--check-interval=100ms"}
	batch := []string{
		"--master", "k8s://" + b.server,
		"--deploy-mode", "cluster",
		"--name", "etl",
		"--class", "Etl",
		"--conf", "spark.kubernetes.container.image=" + image,
		"--conf", "spark.kubernetes.driver.request.cores=1m",
		"--conf", "spark.driver.memory=16m",
		"local:///etl.jar",
	}

	return b.start("kyuubi", slices.Concat(server, flags, []string{"--"}, batch)...)
}

func (b *bench) batchStates() []string {
	var states []string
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

// recoveredAs returns the states of a batch that crashKyuubi left, and that a restarted server brings to an end.
func recoveredAs(end string) []string {
	beforeCrash := []string{"PENDING", "RUNNING"}
	return append(beforeCrash, "RUNNING", "PENDING", "RUNNING", end)
}

// awaitEvent waits until the namespace has an event with that reason.
func (b *bench) awaitEvent(reason string) {
	events := func() (*corev1.EventList, error) {
		return b.core.Events(b.namespace).List(b.t.Context(), metav1.ListOptions{})
	}

	b.Eventually(events).Should(HaveField("Items", ContainElement(HaveField("Reason", reason))))
}

// createConfigMapFor creates the ConfigMap that a driver waits for, with empty files.
func (b *bench) createConfigMapFor(driver corev1.Pod) {
	index := slices.IndexFunc(driver.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == spark.ConfVolume })
	b.Expect(index).NotTo(BeNumerically("<", 0), "the driver mounts no ConfigMap")
	source := driver.Spec.Volumes[index].ConfigMap

	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: source.Name}, Data: map[string]string{}}
	for _, item := range source.Items {
		configMap.Data[item.Key] = ""
	}

	_, err := b.core.ConfigMaps(b.namespace).Create(b.t.Context(), configMap, metav1.CreateOptions{})
	b.Expect(err).NotTo(HaveOccurred())
}

func TestKyuubiRunsABatchAndCleansUp(t *testing.T) {
	b := newBench(t)
	image := b.cluster.Info().Image
	server := b.startKyuubi(image, "--cleanup-kind=COMPLETED", "--retain-period=1s", "--cleanup-interval=100ms")

	driver := b.awaitPod(corev1.PodRunning)
	b.Expect(driver.Name).To(Equal(kyuubiDriver))
	b.Expect(driver.Labels).To(HaveKeyWithValue(spark.LabelKyuubiTag, "b1"))
	b.Eventually(b.batchStates).Should(ContainElement("RUNNING"))

	b.Expect(b.cluster.Finish(t.Context(), b.namespace, kyuubiDriver)).To(Succeed())

	b.Eventually(b.published).Should(HaveExactElements(
		history.Owner{Job: "b1", State: "PENDING", Phase: history.Waiting, Message: "accepted"},
		HaveField("Phase", history.Running),
		HaveField("Phase", history.Succeeded),
	))
	b.Eventually(b.pods).Should(BeEmpty())
	server.stop()
}

func TestKyuubisSweeperFindsAStrandedDriverAfterARestart(t *testing.T) {
	b := newBench(t)
	image := b.cluster.Info().Image
	b.crashKyuubi(image)

	b.startKyuubi(image, "--sweeper", "--sweeper-interval=200ms", "--sweeper-threshold=2")

	b.Eventually(b.batchStates).Should(Equal(recoveredAs("ERROR")))
	b.Eventually(b.pods).Should(BeEmpty())
}

func TestKyuubiCallsABatchFinishedWhoseDriverWasDeletedWhileItWasDown(t *testing.T) {
	b := newBench(t)
	image := b.cluster.Info().Image
	b.crashKyuubi(image)
	b.Expect(b.core.Pods(b.namespace).Delete(t.Context(), kyuubiDriver, *metav1.NewDeleteOptions(0))).To(Succeed())

	b.startKyuubi(image, "--submit-timeout=1s")

	b.Eventually(b.batchStates).Should(Equal(recoveredAs("FINISHED")))
	b.Expect(b.pods()).To(BeEmpty())
}

func TestKyuubisSweeperDeletesADriverThatHasItsVolumesAndIsPullingItsImage(t *testing.T) {
	const image = "hollow/pull-hold"
	b := newBench(t)
	b.crashKyuubi(image)

	b.awaitEvent("FailedMount")
	b.createConfigMapFor(b.pods()[0])
	b.awaitEvent("Pulling")

	b.startKyuubi(image, "--sweeper", "--sweeper-interval=200ms", "--sweeper-threshold=1")

	beingDeleted := ConsistOf(HaveField("DeletionTimestamp", Not(BeNil())))
	b.Eventually(b.pods).Should(Or(BeEmpty(), beingDeleted))
}
