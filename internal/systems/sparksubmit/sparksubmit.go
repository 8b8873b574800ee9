// Package sparksubmit runs spark-submit: the real one, or fakesubmit in its place. The other systems run it too.
package sparksubmit

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// The builtins. Submit is the real spark-submit if one was asked for. FakeSubmit is always the model.
const (
	Submit     = "submit"
	FakeSubmit = "fakesubmit"
)

// HarmlessOptions are the flags of spark-submit that only name or size a job.
var HarmlessOptions = []string{
	"--name", "--class", "--driver-memory", "--driver-cores", "--executor-memory", "--executor-cores", "--num-executors",
}

// System is Spark's row in the table.
var System = system.System{
	Name:      "spark",
	RealFlags: "--spark or --spark-home",
	Builtins:  []system.Builtin{builtin(Submit), builtin(FakeSubmit)},
	NewChoice: func() system.Choice { return &Choice{} },
}

func builtin(name string) system.Builtin {
	return system.Builtin{
		Name:             name,
		HarmlessSwitches: []string{"--read-back", "--verbose"},
		HarmlessOptions:  append([]string{"--order", "--crash-at"}, HarmlessOptions...),
	}
}

// Program is the real Spark in Home, or fakesubmit if that is empty.
type Program struct {
	Home, Version string
	// Supplied says that Home is the user's own.
	Supplied bool
}

// Describe implements system.Program.
func (p Program) Describe() system.Traits {
	return system.Traits{StandIn: p.Home == "", Version: p.Version, JVM: p.Home != ""}
}

// Part implements system.Program.
func (p Program) Part(builtin string, _ []string) system.Part {
	if p.Home == "" || builtin == FakeSubmit {
		return system.Part{Name: "spark-submit", StandIn: true, Note: "fakesubmit, a model of its requests"}
	}
	return system.Part{Name: "spark-submit", Version: p.Version, Supplied: p.Supplied, Note: system.Origin(p.Supplied)}
}

// Launch implements system.Program.
func (p Program) Launch(actor system.Actor) (system.Launch, error) {
	if actor.Builtin == FakeSubmit {
		p = Program{}
	}

	launch := system.Launch{
		Command:     slices.Concat(p.Command(actor.Self), JobArgs(actor, actor.Args)),
		KillsItself: slices.ContainsFunc(actor.Args, func(arg string) bool { return strings.HasPrefix(arg, "--crash-at") }),
	}
	if p.Home != "" {
		launch.Env = []string{"SPARK_HOME=" + p.Home}
	}
	return launch, nil
}

// Command returns spark-submit without its arguments. Self is the sparkgap program.
func (p Program) Command(self string) []string {
	if p.Home == "" {
		return []string{self, "submit"}
	}
	return []string{filepath.Join(p.Home, "bin", "spark-submit")}
}

// JobArgs returns spark-submit's arguments for the standard job in the actor's arm. A flag in extra overrides the
// standard one.
func JobArgs(actor system.Actor, extra []string) []string {
	standard := []string{
		"--master", "k8s://" + actor.Master,
		"--deploy-mode", "cluster",
		"--name", "pi",
		"--class", "org.apache.spark.examples.SparkPi",
		"--conf", "spark.kubernetes.namespace=" + actor.Namespace,
		"--conf", "spark.kubernetes.container.image=" + actor.Image,
		"--conf", "spark.kubernetes.driver.request.cores=10m",
		"--conf", "spark.driver.memory=128m",
		"--conf", "spark.driver.memoryOverhead=32m",
	}
	return slices.Concat(standard, extra, []string{"local:///opt/spark/examples/jars/spark-examples.jar"})
}
