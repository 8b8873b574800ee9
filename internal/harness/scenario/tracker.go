package scenario

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/verify/history"
)

// Tracker follows a condition through a history that may still grow.
type Tracker struct {
	condition Condition
	next      int
	// happened is the state of a condition on faults, actors or requests. For one on objects it means that
	// there has been a match.
	happened bool
	born     map[string]time.Duration
	matching map[string]*history.Object
	quiet    quiet
}

// Track starts to follow c. It cannot follow Log or Settled, which a history does not show.
func (c Condition) Track() *Tracker {
	return &Tracker{condition: c, born: map[string]time.Duration{}, matching: map[string]*history.Object{}}
}

// Reached reads the entries that are new to the tracker, and reports whether the condition holds at now or has held
// at any moment from since on. So a state is not missed for being brief.
func (t *Tracker) Reached(h *history.History, since, now time.Duration) bool {
	for ; t.next < len(h.Entries); t.next++ {
		e := h.Entries[t.next]
		if e.At > since && t.holds(e.At) {
			return true
		}
		t.read(e, h.Namespace)
	}
	return t.holds(now)
}

// Objects returns the objects that match now, by name.
func (t *Tracker) Objects() []*history.Object {
	return slices.SortedFunc(maps.Values(t.matching), func(a, b *history.Object) int { return cmp.Compare(a.Name, b.Name) })
}

func (t *Tracker) read(e history.Entry, namespace string) {
	switch c := t.condition; {
	case c.Quiet != 0:
		t.quiet.read(e)
	case c.Fired != "":
		t.happened = t.happened || e.Fault != nil && e.Fault.Name == c.Fired && e.Fault.State == history.Fired
	case c.Exited != "":
		if e.Process != nil && e.Process.Actor == c.Exited {
			t.happened = e.Process.State == history.Exited
		}
	case c.Request != nil:
		t.readRequest(e)
	case c.Kind == OwnerKind && e.Owner != nil:
		body, _ := json.Marshal(e.Owner) // It has only strings in it.
		t.readObject(e.At, &history.Object{Kind: OwnerKind, Name: e.Owner.Job, UID: e.Owner.Job, Body: body}, namespace)
	case e.Object != nil && e.Object.Kind == c.Kind:
		t.readObject(e.At, e.Object, namespace)
	}
}

// readRequest forgets what an actor sent before its last start.
func (t *Tracker) readRequest(e history.Entry) {
	wanted := t.condition.Request
	switch {
	case e.Process != nil && e.Process.State == history.Started && e.Process.Actor == wanted.Actor:
		t.happened = false
	case e.Request != nil && e.Request.Code != 0 && wanted.Matches(*e.Request):
		t.happened = true
	}
}

func (t *Tracker) readObject(at time.Duration, o *history.Object, namespace string) {
	if _, known := t.born[o.UID]; !known {
		t.born[o.UID] = at
	}

	pattern := Values{Namespace: namespace}.Expand(cmp.Or(t.condition.Name, "*"))
	named, _ := path.Match(pattern, o.Name) // The pattern has been validated.
	if named && !o.Deleted && satisfies(t.condition.CEL, o.Body) {
		t.matching[o.UID] = o
		t.happened = true
	} else {
		delete(t.matching, o.UID)
	}
}

func (t *Tracker) holds(at time.Duration) bool {
	c := t.condition
	if c.Quiet != 0 {
		return t.quiet.holds(time.Duration(c.Quiet), at)
	}
	if c.Kind == "" {
		return t.happened
	}

	switch count := t.countOldEnough(at); {
	case c.Gone:
		return t.happened && len(t.matching) == 0
	case c.Count != nil:
		return count == *c.Count
	default:
		return count > 0
	}
}

// countOldEnough counts the matching objects that have the condition's age at a time.
func (t *Tracker) countOldEnough(at time.Duration) int {
	if t.condition.Age == 0 {
		return len(t.matching)
	}

	count := 0
	for uid := range t.matching {
		if at-t.born[uid] >= time.Duration(t.condition.Age) {
			count++
		}
	}
	return count
}

// unmet returns the first condition that has not held at any moment from since on.
func (cs Conditions) unmet(h *history.History, since time.Duration) *Condition {
	for _, c := range cs {
		if !c.Track().Reached(h, since, h.Length()) {
			return &c
		}
	}
	return nil
}
