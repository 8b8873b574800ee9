package explore

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify/history"
)

// difference is one way in which a run did not end as the clean runs did.
type difference struct {
	sort    differenceSort
	message string
	// headline is the message without what a clean run has.
	headline string
	// subject says what differs, without the values.
	subject string
	// condition holds at the end of a clean run, and not of this one.
	condition scenario.Condition
}

// differenceSort orders differences, the most telling first.
type differenceSort int

const (
	// newStatus is a word in a status that no clean run ever showed, as when a failure is reported.
	newStatus differenceSort = iota
	missingObject
	extraObject
	otherValue
	missingValue
)

func has(differences []difference, sort differenceSort) bool {
	return slices.ContainsFunc(differences, func(d difference) bool { return d.sort == sort })
}

// compare returns how the end of a history differs. A message in a status makes no difference.
func (s endState) compare(h *history.History) []difference {
	objects := finalObjects(h)

	var found []difference
	for _, c := range s.classes {
		found = append(found, s.compareClass(c, c.among(objects))...)
	}
	for _, o := range objects {
		if !slices.ContainsFunc(s.classes, func(c class) bool { return c.has(o) }) {
			found = append(found, s.leftOver(o, objects, h.Namespace))
		}
	}

	slices.SortStableFunc(found, func(a, b difference) int { return cmp.Compare(a.sort, b.sort) })
	return found
}

// leftOver describes an object that is of no class.
func (s endState) leftOver(o history.Object, objects []history.Object, namespace string) difference {
	d := difference{
		sort:      extraObject,
		message:   fmt.Sprintf("%s %s is left, and no clean run leaves it", o.Kind, o.Name),
		headline:  "A " + o.Kind + " is left over",
		subject:   "extra " + o.Kind,
		condition: class{kind: o.Kind, pattern: s.names.pattern(o.Name, namespace)}.condition(""),
	}

	// The total is safer where it tells: the pattern of a name that no clean run had may be as wide as *.
	if total := s.totals[o.Kind]; total != varies && total != len(wholeKind(o.Kind).among(objects)) {
		d.condition = scenario.Condition{Kind: o.Kind, Count: &total}
	}
	return d
}

func (s endState) compareClass(c class, members []history.Object) []difference {
	title := c.title()
	counted := fmt.Sprintf("there are %d of %s, and a clean run leaves %d", len(members), title, c.count)
	missing, extra := title+" is missing", title+" exists too often"

	switch {
	case c.count == varies:
		return nil
	case len(members) == 0:
		return []difference{{missingObject, missing, missing, "missing " + title, c.condition("")}}
	case len(members) < c.count:
		return []difference{{missingObject, counted, missing, "missing " + title, c.condition("")}}
	case len(members) > c.count:
		return []difference{{extraObject, counted, extra, "extra " + title, c.condition("")}}
	}

	var found []difference
	for _, o := range members {
		found = append(found, s.compareFacts(c, o)...)
	}
	return found
}

func (s endState) compareFacts(c class, o history.Object) []difference {
	own := factsOf(o)

	var found []difference
	for _, path := range slices.Sorted(maps.Keys(c.facts)) {
		want, got := c.facts[path], own[path].value
		if want.message || got == want.value {
			continue
		}

		sort := otherValue
		switch {
		case got == "":
			got, sort = "absent, or a time or an id", missingValue
		case s.isNewStatus(fieldValue{c.kind, path, got}):
			sort = newStatus
		}

		found = append(found, difference{
			sort:      sort,
			message:   fmt.Sprintf("%s %s: %s is %.80s, and after a clean run it is %.80s", o.Kind, o.Name, path, got, want.value),
			headline:  fmt.Sprintf("%s ends with a wrong %s", c.title(), path),
			subject:   c.title() + " " + path,
			condition: c.condition(want.cel),
		})
	}
	return found
}

// isNewStatus reports whether a value is a text in a status that no clean run ever showed.
func (s endState) isNewStatus(v fieldValue) bool {
	isText := strings.HasPrefix(v.value, `'`) || strings.HasPrefix(v.value, `"`)
	return isText && within(v.path, "status") && !s.seen[v]
}

// hasNewMessage reports whether a status ends with a message that no clean run showed, where those end with their own.
func (s endState) hasNewMessage(h *history.History) bool {
	objects := finalObjects(h)

	for _, c := range s.classes {
		for _, o := range c.among(objects) {
			for path, own := range factsOf(o) {
				if c.facts[path].message && s.isNewStatus(fieldValue{c.kind, path, own.value}) {
					return true
				}
			}
		}
	}
	return false
}
