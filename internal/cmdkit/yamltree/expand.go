// Package yamltree follows the aliases and merge keys of a parsed YAML document, once and within limits, so that its
// readers see a plain tree. The YAML library's own limit counts nodes and not their text, and its values keep no
// line numbers.
package yamltree

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Limits bound what a document may expand to. Anchors let a small file stand for a huge or an endless one.
type Limits struct {
	Nodes, Bytes, Depth int
}

// ErrTooLarge is Expand's error past any of the limits. An alias that contains itself is past all of them.
var ErrTooLarge = errors.New("the YAML expands past its limits")

// Expand returns the tree under root with no alias and no merge key in it. Its scalars are the nodes of the original,
// so a change to one is a change to the document. A mapping's own entries come first, even those that repeat a key.
func Expand(root *yaml.Node, limits Limits) (*yaml.Node, error) {
	e := expander{left: limits}
	return e.expand(root, 1)
}

type expander struct {
	left Limits
}

func (e *expander) expand(node *yaml.Node, depth int) (*yaml.Node, error) {
	for node.Kind == yaml.AliasNode {
		node = node.Alias
	}

	e.left.Nodes--
	e.left.Bytes -= len(node.Value)
	if e.left.Nodes < 0 || e.left.Bytes < 0 || depth > e.left.Depth {
		return nil, ErrTooLarge
	}
	if len(node.Content) == 0 {
		return node, nil
	}

	expanded := *node
	expanded.Content = make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		var err error
		if expanded.Content[i], err = e.expand(child, depth+1); err != nil {
			return nil, err
		}
	}

	if node.Kind == yaml.MappingNode && slices.ContainsFunc(expanded.Content, isMergeKey) {
		if err := e.merge(&expanded); err != nil {
			return nil, err
		}
	}
	return &expanded, nil
}

func isMergeKey(node *yaml.Node) bool { return node.Tag == "!!merge" }

// merge replaces the merge keys of a mapping, whose children are expanded, with the entries that they bring.
func (e *expander) merge(mapping *yaml.Node) error {
	var entries, sources []*yaml.Node
	taken := map[string]bool{}
	for key, value := range Pairs(mapping) {
		switch {
		case !isMergeKey(key):
			entries = append(entries, key, value)
			taken[key.Value] = true
		case value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		default:
			sources = append(sources, value)
		}
	}

	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return errors.New("a merge key (<<) names something other than a mapping: give it the anchor of one")
		}

		// Merges within merges copy the same entries again at each level.
		if e.left.Nodes -= len(source.Content) / 2; e.left.Nodes < 0 {
			return ErrTooLarge
		}
		for key, value := range Pairs(source) {
			if !taken[key.Value] {
				entries = append(entries, key, value)
				taken[key.Value] = true
			}
		}
	}

	mapping.Content = entries
	return nil
}
