package explore

import (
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
	// seen holds each value that an object had on its way.
	seen map[fieldValue]bool
}

type fieldValue struct{ kind, path, value string }

// class is the objects of one kind whose names fit a pattern, and the facts that hold for them all.
type class struct {
	kind, pattern string
	count         int
	facts         facts
}

func wholeKind(kind string) class { return class{kind: kind, pattern: "*"} }

func (c class) title() string { return c.kind + " " + c.pattern }

func (c class) has(o history.Object) bool { return o.Kind == c.kind && matches(c.pattern, o.Name) }

func (c class) among(objects []history.Object) []history.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o history.Object) bool { return !c.has(o) })
}

func (c class) condition(cel string) scenario.Condition {
	return scenario.Condition{Kind: c.kind, Name: c.pattern, CEL: cel, Count: &c.count}
}

func finalObjects(h *history.History) []history.Object {
	return slices.DeleteFunc(h.Objects(), func(o history.Object) bool { return noise(&o) })
}

func learnEndState(clean []*history.History, names vocabulary, ignoreFields []string) endState {
	s := endState{names: names, totals: map[string]int{}, seen: map[fieldValue]bool{}}

	var ends [][]history.Object
	for _, h := range clean {
		end := finalObjects(h)
		ends = append(ends, end)

		for _, o := range end {
			s.addClass(class{kind: o.Kind, pattern: names.pattern(o.Name, h.Namespace)})
		}
		s.addValues(h)
	}

	for kind := range s.totals {
		s.totals[kind] = wholeKind(kind).learn(ends).count
	}
	for i, c := range s.classes {
		s.classes[i] = c.learn(ends)
		s.classes[i].facts.drop(ignoreFields)
	}
	return s
}

func (s *endState) addClass(c class) {
	if !slices.ContainsFunc(s.classes, func(known class) bool { return known.title() == c.title() }) {
		s.classes = append(s.classes, c)
	}
}

// addValues notes each kind and each value that a history shows.
func (s *endState) addValues(h *history.History) {
	for _, e := range h.Entries {
		if e.Object == nil || noise(e.Object) {
			continue
		}

		s.totals[e.Object.Kind] = 0
		for path, f := range factsOf(*e.Object) {
			s.seen[fieldValue{e.Object.Kind, path, f.value}] = true
		}
	}
}

// learn returns the class with the count and the facts on which all the ends agree.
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
func (s endState) conditions() scenario.Conditions {
	var all scenario.Conditions
	for _, kind := range slices.Sorted(maps.Keys(s.totals)) {
		if total := s.totals[kind]; total != varies {
			all = append(all, scenario.Condition{Kind: kind, Count: &total})
		}
	}

	for _, c := range s.classes {
		if c.count != varies {
			all = append(all, c.conditions()...)
		}
	}
	return all
}

// conditions tests all of a class's facts, in as few expressions as their length allows.
func (c class) conditions() scenario.Conditions {
	var all scenario.Conditions
	var cel string

	for _, path := range slices.Sorted(maps.Keys(c.facts)) {
		if c.facts[path].message {
			continue
		}
		if len(cel) > maxExpression {
			all = append(all, c.condition(cel))
			cel = ""
		}
		cel = strings.TrimPrefix(cel+" && "+c.facts[path].cel, " && ")
	}

	return append(all, c.condition(cel))
}
