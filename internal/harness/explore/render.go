package explore

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

// maxInline is the most text that a mapping or a list may hold and still be written on one line.
const maxInline = 70

// render writes a scenario as a person would, and reads it back. So what is run is what is saved.
func render(s *scenario.Scenario) (*scenario.Scenario, error) {
	data, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}

	// JSON is YAML, and going through nodes keeps the keys in the order of the types.
	var document yaml.Node
	if err := yaml.Unmarshal(notYAML.ReplaceAllFunc(data, escape), &document); err != nil {
		return nil, err
	}
	restyle(document.Content[0], 0)

	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(&document); err != nil {
		return nil, err
	}

	return scenario.Parse(s.Name+".yaml", text.Bytes())
}

// notYAML matches what JSON may hold as it is, and YAML only as an escape.
var notYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

func escape(character []byte) []byte { return fmt.Appendf(nil, `\u%04x`, bytes.Runes(character)[0]) }

// restyle drops JSON's quotes and brackets, except where a node is short enough for one line. It returns the length
// of the text in the node.
func restyle(node *yaml.Node, depth int) int {
	// The encoder gets a block that starts with space wrong, so such a text keeps its quotes.
	if strings.TrimLeft(node.Value, " \t\n") == node.Value {
		node.Style = 0
	}

	length := len(node.Value)
	for _, child := range node.Content {
		length += restyle(child, depth+1) + len(", ")
	}

	listOfScalars := node.Kind == yaml.SequenceNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.ScalarNode
	nested := node.Kind != yaml.ScalarNode && depth > 2
	if (listOfScalars || nested) && length <= maxInline {
		node.Style = yaml.FlowStyle
	}
	return length
}
