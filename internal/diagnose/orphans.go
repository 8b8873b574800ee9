package diagnose

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// submittedDriverURL matches the address of a driver that spark-submit gave a Service. The group is its namespace.
var submittedDriverURL = regexp.MustCompile(`-(?:[0-9a-f]{16}|[0-9]{13})-driver-svc\.([^.:]+)\.svc`)

// lostDriver needs less proof than the reaper's rule for orphans, since it only reports.
func (c *cluster) lostDriver(pod *corev1.Pod) (Finding, bool) {
	if !isExecutor(pod) {
		return Finding{}, false
	}

	driver, created := c.driverOf(pod), pod.CreationTimestamp.Time
	ownsSomething := slices.ContainsFunc(pod.OwnerReferences, func(o metav1.OwnerReference) bool {
		return o.Kind == KindPod && c.Owners[o.UID]
	})

	switch {
	case driver != nil && sparkEnded(driver):
		return c.afterGrace(found(Wedged, orphanedExecutor, endTime(driver), "its driver %s has ended", driver.Name)), true
	case driver != nil, !hadDriverPod(pod):
		return Finding{}, false
	case c.Coverage[Scope{KindPod, pod.Namespace}] == All && !ownsSomething:
		return c.afterGrace(found(Wedged, orphanedExecutor, created, "its driver is gone; when it went is not recorded")), true
	}
	return found(Unknown, driverNotSeen, created, "it runs, but its driver is not among the pods that were seen"), runs(pod)
}

// hadDriverPod reports whether an executor's driver was a pod of its own namespace. The owner reference alone will not
// do: the garbage collector removes a dangling one from a pod that has a second owner.
func hadDriverPod(executor *corev1.Pod) bool {
	if slices.ContainsFunc(executor.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == KindPod }) {
		return true
	}
	if executor.Labels[spark.LabelAppSelector] == "" {
		return false // Nothing else would find its driver.
	}

	for _, env := range spark.Container(executor).Env {
		if env.Name == "SPARK_DRIVER_URL" {
			match := submittedDriverURL.FindStringSubmatch(env.Value)
			if match != nil {
				return match[1] == executor.Namespace
			}
		}
	}

	dialect, _ := spark.JobOf(executor.Labels)
	return dialect != nil && dialect.Kind != ""
}
