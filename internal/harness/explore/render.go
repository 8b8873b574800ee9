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
	// JSON is YAML, and going through nodes keeps the keys in the order of the types.
	var document yaml.Node
	data, err := json.Marshal(s)
	if err == nil {
		err = yaml.Unmarshal(notYAML.ReplaceAllFunc(data, escape), &document)
	}
	if err != nil {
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

// restyle returns the length of the text in a node.
func restyle(node *yaml.Node, depth int) int {
	if strings.TrimLeft(node.Value, " \t\n") == node.Value { // The encoder gets a block that starts with space wrong.
		node.Style = 0
	}
	length := len(node.Value)
	for _, child := range node.Content {
		length += restyle(child, depth+1) + len(", ")
	}
	inline := node.Kind == yaml.SequenceNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.ScalarNode || depth > 2
	if node.Kind != yaml.ScalarNode && inline && length <= maxInline {
		node.Style = yaml.FlowStyle
	}
	return length
}
