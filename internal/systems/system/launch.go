package system

import (
	"context"
	"slices"

	"github.com/sparkgap/sparkgap/verify/history"
)

// Actor is what the harness gives a program for one actor of one arm. It has no placeholders left in it.
type Actor struct {
	Name    string
	Builtin string
	// Args are the scenario's arguments for the builtin.
	Args []string

	// Self is the sparkgap program.
	Self string
	// Namespace is the arm's, and Image is one that the cluster can run.
	Namespace, Image string
	// Master is the URL of the arm's proxy, and Kubeconfig is a file with the actor's credentials for it.
	Master, Kubeconfig string
	// Scratch is the actor's working directory. It is private, and outlasts restarts.
	Scratch string
	// Dir is the scenario file's directory, at which the paths in Args start.
	Dir string
	// SparkHome is the actor's $SPARK_HOME, if its builtin has SparkSubmit.
	SparkHome string
	// Expand fills in the placeholders in the settings that the user gave with the program's own flags.
	Expand func(string) string
	// Recorder takes the states of jobs that a program keeps outside Kubernetes.
	Recorder *history.Recorder
}

// Launch says how an actor is run. Only Command is required.
type Launch struct {
	Command []string
	// Env is added to the environment that every actor has.
	Env []string
	// Confined is for a program that listens on every interface. It runs in a network namespace of its own, from
	// which it reaches only the proxy.
	Confined bool
	// WebhookAddress is where a Confined webhook listens in that namespace.
	WebhookAddress string
	// KillsItself is for a program that has been told to die by SIGKILL, which is otherwise a sign of a sick machine.
	KillsItself bool
	// Ready replaces the builtin's own test of readiness.
	Ready Readiness
	// Client runs beside each run of the process, as its user would. Its context ends when the process does. An error
	// before that breaks the experiment.
	Client func(context.Context) error
	// Close is called when the arm has ended, and the process with it.
	Close func() error
}

// SparkgapCommand gives the command line on which a subcommand of sparkgap works in the actor's namespace. The
// actor's own arguments come last, since later flags override earlier ones.
func (a Actor) SparkgapCommand(subcommand ...string) []string {
	return slices.Concat([]string{a.Self}, subcommand, []string{"--namespace", a.Namespace}, a.Args)
}
