package apiproxy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/verify/history"
)

// Changes selects writes by what they do to the stored object. The zero value selects every write that changes
// something, and so none that the API server refuses.
type Changes struct {
	// Field is a path such as status.phase. The write must change that field, or one below it, in an object that exists.
	Field string `json:"field,omitempty"`
	// From is the field's value before the write. An absent field has the value "". The default is any value.
	From *string `json:"from,omitempty"`
	// To is its value after the write.
	To *string `json:"to,omitempty"`
}

func (c *Changes) matches(r history.Request) bool {
	switch {
	case c == nil:
		return true
	case !r.Applied() || r.NoOp():
		return false
	case c.Field == "":
		return true
	}
	return r.Change != nil && slices.ContainsFunc(r.Change.Fields, c.matchesField)
}

func (c *Changes) matchesField(f history.FieldChange) bool {
	if c.From == nil && c.To == nil {
		return f.Path == c.Field || strings.HasPrefix(f.Path, c.Field+".")
	}
	return f.Path == c.Field && (c.From == nil || *c.From == f.From) && (c.To == nil || *c.To == f.To)
}

// validate reports why no request with that verb could match.
func (c *Changes) validate(verb string) error {
	switch {
	case c == nil:
		return nil
	case slices.Contains([]string{"get", "list", "watch"}, verb):
		return fmt.Errorf("a %s changes nothing: remove changes, or match a write", verb)
	case c.Field == "" && (c.From != nil || c.To != nil):
		return errors.New("from and to need a field, such as status.phase")
	case c.Field == "":
		return nil
	case verb != "" && verb != "write" && !editsObject(verb):
		return fmt.Errorf("only an update, a patch or an apply changes a field, and a %s does not: use the verb write", verb)
	case slices.Contains(strings.Split(c.Field, "."), "") || strings.ContainsAny(c.Field, "[] "):
		return fmt.Errorf("field %q is not a path: write keys with dots between them, such as status.phase", c.Field)
	case c.From != nil && c.To != nil && *c.From == *c.To:
		return errors.New("from and to are the same, which is no change: remove one")
	}
	return nil
}

// String gives words that follow those for the request, as in "that takes status.phase from Pending to Running".
func (c Changes) String() string {
	switch {
	case c.Field == "":
		return "that changes something"
	case c.From == nil && c.To == nil:
		return "that changes " + c.Field
	}
	return "that takes " + c.Field + valueWords("from", c.From) + valueWords("to", c.To)
}

func valueWords(preposition string, value *string) string {
	switch {
	case value == nil:
		return ""
	case *value == "":
		return " " + preposition + " nothing"
	}
	return " " + preposition + " " + *value
}
