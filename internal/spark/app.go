package spark

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Phase is what an owner's state says of its job, in terms that all dialects share.
type Phase string

// The phases, in the order of a job's life.
const (
	// PhaseUnrecognized is the phase of a state that the dialect does not list.
	PhaseUnrecognized Phase = ""
	// PhaseNew is before the owner has asked for a driver.
	PhaseNew Phase = "new"
	// PhaseBetween is while a job is suspended, or waits for another attempt.
	PhaseBetween Phase = "between"
	// PhaseRequested is after the owner has asked for a driver, and before it has seen it start.
	PhaseRequested Phase = "requested"
	PhaseRunning   Phase = "running"
	PhaseSucceeded Phase = "succeeded"
	PhaseFailed    Phase = "failed"
	// PhaseTimedOut is a failure in which the owner gave up waiting. It may have been told to leave the driver.
	PhaseTimedOut  Phase = "timed-out"
	PhaseCancelled Phase = "cancelled"
	// PhaseReleased says that the owner has finished with the job, and not how the job ended.
	PhaseReleased Phase = "released"
)

// Failure reports whether the job failed or timed out.
func (p Phase) Failure() bool { return p == PhaseFailed || p == PhaseTimedOut }

// Ended reports whether the job's current attempt is over.
func (p Phase) Ended() bool {
	return p.Failure() || p == PhaseSucceeded || p == PhaseCancelled || p == PhaseReleased
}

// App is a Spark application of any dialect. It is for reading only.
type App struct {
	metav1.TypeMeta
	metav1.ObjectMeta

	Dialect *Dialect
	// Status is what the application says of its job. Once the owner has released the job, it is the state before
	// that, which says how the job ended.
	Status Status
	// Current is the state that kubectl shows. It differs from Status only if its phase is PhaseReleased.
	Current Status
	// Endings are the states in which the attempts ended, sorted, if the application keeps a log of its states.
	Endings []string
	// DriverName is the name that the driver has or will have. It is empty if the application does not tell.
	DriverName string
	Declared   Declaration
	// Suspended is set while the spec asks the owner not to run the job.
	Suspended bool
	// AwaitsTimeout is set if the owner will make another attempt once the driver's start has timed out, and would make
	// none after a driver that failed or was deleted.
	AwaitsTimeout bool
	// Backoff is the longest that the spec lets the owner stay in its current state before the next attempt.
	Backoff   time.Duration
	Executors Executors
}

// Executors is what an application asks for its executors, and what it has seen of them.
type Executors struct {
	Allocation
	// Declared is empty unless a webhook must add it to the pods.
	Declared Declaration
	// Seen counts the executors of this attempt that the status records, and Failed those of them that failed.
	Seen, Failed int
}

// Status is one state of an application.
type Status struct {
	// State and Message are the owner's own words. State is empty until the owner has written one.
	State, Message string
	Phase          Phase
	// Since is the latest time that the state records, or else the application's creation.
	Since time.Time
}

// Declaration is what an application asks for its driver.
type Declaration struct {
	// Image is empty if the spec leaves it to a default. Arguments are those of the job's main program.
	Image     string
	Arguments []string

	Volumes     []corev1.Volume
	Mounts      []corev1.VolumeMount
	Tolerations []corev1.Toleration
	// Repeats is set if the restart policy asks for another attempt even after a success.
	Repeats bool
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
