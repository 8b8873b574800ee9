package diagnose

import corev1 "k8s.io/api/core/v1"

// judgeApache knows that the operator reads a driver's end only from its container statuses.
func (c *cluster) judgeApache(a application) Finding {
	f := c.compare(a, a.Status.Phase)
	if f.Cause != staleStatus {
		return f
	}

	if status := a.driver.Status; status.Phase != corev1.PodFailed || len(status.ContainerStatuses) > 0 {
		return f
	}

	f = f.because(failureUnobserved)
	if c.judgePod(a.driver).Cause == nodeDeleted {
		f.Scenario = helps[nodeDeleted].Scenario
	}
	return f
}
