package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/cmdkit/yamltree"
	"github.com/sparkgap/sparkgap/scenarios"
)

const maxFileSize = 4 << 20

// Limits are how far the anchors of a scenario may expand.
var Limits = yamltree.Limits{Nodes: 400_000, Bytes: 16 << 20, Depth: 64}

// Parse reads and validates a scenario. The error lists every mistake, each with the file's name and a line.
func Parse(file string, data []byte) (*Scenario, error) {
	text, err := plain.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return parseText(file, text)
}

func parseText(file string, text []byte) (*Scenario, error) {
	root, err := expandedRoot(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}

	s := &Scenario{Source: text, lines: lines{}}
	found := &problems{file: file, lines: s.lines}
	d := &decoder{problems: found}
	d.decode(root, "", reflect.ValueOf(s).Elem())

	_, hasVersion := s.lines["formatVersion"]
	switch {
	case s.FormatVersion > FormatVersion:
		return nil, fmt.Errorf("%s has format version %d and this sparkgap reads up to %d: upgrade sparkgap",
			file, s.FormatVersion, FormatVersion)
	case !hasVersion && s.Steps == nil && s.Arms == nil:
		return nil, fmt.Errorf(
			"%s is not a sparkgap scenario: it has no formatVersion, steps or arms. 'sparkgap new' writes one", file)
	case d.hasGivenUp():
		return nil, fmt.Errorf("%w\n%s: the rest is not checked after %d mistakes", found.err(), file, maxMistakes)
	}

	s.validate(found)
	if err := found.err(); err != nil {
		return nil, err
	}
	s.slips = (&problems{file: file, lines: s.lines, found: found.slips}).err()
	return s, nil
}

func expandedRoot(text []byte) (*yaml.Node, error) {
	document, err := Document(text)
	if err != nil {
		return nil, err
	}

	root, err := yamltree.Expand(document.Content[0], Limits)
	if errors.Is(err, yamltree.ErrTooLarge) {
		return nil, fmt.Errorf("it or its anchors expand past the limit of %d values, %d MiB or %d levels: "+
			"write it out more plainly", Limits.Nodes, Limits.Bytes>>20, Limits.Depth)
	}
	return root, err
}

// Document returns the one YAML document in a scenario's text. Empty ones, as after a closing ---, do not count.
func Document(text []byte) (*yaml.Node, error) {
	var document *yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(text))

	for {
		var next yaml.Node
		err := documents.Decode(&next)

		switch {
		case errors.Is(err, io.EOF) && document == nil:
			return nil, errors.New("the file is empty. 'sparkgap new' writes a scenario to start from")
		case errors.Is(err, io.EOF):
			return document, nil
		case err != nil:
			return nil, explainSyntax(text, err)
		case next.Content[0].ShortTag() == "!!null":
			continue
		case document != nil:
			return nil, fmt.Errorf("line %d starts a second document: give each scenario a file of its own", next.Line)
		}
		document = &next
	}
}

// syntaxMistakes are the usual causes of a syntax error, which the YAML parser does not name.
var syntaxMistakes = []struct {
	pattern *regexp.Regexp
	cure    string
}{
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence: remove it"},
	{regexp.MustCompile(`(?m)^\t`), "starts with a tab: indent with spaces"},
	{regexp.MustCompile(`(?m)(^ *-?|:)\x{a0}`), "has a no-break space: type a plain one"},
	{
		regexp.MustCompile(`(?m)^[^"'#\n]*([:,-] +|\[)\{\{[a-z]+\}\}`),
		`has a bare placeholder: put the value in quotes, as in "{{namespace}}-driver"`,
	},
}

func explainSyntax(text []byte, err error) error {
	for _, mistake := range syntaxMistakes {
		if at := mistake.pattern.FindIndex(text); at != nil {
			line := 1 + bytes.Count(text[:at[0]], []byte("\n"))
			err = fmt.Errorf("%w. Line %d %s", err, line, mistake.cure)
		}
	}
	return err
}

// Load returns the catalogue's scenario of that name, or else the one in that file.
func Load(nameOrFile string) (*Scenario, error) {
	if slices.Contains(Names(), nameOrFile) {
		data, err := fs.ReadFile(scenarios.Catalog(), nameOrFile+".yaml")
		if err != nil {
			return nil, err
		}
		return Parse(nameOrFile+".yaml", data)
	}

	text, err := plain.ReadFile(nameOrFile, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(nameOrFile, "/.") {
		return nil, fmt.Errorf("%w. 'sparkgap list' shows them all", suggest.Unknown("scenario", nameOrFile, Names()))
	}
	if err != nil {
		return nil, fmt.Errorf("%w. Name a scenario file, or one from 'sparkgap list'", err)
	}

	s, err := parseText(nameOrFile, text)
	if err != nil {
		return nil, err
	}
	s.Path, err = filepath.Abs(nameOrFile)
	return s, err
}

// Names lists the catalogue.
func Names() []string {
	files, _ := fs.Glob(scenarios.Catalog(), "*.yaml")
	for i, file := range files {
		files[i] = strings.TrimSuffix(file, ".yaml")
	}
	slices.Sort(files)
	return files
}

// LoadAll loads each name or file, and reports the mistakes in all of them.
func LoadAll(namesOrFiles []string) ([]*Scenario, error) {
	var all []*Scenario
	var errs []error
	for _, name := range namesOrFiles {
		s, err := Load(name)
		all = append(all, s)
		errs = append(errs, err)
	}

	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return all, nil
}

func keys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
