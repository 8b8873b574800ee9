package dump

import (
	"errors"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/sparkgap/sparkgap/internal/cmdkit/yamltree"
)

// toJSON converts YAML that was parsed from size bytes.
func toJSON(root *yaml.Node, size int) ([]byte, error) {
	tree, err := yamltree.Expand(root, yamltree.Limits{
		Nodes: min(size*maxAliasGrowth, maxDocumentValues),
		Bytes: min(size*maxAliasGrowth, size+maxObjectBytes),
		Depth: maxDepth,
	})
	if errors.Is(err, yamltree.ErrTooLarge) {
		return nil, errAliases
	}
	if err != nil {
		return nil, err
	}
	return yamltree.JSON(tree, restoreValue)
}

// restoreValue undoes what people and their tools do to kubectl's YAML.
func restoreValue(key string, node *yaml.Node) (value any, restored bool) {
	switch {
	case key == "managedFields":
		return nil, true // They are never read, and often cut down by hand.
	case key == "status" && node.Tag == "!!bool":
		return node.Value, true // A condition's True or False has lost its quotes.
	case node.Kind == yaml.ScalarNode && node.Style == 0:
		return fromPyYAMLTime(node.Value)
	}
	return nil, false
}

// fromPyYAMLTime rewrites a timestamp that has a space in place of its T.
func fromPyYAMLTime(text string) (string, bool) {
	if len(text) <= len(time.DateTime) || text[len(time.DateOnly)] != ' ' {
		return "", false
	}

	t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
	if err != nil {
		return "", false
	}
	return t.Format(time.RFC3339Nano), true
}
