package spark

import (
	"regexp"
	"slices"
	"strings"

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
	serviceName = regexp.MustCompile(`-` + anyID + `-driver-svc$`)
)

// IsSubmittedService reports whether name is one that spark-submit generates for a driver's Service in cluster mode.
func IsSubmittedService(name string) bool { return serviceName.MatchString(name) }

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
		hasID := confMapName.MatchString(name) || otherMapName.MatchString(name)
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

		if secretName.MatchString(source.SecretName) {
			names = append(names, source.SecretName)
		}
	}
	return names
}

// awaited reports whether Spark's own container mounts a required volume.
func awaited(pod *corev1.Pod, volume string, optional *bool) bool {
	if optional != nil && *optional {
		return false
	}
	return slices.ContainsFunc(Container(pod).VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume })
}
