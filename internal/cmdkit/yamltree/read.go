package yamltree

import (
	"encoding/json"
	"iter"

	"go.yaml.in/yaml/v3"
)

// Pairs yields the keys and values of a mapping, and nothing for any other node or for nil.
func Pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if mapping == nil || mapping.Kind != yaml.MappingNode {
			return
		}

		for i := 0; i+1 < len(mapping.Content); i += 2 {
			if !yield(mapping.Content[i], mapping.Content[i+1]) {
				return
			}
		}
	}
}

// Field follows a path of keys through mappings. It returns nil if there is nothing there.
func Field(node *yaml.Node, path ...string) *yaml.Node {
	if len(path) == 0 {
		return node
	}

	for key, value := range Pairs(node) {
		if key.Value == path[0] {
			return Field(value, path[1:]...)
		}
	}
	return nil
}

// Override gives the JSON value of a node in place of the usual one. Key is that of the nearest mapping around it.
type Override func(key string, node *yaml.Node) (value any, overridden bool)

// JSON converts an expanded tree. A timestamp stays text, and so does what JSON cannot hold. Of two entries with one
// key, the first counts. Override may be nil.
func JSON(node *yaml.Node, override Override) ([]byte, error) {
	return json.Marshal(jsonValue("", node, override))
}

func jsonValue(key string, node *yaml.Node, override Override) any {
	if override != nil {
		if value, overridden := override(key, node); overridden {
			return value
		}
	}

	switch node.Kind {
	case yaml.MappingNode:
		object := make(map[string]any, len(node.Content)/2)
		for key, value := range Pairs(node) {
			if _, repeated := object[key.Value]; !repeated {
				object[key.Value] = jsonValue(key.Value, value, override)
			}
		}
		return object
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = jsonValue(key, item, override)
		}
		return list
	}
	return scalarValue(node)
}

func scalarValue(node *yaml.Node) any {
	if tag := node.ShortTag(); tag == "!!str" || tag == "!!timestamp" {
		return node.Value
	}

	var value any
	if err := node.Decode(&value); err != nil {
		return node.Value
	}
	if _, err := json.Marshal(value); err != nil {
		return node.Value // It is .inf or .nan.
	}
	return value
}
