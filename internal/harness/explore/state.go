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

// SameEndState is the invariant that a plan breaks by ending in another state than the clean runs.
const SameEndState = "same-end-state"

const (
	// varies is a count on which the clean runs disagree.
	varies = -1
	// maxExpression is well within what CEL parses.
	maxExpression = 20_000
)

// endState is what the clean runs' final objects have in common.
type endState struct {
	names   vocabulary
	classes []class
	// totals counts the objects of each kind.
	totals map[string]int
	// passed holds each value that an object had on its way.
	passed map[sighting]bool
}

type sighting struct{ kind, path, value string }

// class is the objects of one kind whose names fit a pattern, and the facts that hold for them all.
type class struct {
	kind, pattern string
	count         int
	facts         facts
}

func (c class) has(o history.Object) bool { return o.Kind == c.kind && matches(c.pattern, o.Name) }

func (c class) condition(cel string) scenario.Condition {
	return scenario.Condition{Kind: c.kind, Name: c.pattern, CEL: cel, Count: &c.count}
}

func (c class) among(objects []history.Object) []history.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o history.Object) bool { return !c.has(o) })
}

func finalObjects(h *history.History) []history.Object {
	return slices.DeleteFunc(h.Objects(), func(o history.Object) bool { return noise(&o) })
}

func learnEndState(clean []*history.History, names vocabulary, ignoreFields []string) endState {
	s := endState{names: names, totals: map[string]int{}, passed: map[sighting]bool{}}
	var ends [][]history.Object
	for _, h := range clean {
		ends = append(ends, finalObjects(h))
		for _, o := range finalObjects(h) {
			c := class{kind: o.Kind, pattern: names.pattern(o.Name, h.Namespace)}
			if !slices.ContainsFunc(s.classes, func(known class) bool { return known.kind == c.kind && known.pattern == c.pattern }) {
				s.classes = append(s.classes, c)
			}
		}
		for _, e := range h.Entries {
			if e.Object != nil && !noise(e.Object) {
				s.totals[e.Object.Kind] = 0
				for path, f := range factsOf(*e.Object) {
					s.passed[sighting{e.Object.Kind, path, f.value}] = true
				}
			}
		}
	}
	for kind := range s.totals {
		s.totals[kind] = class{kind: kind, pattern: "*"}.learn(ends).count
	}
	for i, c := range s.classes {
		s.classes[i] = c.learn(ends)
		maps.DeleteFunc(s.classes[i].facts, func(path string, _ fact) bool {
			return slices.ContainsFunc(ignoreFields, func(field string) bool { return within(path, field) })
		})
	}
	return s
}

func within(path, field string) bool {
	return path == field || strings.HasPrefix(path, field+".") || strings.HasPrefix(path, field+"[")
}

func (c class) learn(ends [][]history.Object) class {
	c.count = len(c.among(ends[0]))
	for _, objects := range ends {
		members := c.among(objects)
		if len(members) != c.count {
			return class{kind: c.kind, pattern: c.pattern, count: varies}
		}
		for _, o := range members {
			own := factsOf(o)
			if c.facts == nil {
				c.facts = own
			}
			maps.DeleteFunc(c.facts, func(path string, f fact) bool { return own[path] != f })
		}
	}
	return c
}

// conditions is the whole end state as an expectation, with which the runner gives a plan its SLO to get there.
func (s endState) conditions() (all scenario.Conditions) {
	for _, kind := range slices.Sorted(maps.Keys(s.totals)) {
		if total := s.totals[kind]; total != varies {
			all = append(all, scenario.Condition{Kind: kind, Count: &total})
		}
	}
	for _, c := range s.classes {
		var cel string
		for _, path := range slices.Sorted(maps.Keys(c.facts)) {
			if len(cel) > maxExpression {
				all, cel = append(all, c.condition(cel)), ""
			}
			cel = strings.TrimPrefix(cel+" && "+c.facts[path].cel, " && ")
		}
		if c.count != varies {
			all = append(all, c.condition(cel))
		}
	}
	return all
}

// difference is one way in which a run did not end as the clean runs did.
type difference struct {
	sort    differenceSort
	message string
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

// compare returns how the end of a history differs.
func (s endState) compare(h *history.History) (found []difference) {
	objects := finalObjects(h)
	for _, c := range s.classes {
		found = append(found, s.compareClass(c, c.among(objects))...)
	}
	for _, o := range objects {
		if slices.ContainsFunc(s.classes, func(c class) bool { return c.has(o) }) {
			continue
		}
		extra := class{kind: o.Kind, pattern: s.names.pattern(o.Name, h.Namespace)}
		d := difference{extraObject, fmt.Sprintf("%s %s is left, and no clean run leaves it", o.Kind, o.Name), "extra " + o.Kind, extra.condition("")}
		// The total is safer where it tells: the pattern of a name that no clean run had may be as wide as *.
		if total := s.totals[o.Kind]; total != varies && total != len(class{kind: o.Kind, pattern: "*"}.among(objects)) {
			d.condition = scenario.Condition{Kind: o.Kind, Count: &total}
		}
		found = append(found, d)
	}
	slices.SortStableFunc(found, func(a, b difference) int { return cmp.Compare(a.sort, b.sort) })
	return found
}

func (s endState) compareClass(c class, members []history.Object) (found []difference) {
	title := c.kind + " " + c.pattern
	counted := fmt.Sprintf("there are %d of %s, and a clean run leaves %d", len(members), title, c.count)
	switch {
	case c.count == varies:
		return nil
	case len(members) == 0:
		return []difference{{missingObject, title + " is missing", "missing " + title, c.condition("")}}
	case len(members) < c.count:
		return []difference{{missingObject, counted, "missing " + title, c.condition("")}}
	case len(members) > c.count:
		return []difference{{extraObject, counted, "extra " + title, c.condition("")}}
	}
	for _, o := range members {
		own := factsOf(o)
		for _, path := range slices.Sorted(maps.Keys(c.facts)) {
			want, got, sort := c.facts[path], own[path].value, otherValue
			switch {
			case got == want.value:
				continue
			case got == "":
				got, sort = "absent, or a time or an id", missingValue
			case within(path, "status") && strings.ContainsAny(got[:1], `'"`) && !s.passed[sighting{c.kind, path, got}]:
				sort = newStatus
			}
			message := fmt.Sprintf("%s %s: %s is %.80s, and after a clean run it is %.80s", o.Kind, o.Name, path, got, want.value)
			found = append(found, difference{sort, message, title + " " + path, c.condition(want.cel)})
		}
	}
	return found
}
