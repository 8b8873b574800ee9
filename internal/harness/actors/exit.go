package actors

import "errors"

// exit is what is known of an actor's process when it has ended.
type exit struct {
	// These come from the scenario.
	subject, keepsRunning, ownsJob bool

	// killed means that it died of SIGKILL, and signalled that a fault sent it a signal.
	success, killed, signalled bool
	// wasReady means that this process or an earlier one of the actor's became ready.
	wasReady, spoke bool
	// targeted means that a fault fired on this process, and afterFault that any fault in the arm has fired.
	targeted, afterFault bool
	// afterPod means that the arm has had a pod.
	afterPod bool
}

// The ways in which an exit breaks an experiment. Each continues "the actor NAME".
var (
	errKilledFromOutside = errors.New("was killed, and not by a fault. The machine may be out of memory")
	errExitedEarly       = errors.New("exited early")
	errNeverSpoke        = errors.New("exited and never reached the proxy, which $KUBECONFIG and {{master}} lead to")
	errFailedUnprovoked  = errors.New("failed before any fault")
)

// unexplained says what is wrong with an exit, or returns nil. A program that keeps running may be ended only by a
// fault on it. Any fault excuses the failure of one that does its work and exits.
func (e exit) unexplained() error {
	switch {
	case e.killed && !e.signalled:
		return errKilledFromOutside
	case e.targeted:
		return nil
	case e.keepsRunning:
		return errExitedEarly
	case e.ownsJob && (e.afterPod || e.signalled):
		return nil // Its exit status is a claim about its job, which the judge holds against the driver.
	case !e.spoke:
		return errNeverSpoke
	case !e.success && !e.afterFault:
		return errFailedUnprovoked
	default:
		return nil
	}
}

// failedByItself reports whether an unexplained exit is the subject's own failure. A server that has never become
// ready was more likely set up wrongly.
func (e exit) failedByItself() bool {
	if !e.subject || e.success || e.killed {
		return false
	}
	if e.keepsRunning {
		return e.wasReady
	}
	return !e.afterFault
}
