package scrub

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/scenarios"
	"github.com/sparkgap/sparkgap/verify"
)

// scenario redacts a scenario file value by value, so that it stays one. A file with no secrets is returned as it
// is, and so is one from the catalogue, which is public.
func (s *secrets) scenario(parsed *scenario.Scenario) ([]byte, error) {
	source := parsed.Source
	if shipped, err := fs.ReadFile(scenarios.Catalog(), parsed.Name+".yaml"); err == nil && bytes.Equal(shipped, source) {
		return source, nil
	}
	var document yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(source)); len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode; {
		if err := documents.Decode(&document); err != nil {
			return nil, err
		}
	}
	e := &editor{known: s}
	root := document.Content[0]
	for _, actor := range values(field(root, "actors")) {
		e.object(field(actor, "args"), "args")
		e.object(field(actor, "command"), "args")
		e.object(field(actor, "env"), "envVars")
		e.object(field(actor, "files"), "data")
	}
	for _, holder := range append(values(field(root, "faults")), values(field(root, "steps"))...) {
		e.object(field(holder, "apply"), "object")
		e.object(field(holder, "chaosMesh"), "object")
		e.object(field(field(holder, "patch"), "merge"), "object")
		if kind := field(field(holder, "patch"), "kind"); kind != nil && kind.Value == "Secret" {
			e.object(field(field(field(holder, "patch"), "merge"), "data"), "binaryData")
		}
	}
	e.known = s.distinct(slices.Concat([]string{parsed.Name}, verify.Invariants(), slices.Collect(maps.Keys(parsed.Actors)), slices.Collect(maps.Keys(parsed.Faults))))
	e.rest(&document)
	if e.err != nil || !e.changed {
		return source, e.err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(&document)
	return out.Bytes(), err
}

// editor changes the scalars of a YAML document in place, which keeps its order, its comments and its anchors.
type editor struct {
	known   *secrets
	changed bool
	err     error
}

// object redacts a node as the field of that name in a Kubernetes object would be.
func (e *editor) object(node *yaml.Node, as string) {
	if node == nil || e.err != nil {
		return
	}
	var body []byte
	var redacted map[string]any
	if body, e.err = json.Marshal(map[string]any{as: asStrings(node)}); e.err != nil {
		return
	}
	if body, e.err = redact.JSON(body); e.err != nil {
		return
	}
	e.err = json.Unmarshal(body, &redacted)
	e.assign(node, redacted[as])
}

// asStrings converts a node for JSON. Numbers become strings, since a password may be written as one.
func asStrings(node *yaml.Node) any {
	switch node = resolve(node); {
	case node.Kind == yaml.MappingNode:
		fields := map[string]any{}
		for name, value := range fieldsOf(node) {
			fields[name] = asStrings(value)
		}
		return fields
	case node.Kind == yaml.SequenceNode:
		items := []any{}
		for _, item := range node.Content {
			items = append(items, asStrings(item))
		}
		return items
	case node.ShortTag() == "!!bool", node.ShortTag() == "!!null":
		return nil
	}
	return node.Value
}

func (e *editor) assign(node *yaml.Node, redacted any) {
	node = resolve(node)
	switch redacted := redacted.(type) {
	case map[string]any:
		for name, value := range fieldsOf(node) {
			e.assign(value, redacted[name])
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

// placeholder matches a value that a replay needs, and that can hold no secret whatever its name.
var placeholder = regexp.MustCompile(`^\{\{(?:[a-z]+\}\}|scratch\}\}/[\w./-]+)$`)

func (e *editor) set(node *yaml.Node, value string) {
	if piece, ok := removed(node.Value, value); ok && placeholder.MatchString(piece) {
		return
	}
	if node.Value != value {
		node.Value, node.Tag, e.changed = value, "!!str", true
	}
}

func (e *editor) comments(node *yaml.Node) {
	for _, comment := range []*string{&node.HeadComment, &node.LineComment, &node.FootComment} {
		if redacted := e.known.text(*comment); redacted != *comment {
			*comment, e.changed = redacted, true
		}
	}
}

// rest redacts every scalar and comment as text.
func (e *editor) rest(node *yaml.Node) {
	e.comments(node)
	if node.Kind == yaml.ScalarNode {
		e.set(node, e.known.text(node.Value))
	}
	if node.Tag == "!!merge" {
		node.Tag = "" // The encoder would write it out.
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 && node.Content[i-1].Value == "cel" && child.Kind == yaml.ScalarNode {
			e.set(child, e.expression(child.Value))
			e.comments(child)
		} else {
			e.rest(child)
		}
	}
}

// expression redacts CEL within its string literals alone, since a name followed by == is not a setting.
func (e *editor) expression(cel string) string {
	return celString.ReplaceAllStringFunc(cel, func(literal string) string {
		quote := literal[:1]
		return quote + e.known.text(strings.TrimSuffix(literal[1:], quote)) + quote
	})
}

func resolve(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// fieldsOf returns the fields of a mapping, with those that it merges in.
func fieldsOf(node *yaml.Node) map[string]*yaml.Node {
	fields := map[string]*yaml.Node{}
	if node = resolve(node); node == nil || node.Kind != yaml.MappingNode {
		return fields
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		name, value := resolve(node.Content[i]).Value, resolve(node.Content[i+1])
		if name != "<<" {
			fields[name] = value
			continue
		}
		merged := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			merged = value.Content
		}
		for _, other := range merged {
			for name, value := range fieldsOf(other) {
				if fields[name] == nil {
					fields[name] = value
				}
			}
		}
	}
	return fields
}

func field(node *yaml.Node, name string) *yaml.Node { return fieldsOf(node)[name] }

// values returns the items of a list, or the values of a mapping.
func values(node *yaml.Node) []*yaml.Node {
	if node != nil && node.Kind == yaml.SequenceNode {
		return node.Content
	}
	var all []*yaml.Node
	for _, value := range fieldsOf(node) {
		all = append(all, value)
	}
	return all
}
