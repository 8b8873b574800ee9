package scrub

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/sparkgap/sparkgap/internal/cmdkit/yamltree"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/scenarios"
	"github.com/sparkgap/sparkgap/verify"
)

var (
	// placeholder matches a value that a replay needs, and that can hold no secret whatever its name.
	placeholder = regexp.MustCompile(`^\{\{(?:[a-z]+\}\}|scratch\}\}/[\w./-]+)$`)
	celString   = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`)
)

// scenario redacts a scenario file value by value, so that it stays one. A file with no secrets is returned as it
// is, and so is one from the catalogue, which is public.
func (s *secrets) scenario(parsed *scenario.Scenario) ([]byte, error) {
	shipped, err := fs.ReadFile(scenarios.Catalog(), parsed.Name+".yaml")
	if err == nil && bytes.Equal(shipped, parsed.Source) {
		return parsed.Source, nil
	}

	document, err := scenario.Document(parsed.Source)
	if err != nil {
		return nil, err
	}
	root, err := yamltree.Expand(document.Content[0], scenario.Limits)
	if err != nil {
		return nil, err
	}

	e := &editor{known: s}
	for _, part := range structuredParts(root) {
		if err := e.redactPart(part); err != nil {
			return nil, err
		}
	}

	// What that has taught is now hidden everywhere else, unless it is within a name that the scenario needs.
	actors, faults := slices.Collect(maps.Keys(parsed.Actors)), slices.Collect(maps.Keys(parsed.Faults))
	e.known = s.distinct(slices.Concat([]string{parsed.Name}, verify.Invariants(), actors, faults))
	e.redactText(document)
	if !e.changed {
		return parsed.Source, nil
	}

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(document); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

// part is a piece of a scenario that is redacted as a field of a Kubernetes object would be.
type part struct {
	node  *yaml.Node
	field string
}

func structuredParts(root *yaml.Node) []part {
	var parts []part
	for _, actor := range yamltree.Pairs(yamltree.Field(root, "actors")) {
		parts = append(parts,
			part{yamltree.Field(actor, "args"), "args"},
			part{yamltree.Field(actor, "command"), "args"},
			part{yamltree.Field(actor, "setup"), "args"},
			part{yamltree.Field(actor, "env"), "envVars"},
			part{yamltree.Field(actor, "files"), "data"},
		)
	}

	var actions []*yaml.Node
	for _, fault := range yamltree.Pairs(yamltree.Field(root, "faults")) {
		actions = append(actions, fault)
	}
	if steps := yamltree.Field(root, "steps"); steps != nil {
		actions = append(actions, steps.Content...)
	}

	for _, action := range actions {
		// Whichever kind of fault or step it is, what it says in a mapping may be an object.
		for _, value := range yamltree.Pairs(action) {
			if value.Kind == yaml.MappingNode && yamltree.Field(value, "cel") == nil {
				parts = append(parts, part{value, "object"})
			}
		}

		// A patch does not carry the kind by which a Secret is known.
		if kind := yamltree.Field(action, "patch", "kind"); kind != nil && kind.Value == "Secret" {
			parts = append(parts, part{yamltree.Field(action, "patch", "merge", "data"), "binaryData"})
		}
	}

	return slices.DeleteFunc(parts, func(p part) bool { return p.node == nil })
}

// editor changes the scalars of a YAML document in place, which keeps its order, its comments and its anchors.
type editor struct {
	known   *secrets
	changed bool
}

func (e *editor) redactPart(p part) error {
	value, err := yamltree.JSON(p.node, scalarsAsText)
	if err != nil {
		return err
	}
	object, err := json.Marshal(map[string]json.RawMessage{p.field: value})
	if err != nil {
		return err
	}

	object, err = redact.JSON(object)
	if err != nil {
		return err
	}
	var redacted map[string]any
	if err := json.Unmarshal(object, &redacted); err != nil {
		return err
	}

	e.assign(p.node, redacted[p.field])
	return nil
}

// scalarsAsText makes text of numbers, since a password may be written as one.
func scalarsAsText(_ string, node *yaml.Node) (any, bool) {
	tag := node.ShortTag()
	return node.Value, node.Kind == yaml.ScalarNode && tag != "!!bool" && tag != "!!null"
}

// assign writes what redaction made of a node back into it.
func (e *editor) assign(node *yaml.Node, redacted any) {
	switch redacted := redacted.(type) {
	case map[string]any:
		for key, value := range yamltree.Pairs(node) {
			e.assign(value, redacted[key.Value])
		}
	case []any:
		for i, item := range redacted {
			e.assign(node.Content[i], item)
		}
	case string:
		e.known.learn(node.Value, redacted)
		e.set(node, redacted)
	}
}

func (e *editor) set(node *yaml.Node, value string) {
	if piece, ok := removed(node.Value, value); ok && placeholder.MatchString(piece) {
		return
	}

	if node.Value != value {
		node.Value, node.Tag = value, "!!str"
		e.changed = true
	}
}

// redactText redacts every scalar and comment of the document as it is written, which is with its aliases.
func (e *editor) redactText(node *yaml.Node) {
	e.redactComments(node)
	if node.Kind == yaml.ScalarNode {
		e.set(node, e.known.text(node.Value))
	}
	if node.Tag == "!!merge" {
		node.Tag = "" // The encoder would write it out.
	}

	expression := yamltree.Field(node, "cel")
	for _, child := range node.Content {
		if child == expression && child.Kind == yaml.ScalarNode {
			e.redactComments(child)
			e.set(child, e.redactCEL(child.Value))
		} else {
			e.redactText(child)
		}
	}
}

func (e *editor) redactComments(node *yaml.Node) {
	for _, comment := range []*string{&node.HeadComment, &node.LineComment, &node.FootComment} {
		if redacted := e.known.text(*comment); redacted != *comment {
			*comment = redacted
			e.changed = true
		}
	}
}

// redactCEL redacts an expression within its string literals alone, since a name followed by == is not a setting.
func (e *editor) redactCEL(expression string) string {
	return celString.ReplaceAllStringFunc(expression, func(literal string) string {
		quote, text := literal[:1], literal[1:len(literal)-1]
		return quote + e.known.text(text) + quote
	})
}
