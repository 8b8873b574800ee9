package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/scenarios"
)

const maxFileSize = 4 << 20

// Parse reads and validates a scenario. The error lists every mistake, each with the file's name and a line.
func Parse(file string, data []byte) (*Scenario, error) {
	text, err := plain.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	root, err := document(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	s := &Scenario{Source: text, lines: lines{}}
	found := &problems{file: file, lines: s.lines}
	d := &decoder{problems: found}
	d.decode(root, "", reflect.ValueOf(s).Elem())
	_, versioned := s.lines["formatVersion"]
	switch {
	case d.nodes > maxNodes:
		return nil, fmt.Errorf("%s: its anchors expand to more than %d values or %d levels: write it out more plainly", file, maxNodes, maxDepth)
	case s.FormatVersion > FormatVersion:
		return nil, fmt.Errorf("%s has format version %d and this sparkgap reads up to %d: upgrade sparkgap", file, s.FormatVersion, FormatVersion)
	case !versioned && s.Steps == nil && s.Arms == nil:
		return nil, fmt.Errorf("%s is not a sparkgap scenario: it has no formatVersion, steps or arms. 'sparkgap new' writes one", file)
	}
	s.validate(found)
	if err := found.err(); err != nil {
		return nil, err
	}
	return s, nil
}

// document returns the one YAML document in text. Empty ones, as after a closing ---, do not count.
func document(text []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var next yaml.Node
		switch err := documents.Decode(&next); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("the file is empty. 'sparkgap new' writes a scenario to start from")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, explainSyntax(text, err)
		case next.Content[0].ShortTag() == "!!null":
		case root != nil:
			return nil, fmt.Errorf("line %d starts a second document: give each scenario a file of its own", next.Line)
		default:
			root = next.Content[0]
		}
	}
}

// slips are the usual causes of a syntax error, which the YAML parser does not name.
var slips = []struct {
	pattern *regexp.Regexp
	cure    string
}{
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence: remove it"},
	{regexp.MustCompile(`(?m)^\t`), "starts with a tab: indent with spaces"},
	{regexp.MustCompile(`(?m)(^ *-?|:)\x{a0}`), "has a no-break space: type a plain one"},
	{regexp.MustCompile(`(?m)^[^"'#\n]*([:,-] +|\[)\{\{[a-z]+\}\}`), `has a bare placeholder: put the value in quotes, as in "{{namespace}}-driver"`},
}

func explainSyntax(text []byte, err error) error {
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(text); at != nil {
			err = fmt.Errorf("%w. Line %d %s", err, 1+bytes.Count(text[:at[0]], []byte("\n")), slip.cure)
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
	data, err := readFile(nameOrFile)
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(nameOrFile, "/.") {
		return nil, fmt.Errorf("%w. 'sparkgap list' shows them all", suggest.Unknown("scenario", nameOrFile, Names()))
	}
	if err != nil {
		return nil, fmt.Errorf("%w. Name a scenario file, or one from 'sparkgap list'", err)
	}
	s, err := Parse(nameOrFile, data)
	if err != nil {
		return nil, err
	}
	s.Path, err = filepath.Abs(nameOrFile)
	return s, err
}

func readFile(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than a scenario may be (%d MiB)", name, maxFileSize>>20)
	}
	return data, err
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
		all, errs = append(all, s), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return all, nil
}

func keys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
