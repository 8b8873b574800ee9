package spark

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Dialects is the table of the systems whose objects can be read. A test may append to it, before it starts anything
// that reads it.
var Dialects = []*Dialect{KubeflowDialect, ApacheDialect, KyuubiDialect}

// DefaultJobLabel ties the job of an owner outside Kubernetes to its drivers, unless a scenario names another label.
var DefaultJobLabel = KyuubiDialect.JobLabel

// Dialect is how one system that owns Spark jobs is read. It decides nothing, so the judge, the diagnosis and the
// remedies can all share it.
type Dialect struct {
	// Name is the system's name in a sentence.
	Name string
	// JobLabel is the label on the system's drivers that names their application or job.
	JobLabel string
	// Phases has every state of the system.
	Phases map[string]Phase

	// Resource and Kind are those of the system's applications. An owner outside Kubernetes has neither, nor any of
	// the fields below.
	Resource schema.GroupVersionResource
	Kind     string
	// StateField is the path of an application's state, with dots between its keys.
	StateField string
	// OlderVersions are those that earlier releases served, the newest first. They are read in the same way.
	OlderVersions []string
	// Passing are the states that the operator leaves by itself, with nothing to wait for but a back-off.
	Passing []string
	// RerunsOnEdit is set if the operator ends a job's run when its spec is edited, and starts another.
	RerunsOnEdit bool
	// SteeringFields are the keys of a spec that tell the operator when to run or remove a job, and not what to run.
	SteeringFields []string
	// ResumesSubmission is set if the operator creates whatever a driver lacks, for as long as the application's phase
	// is PhaseNew or PhaseBetween. Such an operator finishes a submission that its own crash cut short.
	ResumesSubmission bool
	// CanSuspend is set if the operator's releases act on spec.suspend.
	CanSuspend bool
	// Read takes from an application's JSON what only this dialect knows. It may leave out Current, where that is the
	// same as Status. Decode adds the metadata, the dialect and the phases.
	Read func(body []byte) (App, error)
	// Remedy names the guard's remedy that is made for these applications, if there is one.
	Remedy string
	// TimingFields are the parts of a status that differ between two runs with the same outcome, as a log of states
	// does in which a brief one may be missing, or a count of submissions that were tried.
	TimingFields []string
	// EndingsCEL, for a dialect whose Read gives App.Endings, is a CEL expression over self with the same list as its
	// value, in any order.
	EndingsCEL string
}

// Operators returns the dialects whose applications are Kubernetes objects.
func Operators() []*Dialect {
	return slices.DeleteFunc(slices.Clone(Dialects), func(d *Dialect) bool { return d.Kind == "" })
}

// DialectOf returns the dialect of an object or an owner reference, or nil if there is none. Only the group of
// apiVersion counts.
func DialectOf(apiVersion, kind string) *Dialect {
	group := schema.FromAPIVersionAndKind(apiVersion, kind).Group

	for _, d := range Dialects {
		if d.Kind != "" && d.Kind == kind && d.Resource.Group == group {
			return d
		}
	}
	return nil
}

// IsApplicationKind reports whether any dialect's applications are of this kind, whatever their group.
func IsApplicationKind(kind string) bool {
	return kind != "" && slices.ContainsFunc(Dialects, func(d *Dialect) bool { return d.Kind == kind })
}

// IsApplicationResource reports whether a request for this resource is about some dialect's applications.
func IsApplicationResource(group, resource string) bool {
	wanted := schema.GroupResource{Group: group, Resource: resource}
	return resource != "" && slices.ContainsFunc(Dialects, func(d *Dialect) bool { return d.Resource.GroupResource() == wanted })
}

// JobOf returns the first dialect whose JobLabel is among a pod's labels, and the label's value. It returns nil if
// there is none.
func JobOf(labels map[string]string) (*Dialect, string) {
	for _, d := range Dialects {
		if job := labels[d.JobLabel]; job != "" {
			return d, job
		}
	}
	return nil, ""
}

// APIVersion is the apiVersion of the dialect's applications.
func (d *Dialect) APIVersion() string { return d.Resource.GroupVersion().String() }

// Versions lists the versions that a cluster may serve, the newest first.
func (d *Dialect) Versions() []string {
	return append([]string{d.Resource.Version}, d.OlderVersions...)
}

// Decode reads an application of one of the Operators from its JSON. Its errors are those of encoding/json.
func (d *Dialect) Decode(body []byte) (App, error) {
	var partial metav1.PartialObjectMetadata
	if err := json.Unmarshal(body, &partial); err != nil {
		return App{}, err
	}

	app, err := d.Read(body)
	if err != nil {
		return App{}, err
	}

	app.Dialect, app.TypeMeta, app.ObjectMeta = d, partial.TypeMeta, partial.ObjectMeta
	if app.Current == (Status{}) {
		app.Current = app.Status
	}
	for _, status := range []*Status{&app.Status, &app.Current} {
		status.Phase = d.Phases[status.State]
		status.Since = later(app.CreationTimestamp.Time, status.Since)
	}
	return app, nil
}

// byName turns a table with a system's own type for its states into Dialect.Phases.
func byName[State ~string](phases map[State]Phase) map[string]Phase {
	named := make(map[string]Phase, len(phases))
	for state, phase := range phases {
		named[string(state)] = phase
	}
	return named
}

// stateNames turns a list with a system's own type for its states into one for a Dialect.
func stateNames[State ~string](states ...State) []string {
	var names []string
	for _, state := range states {
		names = append(names, string(state))
	}
	return names
}
