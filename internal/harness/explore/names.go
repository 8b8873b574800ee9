package explore

import (
	"path"
	"regexp"
	"strings"

	"github.com/sparkgap/sparkgap/verify/history"
)

var (
	namePart  = regexp.MustCompile(`[^-.]+`)
	wildcards = regexp.MustCompile(`\*([-.]?\*)+`)
	// identifier matches ids and clock readings, which two runs that start together may share by chance.
	identifier = regexp.MustCompile(`\b([0-9a-f]{16,}|[0-9]{8,})\b`)
)

// vocabulary holds the parts of names that every clean run used. Any other part is generated.
type vocabulary map[string]bool

func learnVocabulary(clean []*history.History) vocabulary {
	runs := map[string]int{}
	for _, h := range clean {
		for part := range namePartsIn(h) {
			runs[part]++
		}
	}

	v := vocabulary{}
	for part, n := range runs {
		specialInPatterns := strings.ContainsAny(part, `[\?`)
		v[part] = n == len(clean) && !identifier.MatchString(part) && !specialInPatterns
	}
	return v
}

func namePartsIn(h *history.History) map[string]bool {
	parts := map[string]bool{}
	for _, e := range h.Entries {
		var name string
		switch {
		case e.Request != nil && !e.Request.Noise():
			name = e.Request.Name
		case e.Object != nil && !noise(e.Object):
			name = e.Object.Name
		}

		for _, part := range namePart.FindAllString(strings.ReplaceAll(name, h.Namespace, "*"), -1) {
			parts[part] = true
		}
	}
	return parts
}

// pattern returns a name with a wildcard for the namespace and for each generated part.
func (v vocabulary) pattern(name, namespace string) string {
	name = strings.ReplaceAll(name, namespace, "*")

	name = namePart.ReplaceAllStringFunc(name, func(part string) string {
		if v[part] {
			return part
		}
		return "*"
	})

	return wildcards.ReplaceAllString(name, "*")
}

func matches(pattern, name string) bool {
	ok, _ := path.Match(pattern, name)
	return ok
}

func noise(o *history.Object) bool { return o.Kind == "Event" || o.Kind == "Lease" }
