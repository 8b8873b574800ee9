package report

import (
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/report/timeline"
)

// finalObject is an object as an arm left it. Only pods, applications and nodes have a State.
type finalObject struct{ Title, State, YAML string }

func finalObjects(a *arm) []finalObject {
	var objects []finalObject
	if a.history == nil {
		return nil
	}
	for _, o := range a.history.Objects() {
		if body, err := yaml.JSONToYAML(o.Body); err == nil && o.Kind != "Event" {
			state, _ := timeline.State(o)
			objects = append(objects, finalObject{o.Kind + " " + o.Name, state, string(body)})
		}
	}
	return objects
}

func violated(a *arm) []string { return scenario.Violated(a.Violations) }
