// Package guardtest builds the pods that the remedies' tests put on a cluster or in front of a decision.
package guardtest

import (
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// Change alters a pod.
type Change func(*corev1.Pod)

// ConfMap is the name of the ConfigMap that Driver(name) mounts. Its id has the same time as 0123456789abcdef, so a name
// with that id is of the same submission.
func ConfMap(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("spark-drv-%x6789abcdef-conf-map", sum[:3])
}

// Driver returns a driver pod as spark-submit creates it.
func Driver(name string, changes ...Change) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:   name,
			Labels: map[string]string{spark.LabelRole: spark.RoleDriver, spark.LabelAppSelector: "spark-" + name},
		},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: spark.DriverContainer, Image: "spark:test"}},
		},
	}

	Mount(spark.ConfVolume, ConfigMap(ConfMap(name)))(pod)
	for _, change := range changes {
		change(pod)
	}
	return pod
}

// Executor turns a driver into an executor of the named driver's application.
func Executor(driver string) Change {
	return func(pod *corev1.Pod) {
		pod.Labels[spark.LabelRole] = spark.RoleExecutor
		pod.Labels[spark.LabelAppSelector] = "spark-" + driver

		pod.Spec.Volumes = nil
		pod.Spec.Containers[0].VolumeMounts = nil
		pod.Spec.Containers[0].Name = spark.ExecutorContainer
	}
}

// ConfigMap is a required ConfigMap.
func ConfigMap(name string) corev1.VolumeSource {
	reference := corev1.LocalObjectReference{Name: name}
	return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: reference}}
}

// Secret is a required Secret.
func Secret(name string) corev1.VolumeSource {
	return corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}
}

// Mount adds a volume, and mounts it in the first container.
func Mount(volume string, source corev1.VolumeSource) Change {
	return func(pod *corev1.Pod) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volume, VolumeSource: source})
		c := &pod.Spec.Containers[0]
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: "/mnt/" + volume})
	}
}

// Label sets a label.
func Label(key, value string) Change {
	return func(pod *corev1.Pod) { pod.Labels[key] = value }
}

// Annotation sets an annotation.
func Annotation(key, value string) Change {
	return func(pod *corev1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value) }
}

// Env sets a variable in the first container.
func Env(name, value string) Change {
	return func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, corev1.EnvVar{Name: name, Value: value})
	}
}

// Gated keeps a pod from the scheduler, so that nothing but the test and the guard changes it.
func Gated(pod *corev1.Pod) {
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "sparkgap.dev/test"}}
}

// Rejected has the kubelet of a node refuse the pod, which leaves it Failed with no container statuses.
func Rejected(node string) Change {
	return func(pod *corev1.Pod) {
		pod.Spec.NodeName = node
		pod.Spec.NodeSelector = map[string]string{"sparkgap.dev/no-such-label": "true"}
	}
}

// Of gives a driver the owner and the job label that an operator would.
func Of(operator *spark.Dialect, app string, uid types.UID) Change {
	return func(pod *corev1.Pod) {
		owner := metav1.OwnerReference{APIVersion: operator.APIVersion(), Kind: operator.Kind, Name: app, UID: uid}

		pod.OwnerReferences = []metav1.OwnerReference{owner}
		pod.Labels[operator.JobLabel] = app
	}
}
