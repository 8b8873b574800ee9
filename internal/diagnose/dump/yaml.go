package dump

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

var (
	itemsKey  = regexp.MustCompile(`^["']?items["']? *:\s*(?:#.*\s*)?$`)
	anchor    = regexp.MustCompile(`(?m)(?:^|[-:,\[{]\s)\s*&[\w-]+(?:\s|$)`)
	errorLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

// chunk is YAML that can be parsed by itself, with the place in the file of each of its lines.
type chunk struct {
	text  []byte
	lines []int
}

func (c *chunk) add(line []byte, number int) {
	c.text, c.lines = append(c.text, line...), append(c.lines, number)
}

// yamlDocument cuts a document into the items of its list and the rest, by indentation. The parser needs some thirty
// times the size of its input, so a large list cannot be given to it whole.
type yamlDocument struct {
	document
	rest, current chunk
	keys          map[string]bool
	inItems       bool
	itemIndent    int
}

// scanYAML reads one document, each line of which starts with margin.
func (s *scanner) scanYAML(margin string) error {
	d := yamlDocument{document: document{scanner: s}, keys: map[string]bool{}}
	first := s.peek()[len(margin)]
	d.inItems = first == '-'
	for ahead := s.peek(); len(ahead) > 0; ahead = s.peek() {
		line, inside := bytes.CutPrefix(firstLine(ahead), []byte(margin))
		if blank := len(bytes.Trim(line, " \t>")) == 0; !blank && (!inside || d.endsBefore(line, first)) {
			break
		}
		number := s.line
		line, err := s.readLine()
		if err != nil {
			return atLine(number, err)
		}
		if line, inside = bytes.CutPrefix(line, []byte(margin)); !inside {
			line = []byte("\n")
		}
		if err := d.add(line, number); err != nil {
			return err
		}
	}
	if err := d.endItem(); err != nil {
		return err
	}
	return d.rest.parse(d.end)
}

// endsBefore reports whether line is no part of a document that began with the character first. A field that comes
// twice starts a new document: that is what appending one dump to another gives.
func (d *yamlDocument) endsBefore(line []byte, first byte) bool {
	switch {
	case line[0] == ' ', line[0] == '\t', line[0] == '#', isItem(line):
		return false
	case first == '{':
		return len(d.rest.lines) > 0 && line[0] != '}' && line[0] != ']'
	}
	key := topKey(line)
	return key == "" || d.keys[key] || first == '-'
}

func (d *yamlDocument) add(line []byte, number int) error {
	text := bytes.TrimLeft(line, " ")
	indent := len(line) - len(text)
	key := ""
	if indent == 0 {
		key = topKey(line)
	}
	if d.inItems && (key != "" || isItem(text) && (len(d.current.lines) == 0 || indent == d.itemIndent)) {
		if err := d.endItem(); err != nil {
			return err
		}
		if d.inItems = d.inItems && key == ""; d.inItems {
			d.itemIndent = indent
			d.current.add(line, number)
			return nil
		}
	}
	if len(d.current.lines) > 0 {
		d.current.add(line, number)
		return nil
	}
	d.rest.add(line, number)
	if key != "" {
		d.keys[key] = true
		d.inItems = itemsKey.Match(line) && !anchor.Match(d.rest.text)
	}
	return nil
}

// endItem hands over the current item. One that defines an anchor stays in the document, as do all after it.
func (d *yamlDocument) endItem() error {
	item := d.current
	d.current = chunk{item.text[:0], item.lines[:0]}
	if bytes.IndexByte(item.text, '&') >= 0 && anchor.Match(item.text) {
		var root yaml.Node
		if yaml.Unmarshal(item.text, &root) == nil && hasAnchor(&root) {
			d.rest = chunk{append(d.rest.text, item.text...), append(d.rest.lines, item.lines...)}
			d.inItems = false
			return nil
		}
	}
	return item.parse(func(list []byte) error { return d.item(list[1 : len(list)-1]) })
}

func isItem(text []byte) bool {
	return len(text) > 0 && text[0] == '-' && (len(text) == 1 || text[1] == ' ' || text[1] == '\n')
}

func hasAnchor(node *yaml.Node) bool {
	for _, child := range node.Content {
		if hasAnchor(child) {
			return true
		}
	}
	return node.Anchor != ""
}

// parse gives the chunk to use as JSON, unless it is empty.
func (c chunk) parse(use func([]byte) error) error {
	if len(c.lines) == 0 {
		return nil
	}
	var root yaml.Node
	if err := yaml.Unmarshal(c.text, &root); err != nil {
		at, message := 1, err.Error()
		if match := errorLine.FindStringSubmatch(message); match != nil {
			at, _ = strconv.Atoi(match[1])
			message = message[len(match[0]):]
		}
		return atLine(c.lines[min(max(at, 1), len(c.lines))-1], fmt.Errorf("invalid YAML at or just below this line: %s", message))
	}
	if len(root.Content) == 0 {
		return nil
	}
	object, err := toJSON(root.Content[0], len(c.text))
	if err == nil {
		err = use(object)
	}
	return atLine(c.lines[0], err)
}
