package verify

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// specIsHonoured: a driver has the volumes, mounts and tolerations that its application declared when it was made.
func specIsHonoured(w *world, c *check) {
	for _, o := range w.owners {
		for _, d := range o.drivers {
			missing := missingFrom(d.pod.Spec, o.specAt(d.created).Declaration)
			if len(missing) == 0 {
				continue
			}

			c.violate(d.created, about("undelivered", d.Name).of(o).
				saying("driver %s lacks what %s declares: %s", d.Name, o.title, strings.Join(missing, ", ")))
		}
	}
}

func missingFrom(pod corev1.PodSpec, declared spark.Declaration) []string {
	var missing []string
	for _, want := range declared.Volumes {
		if !slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == want.Name }) {
			missing = append(missing, "the volume "+want.Name)
		}
	}

	var mounts []corev1.VolumeMount
	for _, container := range pod.Containers {
		mounts = append(mounts, container.VolumeMounts...)
	}
	for _, want := range declared.Mounts {
		same := func(m corev1.VolumeMount) bool { return m.Name == want.Name && m.MountPath == want.MountPath }
		if !slices.ContainsFunc(mounts, same) {
			missing = append(missing, "the mount at "+want.MountPath)
		}
	}

	for _, want := range declared.Tolerations {
		if !slices.ContainsFunc(pod.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&want) }) {
			missing = append(missing, "the toleration of "+want.Key)
		}
	}
	return missing
}
