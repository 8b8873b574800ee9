// Package reaper clears Spark drivers that can never start because their submitter died between creating the pod and
// creating its ConfigMap (SPARK-38079, SPARK-44050).
//
// Decide is the rule, as a pure function. Reconciler applies it to a cluster. No event ever counts against a
// pod: a healthy submission emits FailedMount too.
package reaper

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// DefaultGrace is how long a submitter is given, unless the user says otherwise.
const DefaultGrace = 2 * time.Minute

// Rules says what may be reaped. Drivers that lack their submitter's ConfigMap always may.
type Rules struct {
	// Grace is the age below which no pod is reaped.
	Grace time.Duration
	// MissingSecrets adds drivers that lack a Secret which their submitter should have made.
	MissingSecrets bool
	// OrphanedExecutors adds executors whose driver is proven to have been a pod, which has finished or is gone.
	OrphanedExecutors bool
	// WedgedExecutors adds executors that never started, and lack a claim or a ConfigMap which their driver should have
	// made.
	WedgedExecutors bool
}

func (r Rules) coverExecutors() bool { return r.OrphanedExecutors || r.WedgedExecutors }

// Kind is what a Ref refers to.
type Kind string

// The things that a pod can depend on.
const (
	ConfigMap Kind = "ConfigMap"
	Secret    Kind = "Secret"
	Claim     Kind = "PersistentVolumeClaim"
	// Owner is the pod with the Ref's name and UID. It counts as Absent once it has finished.
	Owner Kind = "owner pod"
	// Driver is any unfinished driver whose spark-app-selector label is the Ref's name.
	Driver Kind = "driver of application"
)

// Ref names something in the pod's own namespace.
type Ref struct {
	Kind Kind
	Name string
	UID  types.UID // only for Owner
}

// Presence is what is known of a Ref.
type Presence int

// Only an answer of "not found" makes something Absent. What was not read, or could not be, is Unread.
const (
	Unread Presence = iota
	Present
	Absent
)

// Facts is what Decide needs to know besides the pod.
type Facts struct {
	Now time.Time
	// Lookup says whether something exists. If it is nil, everything is Unread.
	Lookup func(Ref) Presence
	// NamespaceAnnotations and NamespaceLabels may opt the whole namespace out.
	NamespaceAnnotations, NamespaceLabels map[string]string
	// ApplicationOptedOut says that the pod's application has the annotation or label sparkgap.dev/ignore.
	ApplicationOptedOut bool
	// DriverPods are the drivers with an executor's spark-app-selector that exist in its namespace, or are known to have
	// existed, as Refs of the kind Owner. An executor that no pod owns is an orphan only on this proof.
	DriverPods []Ref
	// Events are the pod's own, matched by UID. They can only protect it: during a first image pull, an event is the
	// one sign that the volumes have been mounted.
	Events []corev1.Event
	// OperatorSubmitting says that the driver's operator has yet to finish submitting it, and creates whatever it lacks
	// when it next runs, even after a crash. Such a driver is left alone.
	OperatorSubmitting bool
	// OperatorAwaitsTimeout says that the driver's operator will retry the job once its own start timeout has passed, and
	// would not retry it after a reaping. Such a driver is left alone.
	OperatorAwaitsTimeout bool
}

// Verdict is what to do with a pod.
type Verdict string

// Only Reap permits an action.
const (
	Leave   Verdict = "leave"   // the rules protect it, or it lacks nothing
	Wait    Verdict = "wait"    // it may lack something, but is within the grace
	Unknown Verdict = "unknown" // it is past the grace, and something that it needs is Unread
	Reap    Verdict = "reap"
)

// Cause is why a pod is wedged.
type Cause string

// One cause for each rule.
const (
	MissingConfigMap Cause = "missing-configmap"
	MissingSecret    Cause = "missing-secret"
	OrphanedExecutor Cause = "orphaned-executor"
	WedgedExecutor   Cause = "wedged-executor"
)

// Decision is Decide's answer.
type Decision struct {
	Verdict Verdict
	// Reason is a clause for people, such as "it has started".
	Reason string
	// Cause and Missing are set when something is known to be absent, under Wait as well as Reap.
	Cause   Cause
	Missing []Ref
	// Due is when the grace ends. It is zero under Leave.
	Due time.Time
}

