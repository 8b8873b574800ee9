package dump

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

var (
	itemsKey = regexp.MustCompile(`^["']?items["']? *:\s*(?:#.*\s*)?$`)
	anchor   = regexp.MustCompile(`(?m)(?:^|[-:,\[{]\s)\s*&[\w-]+(?:\s|$)`)
	// The YAML library tells where an error is only in its message.
	errorLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

// yamlDocument cuts a document into the items of its list and the rest, by indentation. The parser needs some thirty
// times the size of its input, so a large list cannot be given to it whole.
type yamlDocument struct {
	document
	// opening is the document's first character.
	opening    byte
	rest, item chunk
	keys       map[string]bool
	inItems    bool
	itemIndent int
}

// scanYAML reads one document, each line of which starts with margin.
func (s *scanner) scanYAML(margin []byte) error {
	opening := s.peek()[len(margin)]
	d := yamlDocument{document: document{scanner: s}, opening: opening, keys: map[string]bool{}, inItems: opening == '-'}

	for d.continues(s.peek(), margin) {
		number := s.line
		line, err := s.readLine()
		if err != nil {
			return atLine(number, err)
		}

		line, hasMargin := bytes.CutPrefix(line, margin)
		if !hasMargin {
			line = []byte("\n")
		}
		if err := d.addLine(line, number); err != nil {
			return err
		}
	}

	if err := d.endItem(); err != nil {
		return err
	}
	return d.rest.convert(d.finish)
}

// continues reports whether the next line is part of the document. A field that comes twice starts a new document:
// that is what appending one dump to another gives.
func (d *yamlDocument) continues(ahead, margin []byte) bool {
	if len(ahead) == 0 {
		return false
	}

	line, hasMargin := bytes.CutPrefix(firstLine(ahead), margin)
	switch {
	case len(bytes.Trim(line, marginCharacters)) == 0:
		return true
	case !hasMargin:
		return false
	case line[0] == ' ', line[0] == '\t', line[0] == '#', startsItem(line):
		return true
	case d.opening == '{':
		return d.rest.isEmpty() || line[0] == '}' || line[0] == ']'
	case d.opening == '-':
		return false
	}

	key := topKey(line)
	return key != "" && !d.keys[key]
}

func (d *yamlDocument) addLine(line []byte, number int) error {
	text := bytes.TrimLeft(line, " ")
	indent := len(line) - len(text)
	key := topKey(line)

	isNextItem := startsItem(text) && (d.item.isEmpty() || indent == d.itemIndent)
	if d.inItems && (isNextItem || key != "") {
		if err := d.endItem(); err != nil {
			return err
		}
	}

	switch {
	case key != "":
		d.rest.add(line, number)
		d.keys[key] = true
		d.inItems = itemsKey.Match(line) && !anchor.Match(d.rest.text)
	case d.inItems && isNextItem:
		d.itemIndent = indent
		d.item.add(line, number)
	case !d.item.isEmpty():
		d.item.add(line, number)
	default:
		d.rest.add(line, number)
	}
	return nil
}

// endItem hands over the current item. One that defines an anchor stays in the document, as do all after it.
func (d *yamlDocument) endItem() error {
	item := d.item
	d.item = chunk{item.text[:0], item.lines[:0]}

	if item.definesAnchor() {
		d.rest.text = append(d.rest.text, item.text...)
		d.rest.lines = append(d.rest.lines, item.lines...)
		d.inItems = false
		return nil
	}

	// By itself, an item is a list of one.
	return item.convert(func(list []byte) error { return d.addItem(list[1 : len(list)-1]) })
}

func startsItem(text []byte) bool {
	rest, hasDash := bytes.CutPrefix(text, []byte("-"))
	return hasDash && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\r' || rest[0] == '\n')
}

// chunk is YAML that can be parsed by itself, with the place in the file of each of its lines.
type chunk struct {
	text  []byte
	lines []int
}

func (c *chunk) isEmpty() bool { return len(c.lines) == 0 }

func (c *chunk) add(line []byte, number int) {
	c.text = append(c.text, line...)
	c.lines = append(c.lines, number)
}

func (c *chunk) definesAnchor() bool {
	if bytes.IndexByte(c.text, '&') < 0 || !anchor.Match(c.text) {
		return false
	}

	root, err := c.parse()
	return err == nil && hasAnchor(root)
}

func hasAnchor(node *yaml.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, hasAnchor)
}

// convert gives the chunk to use as JSON, unless it is empty.
func (c *chunk) convert(use func([]byte) error) error {
	if c.isEmpty() {
		return nil
	}

	root, err := c.parse()
	if err != nil || len(root.Content) == 0 {
		return err
	}

	object, err := toJSON(root.Content[0], len(c.text))
	if err != nil {
		return atLine(c.lines[0], err)
	}
	return atLine(c.lines[0], use(object))
}

func (c *chunk) parse() (*yaml.Node, error) {
	if countYAMLValues(c.text) > maxDocumentValues {
		return nil, atLine(c.lines[0], errDocumentValues)
	}

	var root yaml.Node
	if err := yaml.Unmarshal(c.text, &root); err != nil {
		return nil, c.locate(err)
	}
	return &root, nil
}

// locate turns the line of a syntax error within the chunk into its line in the file.
func (c *chunk) locate(err error) error {
	line, message := 1, err.Error()
	if match := errorLine.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1]) // An error on the first line has no number.
		message = message[len(match[0]):]
	}

	line = min(max(line, 1), len(c.lines))
	return atLine(c.lines[line-1], fmt.Errorf("invalid YAML at or just below this line: %s", message))
}
