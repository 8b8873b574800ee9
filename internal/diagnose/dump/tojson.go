package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

var (
	errAliases = fmt.Errorf("YAML aliases expand past the limit of %d times the document's size, or %d MiB: save the dump with kubectl's -o json or -o yaml",
		maxAliasGrowth, maxObjectBytes>>20)
	errDepth = fmt.Errorf("the YAML nests deeper than the limit of %d levels, or an alias contains itself", maxDepth)
)

// converter writes YAML nodes as JSON. Unlike the libraries' conversions, it bounds the work that aliases can cause.
type converter struct {
	out    []byte
	budget int // each node costs one more than the length of its text
}

func toJSON(node *yaml.Node, size int) ([]byte, error) {
	c := converter{out: make([]byte, 0, size), budget: min(size*maxAliasGrowth, 2*size+maxObjectBytes)}
	err := c.value(node, 0)
	return c.out, err
}

func (c *converter) spend(node *yaml.Node, depth int) error {
	if c.budget -= len(node.Value) + 1; c.budget < 0 {
		return errAliases
	}
	if depth > maxDepth {
		return errDepth
	}
	return nil
}

func (c *converter) value(node *yaml.Node, depth int) error {
	if err := c.spend(node, depth); err != nil {
		return err
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.value(node.Alias, depth+1)
	case yaml.MappingNode:
		c.out = append(c.out, '{')
		if err := c.fields(node, map[string]bool{}, depth+1); err != nil {
			return err
		}
		c.out = append(c.out, '}')
	case yaml.SequenceNode:
		c.out = append(c.out, '[')
		for _, item := range node.Content {
			c.separate()
			if err := c.value(item, depth+1); err != nil {
				return err
			}
		}
		c.out = append(c.out, ']')
	default:
		c.scalar(node)
	}
	return nil
}

// fields writes the fields of a mapping, then those that it merges with "<<" and does not override.
func (c *converter) fields(node *yaml.Node, written map[string]bool, depth int) error {
	if err := c.spend(node, depth); err != nil {
		return err
	}
	var merged []*yaml.Node
	switch node.Kind {
	case yaml.AliasNode:
		merged = append(merged, node.Alias)
	case yaml.SequenceNode:
		merged = node.Content
	case yaml.MappingNode:
		for i := 0; i+1 < len(node.Content); i += 2 {
			key, value := node.Content[i], node.Content[i+1]
			if err := c.spend(key, depth); err != nil {
				return err
			}
			if key.Tag == "!!merge" {
				merged = append(merged, value)
			} else if !written[key.Value] && key.Value != "managedFields" {
				written[key.Value] = true
				c.separate()
				c.quote(key.Value)
				c.out = append(c.out, ':')
				if err := c.value(value, depth); err != nil {
					return err
				}
			}
		}
	default:
		return errors.New("a YAML merge (<<) names something other than a mapping")
	}
	for _, other := range merged {
		if err := c.fields(other, written, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (c *converter) scalar(node *yaml.Node) {
	switch text := node.Value; {
	case node.Tag == "!!null":
		c.out = append(c.out, "null"...)
	// As a status, True and False are a condition's, and have lost their quotes.
	case node.Tag == "!!bool" && !bytes.HasSuffix(c.out, []byte(`"status":`)):
		c.out = strconv.AppendBool(c.out, strings.EqualFold(text, "true"))
	case node.Tag == "!!int" || node.Tag == "!!float":
		if number, err := strconv.ParseInt(text, 0, 64); err == nil {
			c.out = strconv.AppendInt(c.out, number, 10)
		} else if _, err := strconv.ParseFloat(text, 64); err == nil && json.Valid([]byte(text)) {
			c.out = append(c.out, text...)
		} else {
			c.quote(text)
		}
	case node.Style == 0 && len(text) > len(time.DateTime) && text[10] == ' ' && text[4] == '-':
		c.quote(pythonTime(text))
	default:
		c.quote(text)
	}
}

// pythonTime rewrites a timestamp that has been through PyYAML, and returns other text as it is.
func pythonTime(text string) string {
	t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
	if err != nil {
		return text
	}
	return t.Format(time.RFC3339Nano)
}

func (c *converter) quote(text string) {
	quoted, _ := json.Marshal(text) // a string always can be
	c.out = append(c.out, quoted...)
}

func (c *converter) separate() {
	if last := c.out[len(c.out)-1]; last != '{' && last != '[' {
		c.out = append(c.out, ',')
	}
}