// Decide says whether the rules permit reaping pod. A creation timestamp is rounded down to a second, so the grace
// is counted from the end of that second.
func Decide(pod *corev1.Pod, facts Facts, rules Rules) Decision {
	return summarize(pod, rules).decide(facts, rules).Decision
}

// decision is a Decision whose reason, under Leave, is also a value that code can act on.
type decision struct {
	Decision
	protection protection
}

func leave(p protection) decision {
	return decision{Decision: Decision{Verdict: Leave, Reason: string(p)}, protection: p}
}

func (s summary) decide(facts Facts, rules Rules) decision {
	switch {
	case s.protection != unprotected:
		return leave(s.protection)
	case spark.OptedOut(facts.NamespaceAnnotations), spark.OptedOut(facts.NamespaceLabels):
		return leave(namespaceOptedOut)
	case facts.ApplicationOptedOut:
		return leave(appOptedOut)
	case s.executor && rules.OrphanedExecutors && len(s.sources)+len(s.driverSigns(facts)) == 0:
		return leave(noDriverPod)
	case !s.executor && slices.ContainsFunc(facts.Events, followsMounting):
		return leave(mounted)
	}

	missing, unread := s.lacks(facts)
	switch {
	case len(missing) == 0 && len(unread) == 0:
		return leave(complete)
	case !s.executor && facts.OperatorSubmitting:
		return leave(beingSubmitted)
	case !s.executor && facts.OperatorAwaitsTimeout:
		return leave(leftToTheTimeout)
	}

	d := Decision{Missing: missing, Due: s.since.Add(rules.Grace)}
	if len(missing) == 0 {
		d.Verdict = Unknown
		d.Reason = "could not tell whether these exist: " + describe(unread)
	} else {
		d.Verdict = Reap
		d.Cause, d.Reason = s.explain(missing)
	}

	if facts.Now.Before(d.Due) {
		d.Verdict = Wait
	}
	return decision{Decision: d}
}

// lacks sorts out what the pod needs: every one of its sources until they are mounted, and any one sign of its driver.
func (s summary) lacks(facts Facts) (missing, unread []Ref) {
	lookup := facts.Lookup
	if lookup == nil {
		lookup = func(Ref) Presence { return Unread }
	}

	if !slices.ContainsFunc(facts.Events, followsMounting) {
		missing, unread = lacksAny(s.sources, lookup)
	}
	if len(missing) > 0 {
		return missing, unread
	}

	missing, unreadSigns := lacksAll(s.driverSigns(facts), lookup)
	return missing, append(unread, unreadSigns...)
}

// lacksAny returns the refs that are absent, and those that are unread.
func lacksAny(refs []Ref, lookup func(Ref) Presence) (missing, unread []Ref) {
	for _, ref := range refs {
		switch lookup(ref) {
		case Absent:
			missing = append(missing, ref)
		case Present:
		default:
			unread = append(unread, ref)
		}
	}
	return missing, unread
}

// lacksAll returns refs as missing only if every one is absent. One that is present settles the matter.
func lacksAll(refs []Ref, lookup func(Ref) Presence) (missing, unread []Ref) {
	for _, ref := range refs {
		switch lookup(ref) {
		case Absent:
		case Present:
			return nil, nil
		default:
			unread = append(unread, ref)
		}
	}

	if len(unread) > 0 {
		return nil, unread
	}
	return slices.Clone(refs), nil
}

func (s summary) explain(missing []Ref) (Cause, string) {
	const neverStarted = "it never started, and lacks what its submitter should have made: "

	switch kind := missing[0].Kind; {
	case kind == Owner, kind == Driver:
		return OrphanedExecutor, "its driver has finished or is gone: " + describe(missing)
	case s.executor:
		return WedgedExecutor, "it never started, and lacks what its driver should have made: " + describe(missing)
	case kind == Secret:
		return MissingSecret, neverStarted + describe(missing)
	default:
		return MissingConfigMap, neverStarted + describe(missing)
	}
}

func describe(refs []Ref) string {
	parts := make([]string, len(refs))
	for i, ref := range refs {
		parts[i] = fmt.Sprintf("%s %q", ref.Kind, ref.Name)
	}
	return strings.Join(parts, ", ")
}
