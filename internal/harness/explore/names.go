package explore

import (
	"path"
	"regexp"
	"strings"

	"github.com/sparkgap/sparkgap/verify/history"
)

var (
	token = regexp.MustCompile(`[^-.]+`)
	stars = regexp.MustCompile(`\*([-.]?\*)+`)
	// identifier matches ids and clock readings, which two runs that start together may share by chance.
	identifier = regexp.MustCompile(`\b([0-9a-f]{16,}|[0-9]{8,})\b`)
)

// vocabulary holds the parts of names that every clean run used. Any other part is generated.
type vocabulary map[string]bool

func learnVocabulary(clean []*history.History) vocabulary {
	runs := map[string]int{}
	for _, h := range clean {
		seen := map[string]bool{}
		for _, e := range h.Entries {
			var name string
			switch {
			case e.Request != nil && !e.Request.Noise():
				name = e.Request.Name
			case e.Object != nil && !noise(e.Object):
				name = e.Object.Name
			}
			for _, part := range token.FindAllString(strings.ReplaceAll(name, h.Namespace, "*"), -1) {
				seen[part] = true
			}
		}
		for part := range seen {
			runs[part]++
		}
	}
	v := vocabulary{}
	for part, n := range runs {
		v[part] = n == len(clean) && !identifier.MatchString(part) && !strings.ContainsAny(part, `[\?`)
	}
	return v
}

// pattern returns a name with a wildcard for the namespace and for each generated part.
func (v vocabulary) pattern(name, namespace string) string {
	return stars.ReplaceAllString(token.ReplaceAllStringFunc(strings.ReplaceAll(name, namespace, "*"), func(part string) string {
		if v[part] {
			return part
		}
		return "*"
	}), "*")
}

func matches(pattern, name string) bool {
	ok, _ := path.Match(pattern, name)
	return ok
}

func noise(o *history.Object) bool { return o.Kind == "Event" || o.Kind == "Lease" }
