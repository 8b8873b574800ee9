package explore

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/sparkgap/sparkgap/verify/history"
)

const (
	absent = "absent"
	// maxValue keeps a scenario that quotes a value readable.
	maxValue = 2000
	// minEpoch is the least number that is taken for a clock reading.
	minEpoch = 1e9
)

var (
	clock     = regexp.MustCompile(`\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d`)
	celField  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	celSimple = regexp.MustCompile(`^[ -&(-\[\]-~]*$`)
	celWords  = strings.Fields("true false null in as break const continue else for function if import let loop package namespace return var void while")
	// keptMetadata is the metadata that programs set. That it is missing is a fact too.
	keptMetadata = []string{"labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp"}
)

// fact is one value in an object, and the CEL that tests for it.
type fact struct{ value, cel string }

// facts is an object, flattened. The keys are paths such as status.conditions[Ready].reason.
type facts map[string]fact

// factsOf leaves out times, identifiers, and what Kubernetes decides about a pod, except its phase.
func factsOf(o history.Object) facts {
	found := facts{}
	var body map[string]any
	if kubejson.Unmarshal(o.Body, &body) != nil || o.Kind == "ConfigMap" && o.Name == "kube-root-ca.crt" {
		return found
	}
	metadata, _ := body["metadata"].(map[string]any)
	kept := map[string]any{}
	for _, name := range keptMetadata {
		if value, ok := metadata[name]; ok {
			kept[name] = value
		} else {
			found["metadata."+name] = fact{absent, "!has(self.metadata." + name + ")"}
		}
	}
	body["metadata"] = kept
	delete(body, "apiVersion")
	delete(body, "kind")
	if spec, _ := body["spec"].(map[string]any); o.Kind == "Pod" {
		status, _ := body["status"].(map[string]any)
		body["status"] = map[string]any{"phase": status["phase"]}
		delete(spec, "nodeName")
	}
	found.add(place{expression: "self"}, body)
	return found
}

// place is where a value stands. Its test is opening + a comparison of expression + a bracket for each depth.
type place struct {
	path, name, opening, expression string
	depth                           int
}

func (p place) test(comparison string) string {
	return p.opening + comparison + strings.Repeat(")", p.depth)
}

func (p place) field(name string) place {
	p.path, p.name = strings.TrimPrefix(p.path+"."+name, "."), name
	if celField.MatchString(name) && !slices.Contains(celWords, name) {
		p.expression += "." + name
	} else {
		p.expression += "[" + literal(name) + "]"
	}
	return p
}

func (p place) index(i int) place {
	at := fmt.Sprintf("[%d]", i)
	p.path, p.name, p.expression = p.path+at, "", p.expression+at
	return p
}

// item is the place of the list's item that has this value under key.
func (p place) item(key, value string) place {
	p.depth++
	variable := "x" + strconv.Itoa(p.depth)
	p.opening += fmt.Sprintf("%s.exists(%s, %[2]s.%s == %s && ", p.expression, variable, key, literal(value))
	p.path, p.name, p.expression = p.path+"["+value+"]", "", variable
	return p
}

func (f facts) add(at place, value any) {
	switch value := value.(type) {
	case map[string]any:
		if slices.Contains([]string{"labels", "annotations", "data"}, at.name) {
			f.addSize(at, len(value))
		}
		for name, field := range value {
			f.add(at.field(name), field)
		}
	case []any:
		f.addSize(at, len(value))
		key := listKey(value)
		for i, item := range value {
			if key == "" || at.name == "ownerReferences" { // An owner's name may be generated, and its kind is not.
				f.add(at.index(i), item)
			} else {
				f.add(at.item(key, item.(map[string]any)[key].(string)), item)
			}
		}
	default:
		if text := literal(value); !fleeting(value) && at.name != "observedGeneration" {
			f[at.path] = fact{text, at.test(at.expression + " == " + text)}
		}
	}
}

func (f facts) addSize(at place, size int) {
	f[at.path] = fact{fmt.Sprint("of size ", size), at.test(fmt.Sprintf("size(%s) == %d", at.expression, size))}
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

func fleeting(value any) bool {
	switch value := value.(type) {
	case string:
		return len(value) > maxValue || clock.MatchString(value) || identifier.MatchString(value)
	case int64:
		return value >= minEpoch
	case float64:
		return value >= minEpoch
	}
	return false
}

// literal writes a scalar in CEL.
func literal(value any) string {
	text, isText := value.(string)
	switch {
	case !isText:
		encoded, _ := json.Marshal(value)
		return string(encoded)
	case celSimple.MatchString(text):
		return "'" + text + "'"
	}
	return strconv.Quote(text)
}
