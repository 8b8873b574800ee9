package scrub

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/sparkgap/sparkgap/internal/cmdkit/yamltree"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/scenarios"
	"github.com/sparkgap/sparkgap/scenarios/workloads"
)

var (
	placeholder = regexp.MustCompile(`^\{\{(?:[a-z]+\}\}|scratch\}\}/[\w./-]+)$`)
	celString   = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`)
)

// shippedValues are the values in the scenarios and workloads that sparkgap comes with. They are public, whatever
// their keys.
var shippedValues = sync.OnceValue(func() []string {
	var shipped redact.Redactor
	learnScenarios(&shipped, scenarios.Catalog(), "*.yaml")
	learnScenarios(&shipped, workloads.Files, "*/*.yaml")
	return shipped.Dropped()
})

// learnScenarios does not load the files, which would compile their conditions. One that cannot be read teaches nothing.
func learnScenarios(r *redact.Redactor, files fs.FS, pattern string) {
	names, _ := fs.Glob(files, pattern) // The pattern is well formed.
	for _, name := range names {
		if source, err := fs.ReadFile(files, name); err == nil {
			_, _ = newEditor(r, &scenario.Scenario{Source: source})
		}
	}
}

// editor redacts a scenario file value by value, so that it stays one. It changes the scalars of the YAML document in
// place, which keeps its order, its comments and its anchors.
type editor struct {
	redactor *redact.Redactor
	original *scenario.Scenario
	document *yaml.Node
	parts    []part
	changed  bool
}

// newEditor lets the redactor learn a scenario.
func newEditor(r *redact.Redactor, s *scenario.Scenario) (*editor, error) {
	document, err := scenario.Document(s.Source)
	if err != nil {
		return nil, err
	}
	root, err := yamltree.Expand(document.Content[0], scenario.Limits)
	if err != nil {
		return nil, err
	}

	e := &editor{redactor: r, original: s, document: document, parts: structuredParts(root)}
	for _, p := range e.parts {
		object, err := p.asObject()
		if err != nil {
			return nil, err
		}
		r.Learn(object)
	}
	return e, nil
}

// redact returns the file without its secrets. One that has none is returned as it is, and so is one from the
// catalogue, which is public.
func (e *editor) redact() ([]byte, error) {
	shipped, err := fs.ReadFile(scenarios.Catalog(), e.original.Name+".yaml")
	if err == nil && bytes.Equal(shipped, e.original.Source) {
		return shipped, nil
	}

	for _, part := range e.parts {
		if err := e.redactPart(part); err != nil {
			return nil, err
		}
	}
	e.redactText(e.document)
	if !e.changed {
		return e.original.Source, nil
	}

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(e.document); err != nil {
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
			part{yamltree.Field(actor, "command"), "command"},
			part{yamltree.Field(actor, "setup"), "command"},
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

func (p part) asObject() ([]byte, error) {
	value, err := yamltree.JSON(p.node, scalarsAsText)
	if err != nil {
		return nil, err
	}
	return json.Marshal(map[string]json.RawMessage{p.field: value})
}

func (e *editor) redactPart(p part) error {
	object, err := p.asObject()
	if err != nil {
		return err
	}

	object, err = e.redactor.Object(object)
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
		e.set(node, redacted)
	}
}

func (e *editor) set(node *yaml.Node, value string) {
	if onlyPlaceholderIsMasked(node.Value, value) {
		return
	}

	if node.Value != value {
		node.Value, node.Tag = value, "!!str"
		e.changed = true
	}
}

// onlyPlaceholderIsMasked reports whether a pattern took a placeholder, which a replay needs, for a secret.
func onlyPlaceholderIsMasked(before, after string) bool {
	lead, trail, isMasked := strings.Cut(after, redact.Mask)
	removed, hasLead := strings.CutPrefix(before, lead)
	removed, hasTrail := strings.CutSuffix(removed, trail)
	return isMasked && hasLead && hasTrail && placeholder.MatchString(strings.TrimSpace(removed))
}

// redactText redacts every scalar and comment of the document as it is written, which is with its aliases.
func (e *editor) redactText(node *yaml.Node) {
	e.redactComments(node)
	if node.Kind == yaml.ScalarNode {
		e.set(node, e.redactor.Text(node.Value))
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
		if redacted := e.redactor.Text(*comment); redacted != *comment {
			*comment = redacted
			e.changed = true
		}
	}
}

// redactCEL redacts an expression within its string literals alone, since a name followed by == is not a setting.
func (e *editor) redactCEL(expression string) string {
	return celString.ReplaceAllStringFunc(expression, func(literal string) string {
		quote, text := literal[:1], literal[1:len(literal)-1]
		return quote + e.redactor.Text(text) + quote
	})
}
