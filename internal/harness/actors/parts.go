package actors

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/sparkgap/sparkgap/internal/cmdkit/version"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

// Parts names the programs behind the actors that a scenario's arms use, and says which are stand-ins.
func (p *Programs) Parts(s *scenario.Scenario) []rundir.Part {
	var parts []rundir.Part
	for _, arm := range s.ArmNames() {
		for _, name := range s.Arms[arm].Use {
			actor, isActor := s.Actors[name]
			switch {
			case !isActor:
			case actor.Builtin == "":
				parts = append(parts, rundir.Part{Name: filepath.Base(actor.Command[0]), Note: "the scenario's own command"})
			default:
				parts = append(parts, builtins[actor.Builtin].part(p))
			}
			if actor.HasChild() {
				parts = append(parts, submitPart(p))
			}
		}
	}
	slices.SortFunc(parts, func(a, b rundir.Part) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Note, b.Note)) })
	return slices.Compact(parts)
}

func submitPart(p *Programs) rundir.Part {
	if p.SparkHome == "" {
		return fakeSubmitPart(p)
	}
	return rundir.Part{Name: "spark-submit", Version: p.SparkVersion, Note: "unmodified"}
}

var fakeSubmitPart = model("spark-submit", "", "fakesubmit, a model of its requests")

func operatorPart(p *Programs) rundir.Part {
	return rundir.Part{Name: "Kubeflow operator", Version: p.OperatorVersion, SHA256: p.operatorHash, Note: "unmodified, run outside its image"}
}

func guardPart(*Programs) rundir.Part {
	return rundir.Part{Name: "sparkgap guard", Version: version.String()}
}

func model(name, version, note string) func(*Programs) rundir.Part {
	return func(*Programs) rundir.Part {
		return rundir.Part{Name: name, Version: version, StandIn: true, Note: note}
	}
}
