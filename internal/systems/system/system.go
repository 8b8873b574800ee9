// Package system says how an upstream system is described, so that the harness can run it without knowing which one
// it is. Each system has a folder beside this one, and a row in the table of package systems.
package system

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/verify/history"
)

// System is what is known of a system before anything is chosen or fetched.
type System struct {
	// Name is the system's key in a scenario's only.programs, in lower case.
	Name string
	// PartOf names the system whose program this one runs in another way, if there is one.
	PartOf string
	// Group is the API group of the applications whose CRDs it provides. It is empty if there are none.
	Group string
	// RealFlags names the flags that put the real program in the place of its model, for the reason of a skip.
	RealFlags string
	Builtins  []Builtin
	// NewChoice returns the default choice of its program.
	NewChoice func() Choice
	// Models, if set, returns its subcommands of "sparkgap model".
	Models func() []*cobra.Command
}

// Builtin is an actor that a scenario can ask for by name.
type Builtin struct {
	Name string
	// Role is the actor's role unless the scenario gives one. The default is history.Subject.
	Role history.Role
	// Ready is nil for a program that does its work and exits.
	Ready Readiness
	// SparkSubmit gives the actor a $SPARK_HOME whose spark-submit is an actor of its own.
	SparkSubmit bool
	// InPods says that a kubelet starts the actor, as the driver of a real job, and that it has no Launch.
	InPods bool
	// Webhook says that the API server calls the actor, at the address that {{webhook}} stands for.
	Webhook bool
	// HarmlessSwitches are flags without a value, and HarmlessOptions flags with a plain word as their value, that
	// cannot run a program, read a file or reach a host. A bundle may pass them without the user's consent.
	HarmlessSwitches, HarmlessOptions []string
}

// Readiness reports whether an entry shows that the named actor is at work.
type Readiness func(actor string, e history.Entry) bool

// OnRequest is met by a request of the actor's. A watch must have been accepted.
func OnRequest(match apiproxy.Match) Readiness {
	return func(actor string, e history.Entry) bool {
		request := e.Request
		if request == nil || request.Actor != actor || !match.Matches(*request) {
			return false
		}
		return request.Verb != "watch" || request.Watching()
	}
}

// OnWatch is met once the actor watches a resource.
func OnWatch(resource string) Readiness {
	return OnRequest(apiproxy.Match{Verb: "watch", Resource: resource})
}

// OnJobState is met once the actor, as an owner outside Kubernetes, has published the state of a job.
func OnJobState(actor string, e history.Entry) bool {
	return e.Owner != nil && e.Owner.Actor == actor
}

// Choice is what the user asked for of a system's program: a release, a build of their own, or the default.
type Choice interface {
	// Bind adds the flags that make the choice.
	Bind(*cobra.Command)
	// Check reports the mistakes that can be found without fetching anything.
	Check() error
	// Fetch provides the program. It is called after Check, before any cluster starts, and only if a scenario needs
	// the system.
	Fetch(context.Context, *fetch.Cache) (Program, error)
}

// Program is a system's real program or its model, ready to run. Several arms use it at once.
type Program interface {
	Describe() Traits
	// Part says, for reports, what runs as a builtin with those arguments.
	Part(builtin string, args []string) Part
	// Launch prepares one actor. It is called once for all of the actor's restarts, before the first.
	Launch(Actor) (Launch, error)
}

// Traits are the facts about a program that the harness acts on.
type Traits struct {
	// StandIn is set for a model. Its CRDs never replace those that a cluster has.
	StandIn bool
	// Version is empty for a build whose version is not known.
	Version string
	// JVM is set for a program that is large and slow to start, so that fewer arms run at once.
	JVM  bool
	CRDs []*unstructured.Unstructured
}

// Part is a program that takes part in a run, or what stands in for one.
type Part struct {
	Name    string
	Version string
	StandIn bool
	// Note says what kind of stand-in it is, or else how the program was run and which settings were changed.
	Note   string
	SHA256 string
	// Supplied is set for a build that the user named, as opposed to a release that sparkgap fetched.
	Supplied bool
}

// Origin starts the note of a real program. Nothing is known of what a supplied build was made from.
func Origin(supplied bool) string {
	if supplied {
		return "a supplied build"
	}
	return "unmodified"
}

// Partial is a Program that cannot do all that a scenario may ask of its builtins.
type Partial interface {
	Program
	// Available returns the reason to skip an arm that uses a builtin with those arguments, or nil.
	Available(builtin string, args []string) error
}

// Restricted is a Program whose actors may have fewer rights than the harness.
type Restricted interface {
	Program
	// Roles returns the Roles and ClusterRoles that a builtin is limited to. With none it has all rights.
	Roles(builtin string) []*unstructured.Unstructured
}

// Complete has shells offer these values for a flag.
func Complete(cmd *cobra.Command, flag string, values []string) {
	// It fails only for a flag that does not exist, or that has its values already.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}
