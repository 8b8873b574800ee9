package spark

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Container finds Spark among the sidecars. A pod template can give it any name, and an injector any position, so
// without Spark's name it is the one that mounts the conf volume, or else the first.
func Container(pod *corev1.Pod) corev1.Container {
	containers := pod.Spec.Containers
	if i := slices.IndexFunc(containers, hasSparkName); i >= 0 {
		return containers[i]
	}
	if i := slices.IndexFunc(containers, mountsSparkConf); i >= 0 {
		return containers[i]
	}
	if len(containers) > 0 {
		return containers[0]
	}

	if pod.Labels[LabelRole] == RoleExecutor {
		return corev1.Container{Name: ExecutorContainer}
	}
	return corev1.Container{Name: DriverContainer}
}

func hasSparkName(c corev1.Container) bool {
	return c.Name == DriverContainer || c.Name == ExecutorContainer
}

func mountsSparkConf(c corev1.Container) bool {
	return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool {
		return strings.HasPrefix(m.Name, "spark-conf-volume")
	})
}

// ContainerStatus returns the status of Spark's container. It is zero until a kubelet has reported one.
func ContainerStatus(pod *corev1.Pod) corev1.ContainerStatus {
	name := Container(pod).Name

	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == name {
			return status
		}
	}
	return corev1.ContainerStatus{}
}
