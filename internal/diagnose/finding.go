package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// The roles that a finding can have beside those of Spark's pods.
const (
	roleApplication = "application"
	roleSchedule    = "schedule"
	roleConfigMap   = "configmap"
)

// Finding is the diagnosis of one object. Its JSON is part of the public contract.
type Finding struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	// Job is the same for an application, its drivers and their executors: the application's name, or the driver's.
	Job string `json:"job"`
	// Role is driver, executor, application, schedule or configmap.
	Role  string `json:"role"`
	State State  `json:"state"`
	Cause Cause  `json:"cause"`
	// NeedsAttention is set for the states from Wedged to Unknown, and for a job that has lately failed.
	NeedsAttention bool `json:"needsAttention"`
	// Reapable is what the reaper's default rules would act on.
	Reapable bool     `json:"reapable"`
	Evidence []string `json:"evidence"`
	// Since is when the state began, as nearly as the objects tell, and ForSeconds how long ago that is.
	Since      time.Time `json:"since,omitzero"`
	ForSeconds int64     `json:"forSeconds"`
	Help

	labels map[string]string
	// target is what the command of the advice acts on.
	target target
	// repeats is set if the finding only passes on that of another object of the job.
	repeats bool
	// superseded is set for a driver whose application says what became of the job.
	superseded bool
}

// isFailure reports whether the finding is of a job that has ended badly. An executor's end is its driver's business.
func (f Finding) isFailure() bool {
	return f.State == Finished && f.Cause != succeeded && f.Cause != released && f.Role != spark.RoleExecutor
}

// mayTimeOut reports whether the finding becomes Blocked if nothing changes.
func (f Finding) mayTimeOut() bool { return f.State == Waiting && f.Cause != suspended }

// found starts a finding with its first piece of evidence.
func found(state State, cause Cause, since time.Time, format string, args ...any) Finding {
	return Finding{State: state, Cause: cause, Since: since, Help: helps[cause]}.with(format, args...)
}

// with adds a piece of evidence.
func (f Finding) with(format string, args ...any) Finding {
	f.Evidence = append(slices.Clip(f.Evidence), fmt.Sprintf(format, args...))
	return f
}

func (f Finding) withEvent(event Event) Finding {
	return f.with("event at %s: %s", stamp(event.Last), clause(event.Reason, event.Message))
}

// see points to a scenario and upstream issues that fit better than those of the cause.
func (f Finding) see(scenario string, upstream ...string) Finding {
	f.Scenario, f.Upstream = scenario, upstream
	return f
}

// because gives a finding a more exact cause.
func (f Finding) because(cause Cause) Finding {
	f.Cause, f.Help = cause, helps[cause]
	return f
}

// advising gives advice that fits better than that of the cause.
func (f Finding) advising(advice, command string) Finding {
	f.Advice, f.Command = advice, command
	return f
}

// following makes a finding pass on the advice of another, whose evidence says more.
func (f Finding) following(other Finding) Finding {
	f.Help, f.target, f.repeats = other.Help, other.target, true
	return f
}

func (f Finding) since(t time.Time) Finding {
	f.Since = t
	return f
}

// about names the object of a finding.
func (f Finding) about(kind metav1.TypeMeta, object *metav1.ObjectMeta, role, job string) Finding {
	f.APIVersion, f.Kind, f.Role, f.Job = kind.APIVersion, kind.Kind, role, job
	f.Namespace, f.Name, f.labels = object.Namespace, object.Name, object.Labels
	return f
}

// clause joins the parts of a message that are not empty.
func clause(parts ...string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.TrimSpace(strings.Join(parts, ": "))
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// humane writes a duration as kubectl writes ages, except that two hours are not 120m.
func humane(d time.Duration) string {
	if d == time.Hour || d == 2*time.Hour {
		return duration.ShortHumanDuration(d)
	}
	return duration.HumanDuration(d)
}

// count writes a number with its noun.
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
