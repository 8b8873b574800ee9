package diagnose

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// quotaRefusal is the API server's sentence, which an operator's message has somewhere in spark-submit's output.
var quotaRefusal = regexp.MustCompile(`(?:exceeded|failed) quota: (?:[^\n."]|\.[^\s"])*`)

// compareOutcome gives no grace: an operator does not take an outcome back.
func (c *cluster) compareOutcome(a application, phase spark.Phase) Finding {
	driver, saysSuccess := a.driver, phase == spark.PhaseSucceeded

	switch {
	case driver == nil, phase == spark.PhaseTimedOut:
		// An operator that gives up waiting may have been told to leave the driver.
	case sparkEnded(driver):
		// An operator may go by the phase or by Spark's exit code; a sidecar can make the two differ.
		if saysSuccess && !jobSucceeded(driver) {
			return a.found(Inconsistent, wrongOutcome).with("its driver %s failed", driver.Name)
		}
		if phase == spark.PhaseFailed && driver.Status.Phase == corev1.PodSucceeded {
			return a.found(Inconsistent, wrongOutcome).with("its driver %s succeeded", driver.Name)
		}
	case driver.DeletionTimestamp != nil:
		// The operator is stopping it.
	case saysSuccess || !c.cannotStart(driver):
		return a.found(Inconsistent, endedWhileRunning).with("its driver %s is %s", driver.Name, driver.Status.Phase)
	}

	if saysSuccess {
		return c.judgeSuccess(a)
	}
	return c.judgeFailure(a)
}

// cannotStart is for the driver of an application that has failed. No submitter is at work then, so what the driver
// still lacks will not come, however young it is.
func (c *cluster) cannotStart(driver *corev1.Pod) bool {
	f := c.judgePod(driver)
	return !everRan(driver) && (f.State == Wedged || f.Cause == submitting || f.Cause == gateLeft)
}

// judgeSuccess doubts the success of a driver that was stopped: Spark's shutdown hook can make it exit with 0.
func (c *cluster) judgeSuccess(a application) Finding {
	t := c.traces[a.App]
	if a.driver != nil {
		t = lastTrace(a.driver.Name, c.eventsOf(a.driver))
	}

	if kill, killed := t.kill(); killed {
		f := a.found(Unknown, successInDoubt).with("its driver %s did not end by itself, but was stopped", t.name)
		return f.withEvent(kill)
	}
	return a.found(Finished, succeeded)
}

func (c *cluster) judgeFailure(a application) Finding {
	f := a.found(Finished, failed)
	if a.driver == nil {
		return c.explainWithoutDriver(f, a)
	}

	ofDriver := c.judgePod(a.driver)
	f = f.with("its driver %s is %s: %s", a.driver.Name, ofDriver.State, strings.Join(ofDriver.Evidence, "; "))
	switch {
	case c.cannotStart(a.driver):
		return f.advising("The submission was cut short, and its driver can never start. Submit the application again, "+
			"which also removes that driver.", submitAgain).see("adopt-half-submitted", helps[missingConfigMap].Upstream...)
	case ofDriver.State == Finished && ofDriver.Cause != failed:
		f.Help = ofDriver.Help
		return f.advising(ofDriver.Advice, submitAgain)
	case !everRan(a.driver):
		return f.advising("The driver never ran, so it has no log. Its events say what held it up.", describePod)
	}
	return f
}

// explainWithoutDriver has only the message, and the events that the driver left.
func (c *cluster) explainWithoutDriver(f Finding, a application) Finding {
	t, vanished := c.traces[a.App], saysDriverVanished(a.Status.Message)
	cause, event, explained := t.explain()

	// An operator deletes a driver itself, once it has given up.
	isCleanUp := event.Last.After(a.Status.Since) || a.Status.Phase != spark.PhaseFailed || saysNotSubmitted(a.Status)

	switch {
	case explained && (cause != deleted || vanished || !isCleanUp):
		f = f.because(cause).with("its driver %s is gone", t.name).withEvent(event)
		return f.advising(f.Advice, submitAgain)
	case vanished:
		return f.because(driverRemoved)
	case saysNotSubmitted(a.Status):
		return explainSubmission(f, a)
	}
	return f.advising("The driver is gone, and its log with it. The message and the events are what is left.", describeSelf)
}

func explainSubmission(f Finding, a application) Finding {
	if refusal := quotaRefusal.FindString(a.Status.Message); refusal != "" {
		return f.because(quotaExceeded).with("the API server refused the driver: %s", refusal)
	}
	return f.because(submissionFailed)
}

// saysDriverVanished knows the operators' own words for it.
func saysDriverVanished(message string) bool {
	message = strings.ToLower(message)
	return strings.Contains(message, "driver pod not found") || strings.Contains(message, "unexpectedly removed")
}

// saysNotSubmitted knows the operators' own words for it.
func saysNotSubmitted(status spark.Status) bool {
	hasState := status.State == string(spark.KubeflowSubmissionFailed) || status.State == string(spark.ApacheSchedulingFailure)
	hasWords := strings.Contains(status.Message, "failed to submit") || strings.Contains(status.Message, "failed to run spark-submit")
	return hasState || hasWords || quotaRefusal.MatchString(status.Message)
}
