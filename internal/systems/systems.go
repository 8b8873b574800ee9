// Package systems is the table of the systems that the harness can run. Whatever needs to know about a builtin actor,
// its flags or its CRDs asks here, and names no system.
package systems

import (
	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/systems/apache"
	"github.com/sparkgap/sparkgap/internal/systems/kubeflow"
	"github.com/sparkgap/sparkgap/internal/systems/kyuubi"
	"github.com/sparkgap/sparkgap/internal/systems/sparkjob"
	"github.com/sparkgap/sparkgap/internal/systems/sparksubmit"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// Table has a row for each system. It changes only before a command starts.
var Table = []system.System{
	sparksubmit.System,
	sparkjob.System,
	guardSystem,
	kubeflow.System,
	apache.System,
	kyuubi.System,
}

// Builtin is a builtin actor, with the system that it belongs to.
type Builtin struct {
	system.Builtin
	System system.System
}

// FindBuiltin looks a builtin up by its name. For an unknown name, and so for an actor that is a command, it returns
// the zero value, which has no traits.
func FindBuiltin(name string) (Builtin, bool) {
	for _, s := range Table {
		for _, builtin := range s.Builtins {
			if builtin.Name == name {
				return Builtin{builtin, s}, true
			}
		}
	}
	return Builtin{}, false
}

// BuiltinNames lists the builtins of all systems.
func BuiltinNames() []string {
	var names []string
	for _, s := range Table {
		for _, builtin := range s.Builtins {
			names = append(names, builtin.Name)
		}
	}
	return names
}

// Find looks a system up by its name.
func Find(name string) (system.System, bool) {
	for _, s := range Table {
		if s.Name == name {
			return s, true
		}
	}
	return system.System{}, false
}

// Names lists the systems.
func Names() []string {
	var names []string
	for _, s := range Table {
		names = append(names, s.Name)
	}
	return names
}

// Models returns the subcommands of "sparkgap model".
func Models() []*cobra.Command {
	var commands []*cobra.Command
	for _, s := range Table {
		if s.Models != nil {
			commands = append(commands, s.Models()...)
		}
	}
	return commands
}
