package scenario

import (
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/verify"
)

// validator checks what a scenario means, once its shape has been read. This file has the checks that many keys
// share. Each takes the path of its key, such as steps.3.await.
type validator struct {
	*Scenario
	*problems
}

func (v validator) rule(at string, holds bool, message string) {
	if !holds {
		v.addf(at, "%s", message)
	}
}

// required stays quiet about a value that was there and could not be read.
func (v validator) required(at string, present bool, example string) {
	unreadable := slices.ContainsFunc(v.found, func(p problem) bool { return p.path == at })
	if !present && !unreadable {
		v.addf(at, "this is required: add %s", example)
	}
}

// explained reports whether a mistake at or below a path has been found already.
func (v validator) explained(at string) bool {
	return slices.ContainsFunc(v.found, func(p problem) bool { return p.path == at || strings.HasPrefix(p.path, at+".") })
}

// one checks that exactly one of the listed keys is set. A misspelt key has been reported already.
func (v validator) one(at, names string, set ...bool) {
	count := len(slices.DeleteFunc(set, func(isSet bool) bool { return !isSet }))
	v.rule(at, count == 1 || count == 0 && v.explained(at), "give exactly one of "+names)
}

func (v validator) label(at, name string) {
	v.rule(at, len(validation.IsDNS1123Label(name)) == 0,
		"a name needs 1 to 63 lower-case letters, digits and hyphens, such as crash-after-pod")
}

func (v validator) labelKey(at, key string) {
	v.rule(at, len(validation.IsQualifiedName(key)) == 0, "write the key of a label, such as task_id")
}

func (v validator) pattern(at, pattern string) {
	_, err := path.Match(pattern, "")
	v.rule(at, err == nil, "not a valid pattern: use only * and ? as wildcards")
}

// literal checks a name in which placeholders are not filled in, so that one would match nothing.
func (v validator) literal(at, name string) {
	v.rule(at, !strings.Contains(name, "{{"), "no placeholder is filled in here: use the wildcard *")
}

// objects checks the kind and the name by which objects are selected.
func (v validator) objects(at, kind, name string) {
	v.rule(at+".kind", kind == "" || kind != strings.ToLower(kind),
		"write the kind as in a manifest, such as Pod or ConfigMap")
	v.objectName(at+".name", name)
	v.kindSlip(at+".kind", kind)
}

func (v validator) objectName(at, name string) {
	v.pattern(at, name)
	expanded := Values{Namespace: "arm"}.Expand(name)
	v.rule(at, !strings.Contains(expanded, "{{"), "only {{namespace}} is filled in here: use the wildcard *")
}

// each checks that every name in a list is a valid one.
func (v validator) each(at string, names []string, what string, valid []string) {
	for i, name := range names {
		v.add(join(at, i+1), suggest.Check(what, name, valid))
	}
}

// optional checks that a name is empty or a valid one.
func (v validator) optional(at, name, what string, valid []string) {
	if name != "" {
		v.add(at, suggest.Check(what, name, valid))
	}
}

// placeholders lets the words of Go's templates pass, which a kubectl argument may hold.
func (v validator) placeholders(at string, text []byte, valid []Placeholder) {
	v.placeholderSlips(at, text, valid)
	for _, match := range placeholder.FindAllSubmatch(text, -1) {
		if name := Placeholder(match[1]); name != "end" && name != "else" {
			v.add(at, suggest.Check("placeholder", name, valid))
		}
	}
}

func (v validator) match(at string, m *apiproxy.Match) {
	if m != nil {
		v.add(at, m.Validate())
		v.matchNames(at, m)
	}
}

func (v validator) matchNames(at string, m *apiproxy.Match) {
	if m != nil {
		v.optional(at+".actor", m.Actor, "actor", v.senders())
		v.literal(at+".name", m.Name)
		v.resourceSlip(at+".resource", m.Resource)
	}
}

func (v validator) invariants() []string { return append(verify.Invariants(), keys(v.Expect)...) }

// builtInInvariants lists those that the file's version knows.
func (v validator) builtInInvariants() []string {
	return verify.Options{WholeLife: v.FormatVersion >= wholeLifeVersion}.Invariants()
}

// usable lists what an arm can use.
func (v validator) usable() []string { return append(keys(v.Actors), keys(v.Faults)...) }

// senders lists the names under which requests reach the proxy.
func (v validator) senders() []string {
	names := keys(v.Actors)
	for _, name := range keys(v.Actors) {
		if v.Actors[name].HasChild() {
			names = append(names, name+ChildSuffix)
		}
	}
	return names
}

// targets lists what a fault can signal.
func (v validator) targets() []string {
	names := v.senders()
	for _, name := range keys(v.Actors) {
		if v.Actors[name].Traits().InPods {
			names = append(names, name+ExecutorSuffix)
		}
	}
	return names
}
