package scenario

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// Slips lists the likely typing mistakes in the scenario, each with its line, or returns nil. A CRD may have any name,
// so they are not certain, and the scenario can still be run and its stored runs opened.
func (s *Scenario) Slips() error { return s.slips }

// knownKinds are those of Kubernetes itself, and the applications.
var knownKinds = sync.OnceValue(func() []string {
	kinds := []string{spark.ApplicationKind}
	for kind := range scheme.Scheme.AllKnownTypes() {
		kinds = append(kinds, kind.Kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
})

var spacedPlaceholder = regexp.MustCompile(`\{\{\s*([a-z]+)\s*\}\}`)

func (v validator) slip(at string, err error) {
	if err != nil {
		v.problems.slips = append(v.problems.slips, problem{at, err.Error()})
	}
}

// kinds adds those that the scenario applies to the known ones.
func (v validator) kinds() []string {
	kinds := slices.Clone(knownKinds())
	for _, step := range v.Steps {
		if step.Apply != nil {
			kinds = append(kinds, step.Apply.Head().Kind)
		}
	}
	return kinds
}

func (v validator) kindSlip(at, kind string) {
	if kind != "" && !slices.Contains(knownKinds(), kind) {
		v.slip(at, suggest.Slip("kind", kind, v.kinds()))
	}
}

func (v validator) resourceSlip(at, resource string) {
	if resource == "" {
		return
	}

	var plurals []string
	for _, kind := range knownKinds() {
		plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
		plurals = append(plurals, plural.Resource)
	}
	name, _, _ := strings.Cut(resource, "/")
	v.slip(at, suggest.Slip("resource", name, plurals))
}

// placeholderSlips finds a placeholder with spaces in it, as other template languages allow.
func (v validator) placeholderSlips(at string, text []byte, valid []Placeholder) {
	for _, match := range spacedPlaceholder.FindAllSubmatch(text, -1) {
		if !placeholder.Match(match[0]) && slices.Contains(valid, Placeholder(match[1])) {
			v.slip(at, fmt.Errorf("%s is not filled in: write {{%s}}, with no spaces", match[0], match[1]))
		}
	}
}
