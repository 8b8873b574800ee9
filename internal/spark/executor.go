package spark

import (
	"regexp"

	corev1 "k8s.io/api/core/v1"
)

var (
	executorConfName = regexp.MustCompile(`^spark-exec-` + submissionID + `-conf-map$`)
	// The group is the prefix that a driver gives to the names of all its executors and their claims.
	executorName  = regexp.MustCompile(`^(.+)-exec-[0-9]+$`)
	onDemandClaim = regexp.MustCompile(`^(.+)-exec-[0-9]+-pvc-[0-9]+$`)
)

// ExecutorConfigMaps names the ConfigMaps that an executor cannot start without and that its own driver creates.
func ExecutorConfigMaps(pod *corev1.Pod) []string {
	var names []string
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		source := volume.ConfigMap
		if source != nil && executorConfName.MatchString(source.Name) && awaited(pod, volume.Name, source.Optional) {
			names = append(names, source.Name)
		}
	}
	return names
}

// OnDemandClaims names the claims of an executor that its own driver creates, for claimName=OnDemand. A driver may
// give an executor the claim of an earlier one, so only the prefix must be the pod's.
func OnDemandClaims(pod *corev1.Pod) []string {
	own := executorName.FindStringSubmatch(pod.Name)
	if own == nil {
		return nil
	}

	var names []string
	for i := range pod.Spec.Volumes {
		source := pod.Spec.Volumes[i].PersistentVolumeClaim
		if source == nil {
			continue
		}
		if match := onDemandClaim.FindStringSubmatch(source.ClaimName); match != nil && match[1] == own[1] {
			names = append(names, source.ClaimName)
		}
	}
	return names
}
