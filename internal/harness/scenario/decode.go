package scenario

import (
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/cmdkit/yamltree"
)

const (
	// maxPath bounds the keys that lead to a value, taken together, since the path of every value is remembered.
	maxPath = 1024
	// maxMistakes is where decoding gives up on a file.
	maxMistakes = 200
)

// decoder fills Go values from an expanded YAML tree by their json tags. Unlike a library's, it goes on after a mistake
// and remembers where everything stood. Items of a list count from 1.
type decoder struct {
	*problems
}

func (d *decoder) hasGivenUp() bool { return len(d.found) >= maxMistakes }

func (d *decoder) decode(node *yaml.Node, path string, out reflect.Value) {
	if node.ShortTag() == "!!null" {
		return
	}

	switch target := out.Addr().Interface().(type) {
	case *Duration:
		d.decodeDuration(node, path, target)
		return
	case *Manifest:
		d.decodeManifest(node, path, target)
		return
	case *Fault:
		*target = d.fault(node, path)
		return
	case *Conditions:
		// One condition needs no list around it.
		if node.Kind == yaml.MappingNode {
			node = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}}
		}
	}

	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		d.decode(node, path, out.Elem())
	case reflect.Struct:
		d.decodeStruct(node, path, out)
	case reflect.Map:
		d.decodeMap(node, path, out)
	case reflect.Slice:
		d.decodeSlice(node, path, out)
	case reflect.String:
		if d.expect(node, path, yaml.ScalarNode, "text") {
			out.SetString(node.Value)
		}
	case reflect.Bool:
		d.decodeUnquoted(node, path, out, "true or false")
	default:
		d.decodeUnquoted(node, path, out, "a whole number")
	}
}

func (d *decoder) decodeStruct(node *yaml.Node, path string, out reflect.Value) {
	fields := map[string]int{}
	for i := range out.NumField() {
		name, _, _ := strings.Cut(out.Type().Field(i).Tag.Get("json"), ",")
		if name != "" && name != "-" {
			fields[name] = i
		}
	}

	for key, value := range d.entries(node, path) {
		index, known := fields[key]
		holdsAnchors := path == "" && strings.HasPrefix(key, "x-")

		switch {
		case known:
			d.decode(value, join(path, key), out.Field(index))
		case !holdsAnchors:
			d.add(join(path, key), suggest.Unknown("key", key, slices.Sorted(maps.Keys(fields))))
		}
	}
}

func (d *decoder) decodeMap(node *yaml.Node, path string, out reflect.Value) {
	out.Set(reflect.MakeMap(out.Type()))

	for key, value := range d.entries(node, path) {
		item := reflect.New(out.Type().Elem()).Elem()
		d.decode(value, join(path, key), item)
		out.SetMapIndex(reflect.ValueOf(key).Convert(out.Type().Key()), item)
	}
}

func (d *decoder) decodeSlice(node *yaml.Node, path string, out reflect.Value) {
	if !d.expect(node, path, yaml.SequenceNode, "a list, such as [one, two]") {
		return
	}
	out.Set(reflect.MakeSlice(out.Type(), len(node.Content), len(node.Content)))

	for i, item := range node.Content {
		itemPath := join(path, i+1)
		d.lines[itemPath] = position{item.Line, item.Column}

		if out.Index(i).Kind() == reflect.String && item.Kind == yaml.ScalarNode {
			out.Index(i).SetString(item.Value) // An argument may be null or ~.
		} else {
			d.decode(item, itemPath, out.Index(i))
		}
	}
}

func (d *decoder) decodeUnquoted(node *yaml.Node, path string, out reflect.Value, want string) {
	if !d.expect(node, path, yaml.ScalarNode, want) {
		return
	}

	// The library would cut a fraction off.
	if node.ShortTag() == "!!float" || node.Decode(out.Addr().Interface()) != nil {
		d.addf(path, "want %s without quotes, got %q", want, node.Value)
	}
}

func (d *decoder) decodeDuration(node *yaml.Node, path string, out *Duration) {
	if !d.expect(node, path, yaml.ScalarNode, "a duration, such as 10s") {
		return
	}

	if _, err := strconv.ParseFloat(node.Value, 64); err == nil {
		d.addf(path, "a duration needs its unit: write %ss", node.Value)
		return
	}
	if err := out.UnmarshalText([]byte(node.Value)); err != nil || *out <= 0 {
		d.addf(path, "%q is not a duration above zero: write one such as 500ms, 10s or 2m", node.Value)
	}
}

func (d *decoder) decodeManifest(node *yaml.Node, path string, out *Manifest) {
	if !d.expect(node, path, yaml.MappingNode, "a mapping") {
		return
	}
	d.checkKeys(node, path)

	var err error
	*out, err = yamltree.JSON(node, nil)
	d.add(path, err)
}

// checkKeys goes through a manifest, whose fields are not ours to know.
func (d *decoder) checkKeys(node *yaml.Node, path string) {
	switch node.Kind {
	case yaml.MappingNode:
		for key, value := range d.entries(node, path) {
			d.checkKeys(value, join(path, key))
		}
	case yaml.SequenceNode:
		for i, item := range node.Content {
			d.checkKeys(item, join(path, i+1))
		}
	}
}

// entries yields the entries of a mapping whose keys are sound, and reports the others.
func (d *decoder) entries(node *yaml.Node, path string) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		if d.hasGivenUp() || !d.expect(node, path, yaml.MappingNode, "a mapping of keys to values") {
			return
		}

		seen := map[string]bool{}
		for key, value := range yamltree.Pairs(node) {
			switch {
			case d.hasGivenUp():
				return
			case key.Kind != yaml.ScalarNode:
				d.expect(node, path, yaml.ScalarNode, "plain text as a key")
				continue
			case len(path)+len(key.Value) > maxPath:
				d.addf(path, "the keys that lead to line %d are longer than the limit of %d bytes", key.Line, maxPath)
				continue
			}

			keyPath := join(path, key.Value)
			d.lines[keyPath] = position{key.Line, key.Column}
			if seen[key.Value] {
				d.addf(keyPath, "this key is given twice: remove one")
			}
			seen[key.Value] = true

			if !yield(key.Value, value) {
				return
			}
		}
	}
}

// expect reports whether a node is of the kind, and notes the mistake if it is not.
func (d *decoder) expect(node *yaml.Node, path string, kind yaml.Kind, want string) bool {
	if node.Kind == kind {
		return true
	}

	// To YAML, {{namespace}} is a mapping whose key is a mapping.
	isPlaceholder := node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode
	switch {
	case d.hasGivenUp():
	case isPlaceholder:
		d.addf(path, `put a placeholder in quotes, as in "{{namespace}}"`)
	default:
		d.addf(path, "want %s", want)
	}
	return false
}
