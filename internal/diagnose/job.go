package diagnose

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

var podType = metav1.TypeMeta{APIVersion: "v1", Kind: KindPod}

// PodRoles are the values of the label spark-role on the pods that are judged.
var PodRoles = []string{spark.RoleDriver, spark.RoleExecutor, roleConnectServer}

// isDriver counts the server of a SparkConnect, which is a driver in client mode.
func isDriver(pod *corev1.Pod) bool {
	role := pod.Labels[spark.LabelRole]
	return role == spark.RoleDriver || role == roleConnectServer
}

func isExecutor(pod *corev1.Pod) bool { return pod.Labels[spark.LabelRole] == spark.RoleExecutor }

func (c *cluster) findPods() []Finding {
	var findings []Finding
	for _, pod := range c.Pods {
		switch {
		case isDriver(pod):
			f := c.judgeDriver(pod).about(podType, &pod.ObjectMeta, spark.RoleDriver, c.jobOfDriver(pod))
			f.superseded = c.applicationOf(pod) != nil
			findings = append(findings, f)
		case isExecutor(pod):
			f := c.judgeExecutor(pod).about(podType, &pod.ObjectMeta, spark.RoleExecutor, c.jobOfExecutor(pod))
			findings = append(findings, f)
		}
	}
	return findings
}

// judgeDriver judges the job: a driver that is well in itself may still lack its application or its executors.
func (c *cluster) judgeDriver(driver *corev1.Pod) Finding {
	f := c.judgePod(driver)
	if f.State != Healthy && f.State != Waiting || driver.DeletionTimestamp != nil {
		return f
	}

	if orphaned, ok := c.lostApplication(driver); ok {
		orphaned.Reapable = f.Reapable
		return orphaned.at(driver)
	}

	switch app := c.applicationOf(driver); {
	case f.State == Healthy:
		return c.judgeExecutorsOf(driver, f).at(driver)
	case app != nil && app.Status.Phase == spark.PhaseFailed && c.cannotStart(driver):
		f.repeats = true
		return f.advising("Its application has failed, so nothing will complete this driver. Delete it.", deletePod)
	}
	return f
}

func (c *cluster) judgeExecutor(executor *corev1.Pod) Finding {
	f, driver := c.judgePod(executor), c.driverOf(executor)
	if f.State != Healthy || driver == nil || !isDriver(driver) || driver.DeletionTimestamp != nil {
		return f
	}

	if orphaned, ok := c.lostApplication(driver); ok && orphaned.State == Inconsistent {
		f = found(orphaned.State, orphaned.Cause, orphaned.Since, "the application of its driver %s is gone", driver.Name)
		return f.following(orphaned.at(driver))
	}
	return f
}

// lostApplication recognises a driver that an operator launched, and whose application is not there. When an
// application went is not recorded, so the grace only covers one that was created while the cluster was being read.
func (c *cluster) lostApplication(driver *corev1.Pod) (Finding, bool) {
	dialect, name := spark.JobOf(driver.Labels)
	created := driver.CreationTimestamp.Time
	if dialect == nil || dialect.Kind == "" || c.applicationOf(driver) != nil || !c.overdue(created) {
		return Finding{}, false
	}

	switch {
	case c.Coverage[ApplicationScope(dialect, driver.Namespace)] == All:
		return found(Inconsistent, applicationGone, created,
			"the %s operator launched it for the application %s, which is gone; when it went is not recorded",
			dialect.Name, name), true
	case owningApplication(driver) == "":
		f := found(Unknown, applicationNotSeen, created,
			"the %s operator launched it for the application %s, which does not own it and was not seen", dialect.Name, name)
		return f.lacking(dialect.Resource.GroupResource().String() + "/" + name), true
	}
	return Finding{}, false
}

// applicationOf returns the application that a driver belongs to, or nil.
func (c *cluster) applicationOf(driver *corev1.Pod) *spark.App {
	if app := c.appsByUID[owningApplication(driver)]; app != nil {
		return app
	}

	dialect, name := spark.JobOf(driver.Labels)
	if dialect == nil {
		return nil
	}
	if app := c.applicationNamed(dialect, driver.Namespace, name); app != nil && belongsTo(driver, app) {
		return app
	}
	return nil
}

func (c *cluster) applicationNamed(dialect *spark.Dialect, namespace, name string) *spark.App {
	return c.Apps[AppKey{dialect.Resource.Group, Key{dialect.Kind, namespace, name}}]
}

func (c *cluster) jobOfDriver(driver *corev1.Pod) string {
	if app := c.applicationOf(driver); app != nil {
		return app.Name
	}
	return cmp.Or(driver.Labels[labelConnect], driver.Name)
}

// jobOfExecutor falls back on what the executors of a driver that was not seen have in common.
func (c *cluster) jobOfExecutor(executor *corev1.Pod) string {
	if driver := c.driverOf(executor); driver != nil {
		return c.jobOfDriver(driver)
	}

	if dialect, name := spark.JobOf(executor.Labels); dialect != nil && dialect.Kind != "" {
		return name
	}
	for _, owner := range executor.OwnerReferences {
		if owner.Kind == KindPod {
			return owner.Name
		}
	}
	return cmp.Or(executor.Labels[spark.LabelAppSelector], executor.Name)
}
