//go:build !unit

package modeltest_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

const kubeflowCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sparkapplications.sparkoperator.k8s.io
  annotations: {api-approved.kubernetes.io: "unapproved, for a test"}
spec:
  group: sparkoperator.k8s.io
  scope: Namespaced
  names: {kind: SparkApplication, plural: sparkapplications}
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`

func TestPR2932AdoptsADriverThatHasNoConfigMap(t *testing.T) {
	b := newBench(t)
	apps := b.install(kubeflowCRD, spark.Kubeflow)

	app, err := apps.Create(t.Context(), b.object(`
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: etl}
spec: {sparkConf: {spark.kubernetes.driver.pod.name: chosen}}`), metav1.CreateOptions{})
	b.Expect(err).NotTo(HaveOccurred())
	model := b.start("pr2932")

	b.Expect(b.core.Pods(b.namespace).Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: "chosen",
			Labels: map[string]string{
				spark.LabelKubeflowApp: "etl", spark.LabelKubeflowLaunched: "true",
				spark.LabelKubeflowSubmissionID: "s1", spark.LabelRole: spark.RoleDriver,
			},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(app, app.GroupVersionKind())},
		},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{
				Name: spark.DriverContainer, Image: b.cluster.Info().Image,
				VolumeMounts: []corev1.VolumeMount{{Name: spark.ConfVolume, MountPath: "/opt/spark/conf"}},
			}},
			Volumes: []corev1.Volume{{Name: spark.ConfVolume, VolumeSource: corev1.VolumeSource{
				ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "never-made"}},
			}}},
		},
	}, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())

	status := func() spark.KubeflowStatus { return read[spark.KubeflowApplication](b, apps).Status }
	b.Eventually(status).Should(And(
		HaveField("ApplicationState.State", spark.KubeflowSubmitted),
		HaveField("DriverInfo.PodName", "chosen"),
		HaveField("SubmissionID", "s1"),
		HaveField("SubmissionAttempts", int32(1)),
		HaveField("ExecutionAttempts", int32(1)),
		HaveField("LastSubmissionAttemptTime", Not(BeZero())),
	))
	model.stop()
}
