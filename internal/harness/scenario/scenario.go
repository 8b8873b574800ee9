// Package scenario is the scenario format: its types, its strict reader, its conditions, and the judgement of a
// history against an arm's expectations. It does no I/O but reading files.
package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/chaos/nodefault"
	"github.com/sparkgap/sparkgap/verify/history"
)

// FormatVersion is the newest version of the format that this package reads.
const FormatVersion = 1

// The arms that --expect fixed relies on.
const (
	ControlArm = "control"
	FaultArm   = "fault"
)

const defaultTimeout = 2 * time.Minute

// Scenario is an experiment: who acts, what goes wrong, in what order, and what should come of it.
type Scenario struct {
	FormatVersion int    `json:"formatVersion"`
	Name          string `json:"name"`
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
	// Only has the scenario skipped on other clusters.
	Only *Only `json:"only,omitempty"`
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

	// Source is the text that the scenario was read from.
	Source []byte `json:"-"`
	// Path is its file, or "" for one from the catalogue or from memory.
	Path  string `json:"-"`
	lines lines
}

// Only limits a scenario to some kinds of cluster.
type Only struct {
	Clusters []string `json:"clusters"`
	Because  string   `json:"because"`
}

// ClusterKinds are the values of --cluster.
var ClusterKinds = []string{"local", "kind", "existing"}

// Actor is a process that reaches the API server through the proxy. It has either Builtin or Command.
type Actor struct {
	Builtin Builtin `json:"builtin,omitempty"`
	// Args are added to a builtin's own arguments.
	Args []string `json:"args,omitempty"`
	// Command is a program and its arguments. No shell reads it.
	Command []string `json:"command,omitempty"`
	// Dir is where Command runs. The default is the scenario file's directory.
	Dir string            `json:"dir,omitempty"`
	Env map[string]string `json:"env,omitempty"`
	// Files are written into {{scratch}} before the first start.
	Files map[string]string `json:"files,omitempty"`
	// Role is subject or remedy. The default is subject, except for builtins that are remedies.
	Role history.Role `json:"role,omitempty"`
	// Ready marks an actor that keeps running. Its start step ends when it has made such a request.
	Ready *apiproxy.Match `json:"ready,omitempty"`
	// SparkSubmit gives Command a $SPARK_HOME whose spark-submit is an actor of its own, NAME/spark-submit.
	SparkSubmit bool `json:"sparkSubmit,omitempty"`
}

// ChildSuffix turns an actor's name into that of its spark-submit child.
const ChildSuffix = "/spark-submit"

// HasChild reports whether the actor runs spark-submit.
func (a Actor) HasChild() bool {
	return a.SparkSubmit || a.Builtin == Kubeflow || a.Builtin == KyuubiModel
}

// Builtin names an actor that sparkgap knows how to start.
type Builtin string

// The builtins.
const (
	Submit          Builtin = "submit"
	FakeSubmit      Builtin = "fakesubmit"
	Guard           Builtin = "guard"
	Kubeflow        Builtin = "kubeflow"
	KubeflowWebhook Builtin = "kubeflow-webhook"
	ApacheModel     Builtin = "apache-model"
	KyuubiModel     Builtin = "kyuubi-model"
	PR2932Model     Builtin = "pr2932-model"
)

// Builtins lists them all.
var Builtins = []Builtin{Submit, FakeSubmit, Guard, Kubeflow, KubeflowWebhook, ApacheModel, KyuubiModel, PR2932Model}

// Fault is something that goes wrong. It has one of Request, Node, ChaosMesh, Kill, Patch and Delete.
type Fault struct {
	// Request selects the request on which the fault fires. The fields down to ProcessOnly go with it.
	Request *apiproxy.Match `json:"request,omitempty"`
	// After has the fault wait until the API server has accepted such a request.
	After *apiproxy.Match `json:"after,omitempty"`
	// Nth picks among the matching requests, from 1.
	Nth int `json:"nth,omitempty"`
	// Sticky fires on every later match too, until the fault is released.
	Sticky bool            `json:"sticky,omitempty"`
	Do     apiproxy.Action `json:"do,omitempty"`
	// Code is the status code of the action answer.
	Code int `json:"code,omitempty"`
	// Target is the actor to kill or signal. The default is the sender.
	Target string `json:"target,omitempty"`
	// ProcessOnly has a kill spare the target's children.
	ProcessOnly bool `json:"processOnly,omitempty"`

	// Node breaks the arm's own node, {{node}}.
	Node nodefault.Fault `json:"node,omitempty"`
	// ChaosMesh is a Chaos Mesh experiment.
	ChaosMesh Manifest `json:"chaosMesh,omitempty"`
	// Kill names an actor to kill, with its children, when the fault is injected.
	Kill   string  `json:"kill,omitempty"`
	Patch  *Patch  `json:"patch,omitempty"`
	Delete *Delete `json:"delete,omitempty"`
}

// ProxyFault returns a request fault as the proxy takes it.
func (f Fault) ProxyFault(name string) apiproxy.Fault {
	return apiproxy.Fault{
		Name: name, Request: *f.Request, After: f.After, Nth: f.Nth, Sticky: f.Sticky,
		Do: f.Do, Code: f.Code, Target: f.Target, ProcessOnly: f.ProcessOnly,
	}
}

// Arm is one version of the experiment.
type Arm struct {
	// Use lists the actors and faults that take part.
	Use []string `json:"use,omitempty"`
	// Violates lists exactly the invariants that the arm is expected to break.
	Violates []string `json:"violates,omitempty"`
	// End must be reached after the last step.
	End Conditions `json:"end,omitempty"`
}

// Uses reports whether the arm uses that actor or fault.
func (a Arm) Uses(name string) bool { return slices.Contains(a.Use, name) }

// ArmNames returns the arms in the order of the file.
func (s *Scenario) ArmNames() []string {
	return slices.SortedFunc(maps.Keys(s.Arms), func(a, b string) int {
		return cmp.Or(s.lines["arms."+a].compare(s.lines["arms."+b]), cmp.Compare(a, b))
	})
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
	return slices.ContainsFunc(s.FaultsOf(arm), func(name string) bool { return s.Faults[name].Node != "" })
}

// LongestSLO returns the longest of the scenario's SLOs.
func (s *Scenario) LongestSLO() time.Duration {
	return time.Duration(slices.Max(append(slices.Collect(maps.Values(s.SLOs)), s.SLO)))
}

// Patience is how long one wait may take.
func (s *Scenario) Patience() time.Duration {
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

// Fixed returns the scenario as a regression test: the fault arm alone, with no violation and the control's end.
func (s *Scenario) Fixed() (*Scenario, error) {
	fault, ok := s.Arms[FaultArm]
	if !ok {
		return nil, fmt.Errorf("--expect fixed runs the arm named %s, and %s has none", FaultArm, s.Name)
	}
	changed := *s
	changed.Arms = map[string]Arm{FaultArm: {Use: fault.Use, End: s.Arms[ControlArm].End}}
	return &changed, nil
}
