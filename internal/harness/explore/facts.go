package explore

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

const (
	absent = "absent"
	// endingsPath stands for how each attempt of an application ended. No object has such a field.
	endingsPath = "status.attemptEndings"
	// maxValue keeps a scenario that quotes a value readable.
	maxValue = 2000
	// minEpoch is the least number that is taken for a clock reading.
	minEpoch = 1e9
)

var (
	dateOrTime = regexp.MustCompile(`\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d`)
	// keptMetadata is the metadata that programs set. That it is missing is a fact too.
	keptMetadata = []string{"labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp"}
	// openMaps can have any keys, so only their size shows one too many.
	openMaps = []string{"labels", "annotations", "data"}
)

// fact is one value in an object, and the CEL that tests for it.
type fact struct {
	value, cel string
	// message marks a status's text for people. Its wording depends on which event the program saw first.
	message bool
}

// facts is an object, flattened. The keys are paths such as status.conditions[Ready].reason.
type facts map[string]fact

// factsOf leaves out times, identifiers, an application's log of states, and what Kubernetes decides about a pod,
// except its phase.
func factsOf(o history.Object) facts {
	found := facts{}
	if o.Kind == "ConfigMap" && o.Name == "kube-root-ca.crt" {
		return found
	}

	var body map[string]any
	if err := kubejson.Unmarshal(o.Body, &body); err != nil || body == nil {
		return found // The invariants find such a history inconclusive.
	}

	delete(body, "apiVersion")
	delete(body, "kind")
	found.trimMetadata(body)
	if o.Kind == "Pod" {
		trimPod(body)
	}
	found.add(place{expression: "self"}, body)

	if dialect := spark.DialectOf(o.APIVersion, o.Kind); dialect != nil {
		found.drop(dialect.TimingFields)
		found.addEndings(dialect, o)
	}
	return found
}

// trimMetadata leaves only keptMetadata in the body, and adds a fact for each part of that which is missing.
func (f facts) trimMetadata(body map[string]any) {
	metadata, _ := body["metadata"].(map[string]any)

	kept := map[string]any{}
	for _, name := range keptMetadata {
		if value, ok := metadata[name]; ok {
			kept[name] = value
		} else {
			f["metadata."+name] = fact{value: absent, cel: "!has(self.metadata." + name + ")"}
		}
	}
	body["metadata"] = kept
}

func trimPod(body map[string]any) {
	spec, _ := body["spec"].(map[string]any)
	delete(spec, "nodeName")

	status, _ := body["status"].(map[string]any)
	body["status"] = map[string]any{"phase": status["phase"]}
}

// drop removes the facts at and below these paths.
func (f facts) drop(fields []string) {
	maps.DeleteFunc(f, func(path string, _ fact) bool {
		return slices.ContainsFunc(fields, func(field string) bool { return within(path, field) })
	})
}

func within(path, field string) bool {
	return path == field || strings.HasPrefix(path, field+".") || strings.HasPrefix(path, field+"[")
}

func (f facts) addEndings(dialect *spark.Dialect, o history.Object) {
	if dialect.EndingsCEL == "" {
		return
	}

	app, err := dialect.Decode(o.Body)
	if err != nil || app.Current.State == "" {
		return
	}

	f[endingsPath] = fact{value: literal(strings.Join(app.Endings, ", ")), cel: sameItems(dialect.EndingsCEL, app.Endings)}
}

func (f facts) add(at place, value any) {
	switch value := value.(type) {
	case map[string]any:
		if slices.Contains(openMaps, at.name) {
			f.addSize(at, len(value))
		}
		for name, field := range value {
			f.add(at.field(name), field)
		}

	case []any:
		f.addList(at, value)

	default:
		f.addScalar(at, value)
	}
}

func (f facts) addList(at place, list []any) {
	f.addSize(at, len(list))

	key := listKey(list)
	if at.name == "ownerReferences" {
		key = "" // An owner's name may be generated, and its kind is not.
	}

	for i, item := range list {
		if key == "" {
			f.add(at.index(i), item)
		} else {
			f.add(at.item(key, item.(map[string]any)[key].(string)), item)
		}
	}
}

func (f facts) addScalar(at place, value any) {
	if volatile(value) || at.name == "observedGeneration" {
		return
	}

	text := literal(value)
	f[at.path] = fact{
		value:   text,
		cel:     at.test(at.expression + " == " + text),
		message: within(at.path, "status") && strings.HasSuffix(strings.ToLower(at.name), "message"),
	}
}

func (f facts) addSize(at place, size int) {
	f[at.path] = fact{value: fmt.Sprint("of size ", size), cel: at.test(fmt.Sprintf("size(%s) == %d", at.expression, size))}
}

// listKey returns the field that tells a list's items apart whatever their order, or "".
func listKey(list []any) string {
	for _, key := range []string{"name", "type"} {
		seen := map[string]bool{}
		for _, item := range list {
			fields, _ := item.(map[string]any)
			if value, ok := fields[key].(string); ok {
				seen[value] = true
			}
		}

		if len(seen) == len(list) {
			return key
		}
	}
	return ""
}

// volatile reports whether a value is a time, holds an identifier, or is too long to quote.
func volatile(value any) bool {
	switch value := value.(type) {
	case string:
		return len(value) > maxValue || dateOrTime.MatchString(value) || identifier.MatchString(value)
	case int64:
		return value >= minEpoch
	case float64:
		return value >= minEpoch
	}
	return false
}
