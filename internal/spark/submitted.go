package spark

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// submissionID matches the id in generated names: three random bytes and five of the time, in hex. Anything
	// shorter would also match the dates and commits after which people name their own objects.
	submissionID = `[0-9a-f]{16}`
	// anyID also matches the time in milliseconds, which Spark 2.4 put in the few names that it generated.
	anyID = `(?:` + submissionID + `|[0-9]{13})`
)

var (
	confMapName = regexp.MustCompile(`^spark-drv-` + submissionID + `-conf-map$`)
	// A user can put a ConfigMap or Secret of their own behind the same volumes, so only the id tells them apart.
	otherMapName = regexp.MustCompile(`-(?:` + submissionID + `-(?:hadoop-config|krb5-file|driver-podspec-conf-map)|` +
		anyID + `-driver-conf-map)$`)
	secretName = regexp.MustCompile(`-(?:` + submissionID + `-(?:kerberos-keytab|delegation-tokens)|` +
		anyID + `-kubernetes-credentials)$`)
	// The group is the time in a name's last id.
	timeInName = regexp.MustCompile(`^.*-[0-9a-f]{6}([0-9a-f]{10})-`)
)

const (
	// idTimeBits is how much of the time in milliseconds an id keeps.
	idTimeBits = 40
	// longestSubmission is how far apart the ids of one submission may be. It may upload files between them.
	longestSubmission = time.Hour
)

// MaybeSubmitted reports whether SubmittedConfigMaps could return this name for some pod.
func MaybeSubmitted(configMap string) bool {
	return strings.HasSuffix(configMap, "-conf-map") || otherMapName.MatchString(configMap)
}

// SubmittedConfigMaps names the ConfigMaps that a driver cannot start without and that its own submitter creates. It
// leaves out the user's and any sidecar's, and those that the kubelet does not wait for: optional or never mounted.
func SubmittedConfigMaps(pod *corev1.Pod) []string {
	var names []string
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		source := volume.ConfigMap
		if source == nil || !awaited(pod, volume.Name, source.Optional) {
			continue
		}

		name := source.Name
		hasID := confMapName.MatchString(name) || otherMapName.MatchString(name) && ofThisSubmission(pod, name)
		// The Apache operator's name, <app>-<attempt>-spark-drv-conf-map, has no id.
		isConf := volume.Name == ConfVolume && strings.Contains(name, "spark-drv") && strings.HasSuffix(name, "-conf-map")
		if hasID || isConf {
			names = append(names, name)
		}
	}
	return names
}

// SubmittedSecrets is SubmittedConfigMaps for Secrets.
func SubmittedSecrets(pod *corev1.Pod) []string {
	var names []string
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		source := volume.Secret
		if source == nil || !awaited(pod, volume.Name, source.Optional) {
			continue
		}

		if secretName.MatchString(source.SecretName) && ofThisSubmission(pod, source.SecretName) {
			names = append(names, source.SecretName)
		}
	}
	return names
}

// ofThisSubmission reports whether the id in a name was drawn when the pod was submitted. A user's hash has the same
// form, but not the time. The id of the pod's conf ConfigMap comes from the same clock, however wrong that is; the
// pod's creation serves for a submitter that keeps one such name for as long as it runs.
//
// It is true if there is nothing to compare: in Spark 2.4 the names have no such id, and the conf volume another name.
func ofThisSubmission(pod *corev1.Pod, name string) bool {
	drawn, hasID := timeOfID(name)
	conf := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.Name == ConfVolume && v.ConfigMap != nil
	})
	if !hasID || conf < 0 {
		return true
	}

	confDrawn, confHasID := timeOfID(pod.Spec.Volumes[conf].ConfigMap.Name)
	return confHasID && closeInTime(drawn, confDrawn) || closeInTime(drawn, pod.CreationTimestamp.UnixMilli())
}

// timeOfID returns the low idTimeBits of the time, in milliseconds, at which the id in a name was drawn.
func timeOfID(name string) (int64, bool) {
	match := timeInName.FindStringSubmatch(name)
	if match == nil {
		return 0, false
	}

	milliseconds, err := strconv.ParseInt(match[1], 16, 64)
	return milliseconds, err == nil
}

// closeInTime compares two times in milliseconds by their low idTimeBits.
func closeInTime(a, b int64) bool {
	const period = 1 << idTimeBits

	apart := (a - b) & (period - 1)
	return min(apart, period-apart) <= longestSubmission.Milliseconds()
}

// awaited reports whether Spark's own container mounts a required volume.
func awaited(pod *corev1.Pod, volume string, optional *bool) bool {
	if optional != nil && *optional {
		return false
	}
	return slices.ContainsFunc(Container(pod).VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume })
}
