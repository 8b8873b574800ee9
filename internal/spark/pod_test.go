package spark

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

func podWith(containers ...corev1.Container) *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{Containers: containers}}
}

func TestSparkIsFoundAmongSidecars(t *testing.T) {
	g := NewWithT(t)
	sidecar := corev1.Container{Name: "mesh"}
	renamed := corev1.Container{Name: "main", VolumeMounts: []corev1.VolumeMount{{Name: ConfVolume}}}

	g.Expect(Container(podWith(sidecar, renamed, corev1.Container{Name: DriverContainer})).Name).To(Equal(DriverContainer))
	g.Expect(Container(podWith(sidecar, renamed)).Name).To(Equal("main"))
	g.Expect(Container(podWith(sidecar)).Name).To(Equal("mesh"))
	g.Expect(Container(podWith()).Name).To(Equal(DriverContainer))
}

func TestOnlyWhatTheSubmitterMakesAndTheKubeletAwaitsIsSubmitted(t *testing.T) {
	g := NewWithT(t)
	submitted := func(volume, name string, optional bool) []string {
		pod := podWith(corev1.Container{VolumeMounts: []corev1.VolumeMount{{Name: ConfVolume}, {Name: "other"}}})
		source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}, Optional: &optional}
		pod.Spec.Volumes = []corev1.Volume{{Name: volume, VolumeSource: corev1.VolumeSource{ConfigMap: source}}}
		return SubmittedConfigMaps(pod)
	}
	const generated = "spark-drv-0123456789abcdef-conf-map"

	g.Expect(submitted("other", generated, false)).To(ConsistOf(generated))
	g.Expect(submitted(ConfVolume, "pi-0-spark-drv-conf-map", false)).To(HaveLen(1))

	g.Expect(submitted("other", generated, true)).To(BeEmpty())
	g.Expect(submitted("unmounted", generated, false)).To(BeEmpty())
	g.Expect(submitted("other", "pi-0-spark-drv-conf-map", false)).To(BeEmpty())
	g.Expect(submitted("other", "mine-20260101-hadoop-config", false)).To(BeEmpty())
}

func TestATypoOptsOut(t *testing.T) {
	g := NewWithT(t)

	g.Expect(OptedOut(map[string]string{AnnotationIgnore: "ture"})).To(BeTrue())
	g.Expect(OptedOut(map[string]string{AnnotationIgnore: "False"})).To(BeFalse())
	g.Expect(OptedOut(nil)).To(BeFalse())
}
