package systems

import (
	"github.com/sparkgap/sparkgap/internal/cmdkit/version"
	"github.com/sparkgap/sparkgap/internal/systems/system"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Guard is the builtin that runs sparkgap's own remedies.
const Guard = "guard"

var guardSystem = system.System{
	Name: "guard",
	Builtins: []system.Builtin{{
		Name:             Guard,
		Role:             history.Remedy,
		Ready:            system.OnWatch("pods"),
		HarmlessSwitches: []string{"--apply", "--once", "--repair-failed", "--verbose"},
		HarmlessOptions: []string{
			"--enable", "--grace", "--action", "--also-reap", "--adopt-after", "--rate", "--burst", "--log-format",
			"--max-actions-per-hour",
		},
	}},
	NewChoice: system.Always(guardProgram{}),
}

type guardProgram struct{}

func (guardProgram) Describe() system.Traits { return system.Traits{Version: version.String()} }

func (guardProgram) Part(string, []string) system.Part {
	return system.Part{Name: "sparkgap guard", Version: version.String()}
}

func (guardProgram) Launch(actor system.Actor) (system.Launch, error) {
	return system.Launch{Command: actor.SparkgapCommand("guard", "--apply", "--kubeconfig", actor.Kubeconfig)}, nil
}
