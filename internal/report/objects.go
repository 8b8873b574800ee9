package report

import (
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/internal/report/timeline"
	"github.com/sparkgap/sparkgap/verify/history"
)

// YAML takes far more memory to make than it has text, so only so much of an arm's objects is converted.
const (
	maxShownObject  = 256 << 10
	maxShownObjects = 4 << 20
)

// finalObject is an object as an arm left it. Only pods, applications and nodes have a State.
type finalObject struct {
	Title, State, YAML string
	kind               string
}

func finalObjects(h *history.History) []finalObject {
	if h == nil {
		return nil
	}

	var objects []finalObject
	room := maxShownObjects
	for _, o := range h.Objects() {
		if o.Kind == "Event" {
			continue
		}

		state, _ := timeline.State(o)
		object := finalObject{Title: o.Kind + " " + o.Name, State: state, kind: o.Kind}
		object.YAML = "# There is no room to show it. It is in the history."
		if len(o.Body) <= min(room, maxShownObject) {
			body, err := yaml.JSONToYAML(o.Body)
			if err != nil {
				continue
			}
			object.YAML = string(body)
			room -= len(body)
		}
		objects = append(objects, object)
	}
	return objects
}
