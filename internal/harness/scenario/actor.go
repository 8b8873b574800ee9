package scenario

import (
	"cmp"
	"strings"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/internal/systems/system"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Actor is a process that reaches the API server through the proxy. It has either Builtin or Command.
type Actor struct {
	Builtin Builtin `json:"builtin,omitempty"`
	// Args are added to a builtin's own arguments.
	Args []string `json:"args,omitempty"`
	// Command is a program and its arguments. No shell reads it.
	Command []string `json:"command,omitempty"`
	// Setup is a program and its arguments too. It runs once, before Command first starts, and must succeed.
	Setup []string `json:"setup,omitempty"`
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
	// Owns makes the actor the owner of the job of this name. Its exit status is its verdict on that job.
	Owns string `json:"owns,omitempty"`
}

// Builtin names an actor that sparkgap knows how to start.
type Builtin string

// ChildSuffix turns an actor's name into that of its spark-submit child.
const ChildSuffix = "/spark-submit"

// ExecutorSuffix turns the name of a driver into that of one of its executors, which a fault can signal.
const ExecutorSuffix = "/executor"

// ActorOf returns the actor that a name belongs to, which may be that of its spark-submit or its executor.
func ActorOf(name string) string {
	actor, _, _ := strings.Cut(name, "/")
	return actor
}

// Traits returns what the table of systems says of the actor's builtin. A command has none.
func (a Actor) Traits() systems.Builtin {
	builtin, _ := systems.FindBuiltin(string(a.Builtin))
	return builtin
}

// HasChild reports whether the actor runs spark-submit.
func (a Actor) HasChild() bool { return a.SparkSubmit || a.Traits().SparkSubmit }

// EffectiveRole returns the actor's role, with the defaults filled in.
func (a Actor) EffectiveRole() history.Role { return cmp.Or(a.Role, a.Traits().Role, history.Subject) }

// Readiness returns nil for an actor that does its work and exits.
func (a Actor) Readiness() system.Readiness {
	if a.Ready != nil {
		return system.OnRequest(*a.Ready)
	}
	return a.Traits().Ready
}
