// Package diagnose says what state each Spark pod and application is in, and why. It is pure: objects in, findings out.
//
// Status decides and events only explain, since a healthy driver emits FailedMount too and events outlive their
// cause. What was not seen is unknown, never missing.
package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// State is how an object is doing. The values are part of the public contract.
type State string

// The states.
const (
	Wedged       State = "wedged"       // cannot recover
	Inconsistent State = "inconsistent" // objects contradict each other
	Blocked      State = "blocked"      // needs somebody, but can recover
	Unknown      State = "unknown"      // what would decide it was not seen
	Waiting      State = "waiting"      // clears by itself
	Healthy      State = "healthy"
	Finished     State = "finished"
)

var byUrgency = []State{Wedged, Inconsistent, Blocked, Unknown, Waiting, Healthy, Finished}

// Broken reports whether the state makes the command exit with 1.
func (s State) Broken() bool { return s == Wedged || s == Inconsistent }

func (s State) needsAttention() bool { return s.Broken() || s == Blocked || s == Unknown }

// Finding is the diagnosis of one object. Its JSON is part of the public contract.
type Finding struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	// Role is driver, executor or application.
	Role  string `json:"role"`
	State State  `json:"state"`
	Cause Cause  `json:"cause"`
	// Reapable is what the reaper's default rules would act on.
	Reapable bool     `json:"reapable"`
	Evidence []string `json:"evidence"`
	// Since is when the state began, as nearly as the objects tell, and ForSeconds how long ago that is.
	Since      time.Time `json:"since,omitzero"`
	ForSeconds int64     `json:"forSeconds"`
	Help
}

// Options are the clock of a diagnosis.
type Options struct {
	Now time.Time
	// Grace is how long a submitter, kubelet or operator is given to do its part.
	Grace time.Duration
}

// Diagnose returns a finding for every Spark pod and application, the most urgent first. Apart from sorting them, it
// takes time linear in the size of the snapshot.
func Diagnose(snapshot *Snapshot, options Options) []Finding {
	c := newCluster(snapshot, options)
	findings := []Finding{}

	for key, pod := range snapshot.Pods {
		if role := pod.Labels[spark.LabelRole]; role == spark.RoleDriver || role == spark.RoleExecutor {
			findings = append(findings, c.judgePod(pod).about(key, "v1", role))
		}
	}
	for key, app := range snapshot.Apps {
		apiVersion := cmp.Or(app.APIVersion, app.Dialect.APIVersion())
		findings = append(findings, c.judgeApplication(app).about(key.Key, apiVersion, "application"))
	}

	for i := range findings {
		f := &findings[i]
		f.Since = f.Since.UTC()
		if !f.Since.IsZero() {
			f.ForSeconds = max(0, int64(options.Now.Sub(f.Since)/time.Second))
		}
	}

	slices.SortFunc(findings, moreUrgent)
	return findings
}

func moreUrgent(a, b Finding) int {
	return cmp.Or(
		cmp.Compare(slices.Index(byUrgency, a.State), slices.Index(byUrgency, b.State)),
		cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.APIVersion, b.APIVersion),
	)
}

// found starts a finding with its first piece of evidence.
func found(state State, cause Cause, since time.Time, format string, args ...any) Finding {
	return Finding{State: state, Cause: cause, Since: since, Help: helps[cause]}.with(format, args...)
}

// with adds a piece of evidence. Messages can quote a whole command line, so it is redacted and kept short.
func (f Finding) with(format string, args ...any) Finding {
	const limit = 400

	evidence := redact.Text(fmt.Sprintf(format, args...))
	if len(evidence) > limit {
		evidence = fmt.Sprintf("%.*s...", limit, evidence)
	}

	f.Evidence = append(slices.Clip(f.Evidence), evidence)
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

func (f Finding) since(t time.Time) Finding {
	f.Since = t
	return f
}

func (f Finding) about(key Key, apiVersion, role string) Finding {
	f.Kind, f.Namespace, f.Name = key.Kind, key.Namespace, key.Name
	f.APIVersion, f.Role = apiVersion, role
	return f
}

// clause joins the parts of a message that are not empty.
func clause(parts ...string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.TrimSpace(strings.Join(parts, ": "))
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
