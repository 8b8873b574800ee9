package scenario

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
)

// Anchors let a small file stand for a huge or an endless one.
const (
	maxNodes = 200_000
	maxDepth = 64
)

// decoder fills Go values from YAML nodes by their json tags. Unlike a library's, it goes on after a mistake and
// remembers where everything stood. Items of a list count from 1.
type decoder struct {
	*problems
	nodes, depth int
}

// enter follows aliases and keeps to the limits. It returns nil past them. The caller must call leave.
func (d *decoder) enter(node *yaml.Node) *yaml.Node {
	d.nodes++
	d.depth++
	if d.depth > maxDepth {
		d.nodes = maxNodes + 1
	}
	if d.nodes > maxNodes {
		return nil
	}
	for node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return node
}

func (d *decoder) leave() { d.depth-- }

func (d *decoder) decode(node *yaml.Node, path string, out reflect.Value) {
	defer d.leave()
	if node = d.enter(node); node == nil || node.ShortTag() == "!!null" {
		return
	}
	switch target := out.Addr().Interface().(type) {
	case *Duration:
		d.duration(node, path, target)
		return
	case *Manifest:
		if d.is(node, path, yaml.MappingNode, "a mapping") {
			*target, _ = json.Marshal(d.tree(node, path))
		}
		return
	case *Fault:
		*target = d.fault(node, path)
		return
	case *Conditions:
		if node.Kind == yaml.MappingNode {
			node = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}}
		}
	}
	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		d.decode(node, path, out.Elem())
	case reflect.Struct:
		d.structure(node, path, out)
	case reflect.Map:
		out.Set(reflect.MakeMap(out.Type()))
		for key, value := range d.pairs(node, path) {
			item := reflect.New(out.Type().Elem()).Elem()
			d.decode(value, join(path, key), item)
			out.SetMapIndex(reflect.ValueOf(key), item)
		}
	case reflect.Slice:
		if d.is(node, path, yaml.SequenceNode, "a list, such as [one, two]") {
			out.Set(reflect.MakeSlice(out.Type(), len(node.Content), len(node.Content)))
			for i, item := range node.Content {
				d.lines[join(path, i+1)] = position{item.Line, item.Column}
				if out.Index(i).Kind() == reflect.String && item.Kind == yaml.ScalarNode {
					out.Index(i).SetString(item.Value) // An argument may be null or ~.
				} else {
					d.decode(item, join(path, i+1), out.Index(i))
				}
			}
		}
	case reflect.String:
		if d.is(node, path, yaml.ScalarNode, "text") {
			out.SetString(node.Value)
		}
	default:
		want := map[reflect.Kind]string{reflect.Bool: "true or false", reflect.Int: "a whole number"}[out.Kind()]
		if d.is(node, path, yaml.ScalarNode, want) && (node.ShortTag() == "!!float" || node.Decode(out.Addr().Interface()) != nil) {
			d.addf(path, "want %s without quotes, got %q", want, node.Value)
		}
	}
}

func (d *decoder) is(node *yaml.Node, path string, kind yaml.Kind, want string) bool {
	switch {
	case node.Kind == kind:
		return true
	case node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode:
		d.addf(path, `put a placeholder in quotes, as in "{{namespace}}"`)
	default:
		d.addf(path, "want %s", want)
	}
	return false
}

func (d *decoder) duration(node *yaml.Node, path string, out *Duration) {
	if !d.is(node, path, yaml.ScalarNode, "a duration, such as 10s") {
		return
	}
	if _, err := strconv.ParseFloat(node.Value, 64); err == nil {
		d.addf(path, "a duration needs its unit: write %ss", node.Value)
	} else if out.UnmarshalText([]byte(node.Value)) != nil || *out <= 0 {
		d.addf(path, "%q is not a duration above zero: write one such as 500ms, 10s or 2m", node.Value)
	}
}

func (d *decoder) structure(node *yaml.Node, path string, out reflect.Value) {
	fields := map[string]int{}
	for i := range out.NumField() {
		if name, _, _ := strings.Cut(out.Type().Field(i).Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = i
		}
	}
	for key, value := range d.pairs(node, path) {
		if i, known := fields[key]; known {
			d.decode(value, join(path, key), out.Field(i))
		} else if path != "" || !strings.HasPrefix(key, "x-") { // Top-level x- keys are a home for anchors.
			d.add(join(path, key), suggest.Unknown("key", key, slices.Sorted(maps.Keys(fields))))
		}
	}
}

// pairs returns a mapping's entries, with those that << merges in.
func (d *decoder) pairs(node *yaml.Node, path string) map[string]*yaml.Node {
	defer d.leave()
	if node = d.enter(node); node == nil || !d.is(node, path, yaml.MappingNode, "a mapping of keys to values") {
		return nil
	}
	own, merged := map[string]*yaml.Node{}, map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		switch {
		case key.ShortTag() == "!!merge":
			sources := []*yaml.Node{value}
			if value.Kind == yaml.SequenceNode {
				sources = value.Content
			}
			for _, source := range slices.Backward(sources) {
				maps.Copy(merged, d.pairs(source, path))
			}
		case key.Kind != yaml.ScalarNode:
			d.is(node, path, yaml.ScalarNode, "plain text as a key")
		default:
			d.lines[join(path, key.Value)] = position{key.Line, key.Column}
			if own[key.Value] != nil {
				d.addf(join(path, key.Value), "this key is given twice: remove one")
			}
			own[key.Value] = value
		}
	}
	maps.Copy(merged, own)
	return merged
}

// tree converts a node of a manifest to what JSON can hold.
func (d *decoder) tree(node *yaml.Node, path string) any {
	defer d.leave()
	if node = d.enter(node); node == nil {
		return nil
	}
	switch node.Kind {
	case yaml.MappingNode:
		object := map[string]any{}
		for key, value := range d.pairs(node, path) {
			object[key] = d.tree(value, join(path, key))
		}
		return object
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = d.tree(item, join(path, i+1))
		}
		return list
	}
	var value any
	if node.ShortTag() == "!!timestamp" || node.Decode(&value) != nil {
		return node.Value
	}
	if _, err := json.Marshal(value); err != nil {
		return node.Value
	}
	return value
}
