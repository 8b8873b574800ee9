package scenario

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/verify/history"
)

// OwnerKind is the kind under which conditions see the states that owners such as Kyuubi publish.
const OwnerKind = "Owner"

// Condition is something to wait for. It has one of Kind, Fired, Exited, Request, Quiet, Log and Settled.
type Condition struct {
	// Kind selects objects in the arm's namespace. The fields down to Gone go with it.
	Kind string `json:"kind,omitempty"`
	// Name may have wildcards.
	Name string `json:"name,omitempty"`
	// CEL is an expression over the object, which is called self. A field that is absent makes it false.
	CEL string `json:"cel,omitempty"`
	// Age is how long the object must have existed.
	Age Duration `json:"age,omitempty"`
	// Count is the exact number of such objects. The default is at least one.
	Count *int `json:"count,omitempty"`
	// Gone holds when there was such an object and there is none now.
	Gone bool `json:"gone,omitempty"`

	// Fired names a fault.
	Fired string `json:"fired,omitempty"`
	// Exited names an actor.
	Exited string `json:"exited,omitempty"`
	// Request holds once the API server has answered such a request, since the last start of the actor it names.
	Request *apiproxy.Match `json:"request,omitempty"`
	// Quiet holds when, for that long, no actor has written and no object has changed. Leases and events do not
	// count, and the time does not run while an actor that was started has yet to make a request.
	Quiet Duration `json:"quiet,omitempty"`
	// Log is text that Actor must have printed. Only a step can await it.
	Log   string `json:"log,omitempty"`
	Actor string `json:"actor,omitempty"`
	// Settled holds when no invariant has a deadline running. Only a step can await it.
	Settled bool `json:"settled,omitempty"`
}

// Conditions is one condition or a list of them.
type Conditions []Condition

func (c Condition) String() string {
	switch {
	case c.Fired != "":
		return "the firing of " + c.Fired
	case c.Exited != "":
		return "the exit of " + c.Exited
	case c.Request != nil:
		return "the request " + c.Request.String()
	case c.Quiet != 0:
		return c.Quiet.String() + " of quiet"
	case c.Log != "":
		return fmt.Sprintf("%q in the log of %s", c.Log, c.Actor)
	case c.Settled:
		return "the end of every running SLO"
	}
	words := []string{"a", c.Kind, c.Name}
	switch {
	case c.Gone:
		words[0] = "the removal of every"
	case c.Count != nil:
		words[0] = fmt.Sprint("exactly ", *c.Count)
	}
	if c.Age != 0 {
		words = append(words, "older than", c.Age.String())
	}
	if c.CEL != "" {
		words = append(words, "with", c.CEL)
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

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
	c := t.condition
	switch {
	case c.Quiet != 0:
		t.quiet.read(e)
	case e.Fault != nil && e.Fault.Name == c.Fired && e.Fault.State == history.Fired:
		t.happened = true
	case e.Process != nil && e.Process.Actor == c.Exited:
		t.happened = e.Process.State == history.Exited
	case e.Process != nil && e.Process.State == history.Started && c.Request != nil && c.Request.Actor == e.Process.Actor:
		t.happened = false
	case e.Request != nil && c.Request != nil && e.Request.Code != 0 && c.Request.Matches(*e.Request):
		t.happened = true
	case e.Owner != nil && c.Kind == OwnerKind:
		body, _ := json.Marshal(e.Owner)
		t.readObject(e.At, &history.Object{Kind: OwnerKind, Name: e.Owner.Job, UID: e.Owner.Job, Body: body}, namespace)
	case e.Object != nil && e.Object.Kind == c.Kind:
		t.readObject(e.At, e.Object, namespace)
	}
}

func (t *Tracker) readObject(at time.Duration, o *history.Object, namespace string) {
	if _, known := t.born[o.UID]; !known {
		t.born[o.UID] = at
	}
	delete(t.matching, o.UID)
	named, _ := path.Match(Values{Namespace: namespace}.Expand(cmp.Or(t.condition.Name, "*")), o.Name)
	if named && !o.Deleted && satisfies(t.condition.CEL, o.Body) {
		t.matching[o.UID], t.happened = o, true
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
