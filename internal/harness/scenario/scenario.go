// Package scenario is the scenario format: its types, its strict reader, its conditions, its kinds of fault, and the
// judgement of a history against an arm's expectations. It reads files, and acts on a cluster only through the Stage
// that the runner gives to a fault.
package scenario

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// FormatVersion is the newest version of the format that this package reads.
const FormatVersion = 2

// wholeLifeVersion is the first version whose files are held to the invariants of an application's whole life.
const wholeLifeVersion = 2

// The arms that a regression test is made from.
const (
	ControlArm = "control"
	FaultArm   = "fault"
)

const defaultTimeout = 2 * time.Minute

// Scenario is an experiment: who acts, what goes wrong, in what order, and what should come of it.
type Scenario struct {
	// FormatVersion is 2. A file of version 1 is judged without the invariants that came with 2.
	FormatVersion int    `json:"formatVersion"`
	Name          string `json:"name"`
	// Title is that of a post, which takes up to 72 characters of it. The default is the start of the summary.
	Title string `json:"title,omitempty"`
	// Summary is one sentence on what the scenario shows.
	Summary string `json:"summary,omitempty"`
	// Notes says what the scenario needs or does that the upstream report does not mention.
	Notes    string   `json:"notes,omitempty"`
	Upstream []string `json:"upstream,omitempty"`
	// SLO is how long something may stay wrong.
	SLO Duration `json:"slo"`
	// SLOs gives invariants an SLO of their own.
	SLOs map[string]Duration `json:"slos,omitempty"`
	// Timeout bounds each step, and the wait for an arm's end state. The default is 2m plus the longest SLO.
	Timeout Duration `json:"timeout,omitempty"`
	// Only has the scenario skipped on other clusters, or with other programs.
	Only *Only `json:"only,omitempty"`
	// Namespace is the name of each arm's namespace, for a program that works only in one. The arms then take turns.
	Namespace string `json:"namespace,omitempty"`
	// JobLabel is the label on a driver whose value is the job that an owner outside Kubernetes speaks of.
	JobLabel string `json:"jobLabel,omitempty"`
	// SameJob lists labels. Drivers that have them all, with the same values, do one job, whatever their applications.
	SameJob []string `json:"sameJob,omitempty"`
	// Recovers names the drivers that start if they are left alone. Names may have wildcards.
	Recovers []string `json:"recovers,omitempty"`
	// Ignore switches invariants off.
	Ignore []string `json:"ignore,omitempty"`
	// Expect holds invariants of the scenario's own: conditions that must hold when an arm has come to rest.
	Expect map[string]Conditions `json:"expect,omitempty"`
	Actors map[string]Actor      `json:"actors,omitempty"`
	Faults map[string]Fault      `json:"faults,omitempty"`
	Steps  []Step                `json:"steps"`
	Arms   map[string]Arm        `json:"arms"`
	// Fix says what a correct program does under the fault.
	Fix Fix `json:"fixed,omitzero"`

	// Source is the text that the scenario was read from.
	Source []byte `json:"-"`
	// Path is its file, or "" for one from the catalogue or from memory.
	Path  string `json:"-"`
	lines lines
	slips error
}

// Arm is one version of the experiment.
type Arm struct {
	// Use lists the actors and faults that take part.
	Use []string `json:"use,omitempty"`
	// Violates lists exactly the invariants that the arm is expected to break.
	Violates []string `json:"violates,omitempty"`
	// End must be reached after the last step.
	End Conditions `json:"end,omitempty"`
	// Only has this arm skipped on other clusters, or with other programs.
	Only *Only `json:"only,omitempty"`
}

// Uses reports whether the arm uses that actor or fault.
func (a Arm) Uses(name string) bool { return slices.Contains(a.Use, name) }

// ArmNames returns the arms in the order of the file.
func (s *Scenario) ArmNames() []string {
	return slices.SortedFunc(maps.Keys(s.Arms), func(a, b string) int {
		return cmp.Or(s.lines["arms."+a].compare(s.lines["arms."+b]), cmp.Compare(a, b))
	})
}

// ActorsOf returns the actors that an arm uses, by name.
func (s *Scenario) ActorsOf(arm string) map[string]Actor {
	used := maps.Clone(s.Actors)
	maps.DeleteFunc(used, func(name string, _ Actor) bool { return !s.Arms[arm].Uses(name) })
	return used
}

// FaultsOf returns the names of the faults that an arm uses.
func (s *Scenario) FaultsOf(arm string) []string {
	return slices.DeleteFunc(slices.Clone(s.Arms[arm].Use), func(name string) bool {
		_, isFault := s.Faults[name]
		return !isFault
	})
}

// FaultsNode reports whether an arm needs a node of its own.
func (s *Scenario) FaultsNode(arm string) bool {
	return slices.ContainsFunc(s.FaultsOf(arm), func(name string) bool { return s.Faults[name].Needs().Node })
}

// LongestSLO returns the longest of the scenario's SLOs.
func (s *Scenario) LongestSLO() time.Duration {
	return time.Duration(slices.Max(append(slices.Collect(maps.Values(s.SLOs)), s.SLO)))
}

// WaitLimit is how long one wait may take.
func (s *Scenario) WaitLimit() time.Duration {
	return cmp.Or(time.Duration(s.Timeout), defaultTimeout+s.LongestSLO())
}

// WithSLO returns a copy with another SLO. Invariants that have their own keep it. Zero changes nothing.
func (s *Scenario) WithSLO(slo time.Duration) *Scenario {
	changed := *s
	changed.SLO = cmp.Or(Duration(slo), s.SLO)
	return &changed
}

// WithArms returns a copy with only those of the named arms that it has.
func (s *Scenario) WithArms(names ...string) *Scenario {
	changed := *s
	changed.Arms = maps.Clone(s.Arms)
	maps.DeleteFunc(changed.Arms, func(name string, _ Arm) bool { return !slices.Contains(names, name) })
	return &changed
}
