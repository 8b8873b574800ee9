package scenario

import (
	"fmt"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/traits"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// These keep a message to a few lines.
const (
	maxObjectsShown = 3
	maxFieldsShown  = 3
	maxValueShown   = 120
)

// shortfall words a condition that does not hold, and what there was in its place at the end of the history.
func (c Condition) shortfall(h *history.History) string {
	if c.Kind == "" {
		return c.String()
	}
	return c.String() + ": " + c.seen(h)
}

func (c Condition) seen(h *history.History) string {
	matching := c.trackToEnd(h).Objects()
	candidates := Condition{Kind: c.Kind, Name: c.Name}.trackToEnd(h)

	switch {
	case len(matching) > 0:
		return "at the end there " + thereWere(len(matching)) + listed(matching, ", ", func(o *history.Object) string { return o.Name })
	case len(candidates.Objects()) > 0:
		return "at the end " + listed(candidates.Objects(), "; ", c.describe)
	case candidates.happened:
		return "at the end none was left"
	}
	return "there never was one"
}

func (c Condition) trackToEnd(h *history.History) *Tracker {
	tracker := c.Track()
	tracker.Reached(h, h.Length(), h.Length())
	return tracker
}

func thereWere(count int) string {
	if count == 1 {
		return "was one: "
	}
	return fmt.Sprintf("were %d: ", count)
}

func listed(objects []*history.Object, separator string, word func(*history.Object) string) string {
	var words []string
	for _, o := range objects[:min(len(objects), maxObjectsShown)] {
		words = append(words, word(o))
	}

	if more := len(objects) - len(words); more > 0 {
		words = append(words, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(words, separator)
}

// describe gives an object's state, and its values of the fields for which it fails the condition.
func (c Condition) describe(o *history.Object) string {
	state, stateField := stateOf(o)

	var values []string
	for _, field := range fieldsAtFault(c.CEL, o.Body) {
		if (state == "" || field != stateField) && len(values) < maxFieldsShown {
			values = append(values, fieldWords(field, o.Body))
		}
	}

	switch had := strings.Join(values, " and "); {
	case state != "" && had != "":
		return fmt.Sprintf("%s was %s, and had %s", o.Name, state, had)
	case state != "":
		return o.Name + " was " + state
	case had != "":
		return o.Name + " had " + had
	}
	return o.Name + " was otherwise"
}

// stateOf returns the one word in which an object says how it stands, if it has one, and the field that holds it.
func stateOf(o *history.Object) (state, field string) {
	switch dialect := spark.DialectOf(o.APIVersion, o.Kind); {
	case dialect != nil && dialect.StateField != "":
		field = "self." + dialect.StateField
	case o.Kind == OwnerKind:
		field = "self.state"
	default:
		field = "self.status.phase"
	}

	if text, isText := valueOf(field, o.Body).(types.String); isText && len(text) <= maxValueShown {
		state = string(text)
	}
	return state, field
}

// fieldWords shows only a short and simple value. The history has the others.
func fieldWords(field string, object []byte) string {
	name := strings.TrimPrefix(field, "self.")

	switch value := valueOf(field, object).(type) {
	case nil, types.Null:
		return "no " + name
	case types.String:
		if len(value) > maxValueShown {
			return "another text in " + name
		}
		return fmt.Sprintf("%s %q", name, string(value))
	case traits.Sizer:
		if value.Size() == types.IntOne {
			return "1 entry in " + name
		}
		return fmt.Sprintf("%d entries in %s", value.Size().Value(), name)
	default:
		return fmt.Sprint(name, " ", value.Value())
	}
}
