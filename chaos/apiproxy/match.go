package apiproxy

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Match selects requests for resources. An empty field matches anything.
type Match struct {
	Actor string `json:"actor,omitempty"`
	// Verb is get, list, watch, create, update, patch, apply, delete, deletecollection, or write for any that
	// changes something. An apply is also a patch. A dry run is not matched.
	Verb string `json:"verb,omitempty"`
	// Resource is a plural, with its subresource if any: pods, sparkapplications/status.
	Resource string `json:"resource,omitempty"`
	// Name may have the wildcards * and ?.
	Name string `json:"name,omitempty"`
	// Changes narrows the match to writes that do a certain thing to the stored object.
	Changes *Changes `json:"changes,omitempty"`
}

var verbs = []string{
	"get", "list", "watch", "create", "update", "patch", "apply", "delete", "deletecollection", "write",
}

// Matches reports whether m selects the request.
func (m Match) Matches(r history.Request) bool { return m.matchesTarget(r) && m.Changes.matches(r) }

// matchesTarget looks at all that is known of a request before the API server has seen it.
func (m Match) matchesTarget(r history.Request) bool {
	if r.Resource == "" || r.DryRun {
		return false
	}
	if m.Actor != "" && m.Actor != r.Actor {
		return false
	}
	return m.matchesVerb(r) && m.matchesResource(r) && m.matchesName(r)
}

func (m Match) matchesVerb(r history.Request) bool {
	switch m.Verb {
	case "":
		return true
	case "write":
		return r.IsWrite()
	case "patch":
		return r.Verb == "patch" || r.Verb == "apply"
	default:
		return r.Verb == m.Verb
	}
}

func (m Match) matchesResource(r history.Request) bool {
	if m.Resource == "" {
		return true
	}

	resource, subresource, _ := strings.Cut(m.Resource, "/")
	return resource == r.Resource && subresource == r.Subresource
}

func (m Match) matchesName(r history.Request) bool {
	if m.Name == "" {
		return true
	}

	matches, _ := path.Match(m.Name, r.Name) // Validate reports a bad pattern.
	return matches
}

// Validate reports what could never match.
func (m Match) Validate() error {
	errs := []error{m.Changes.validate(m.Verb)}
	if m.Verb != "" {
		errs = append(errs, suggest.Check("verb", m.Verb, verbs))
	}

	if m.Resource != strings.ToLower(m.Resource) {
		errs = append(errs, fmt.Errorf("resource %q must be a lower-case plural, such as pods or configmaps", m.Resource))
	}

	if _, err := path.Match(m.Name, ""); err != nil {
		errs = append(errs, fmt.Errorf("name %q is not a valid pattern: use only * and ? as wildcards", m.Name))
	}

	return errors.Join(errs...)
}

func (m Match) String() string {
	text := strings.Join(strings.Fields(m.Verb+" "+m.Resource+" "+m.Name), " ")
	if text == "" {
		text = "any request"
	}

	if m.Actor != "" {
		text += " by " + m.Actor
	}
	if m.Changes != nil {
		text += " " + m.Changes.String()
	}
	return text
}
