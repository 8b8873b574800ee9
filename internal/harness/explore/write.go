package explore

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// word matches a value that can name a write, such as RUNNING or true. A count, a time or an id cannot.
var word = regexp.MustCompile(`^[A-Za-z_]{1,40}$`)

// write is the nth request that Match selects. A write to an object that exists is selected by what it changes.
type write struct {
	apiproxy.Match
	nth int
	// step is the index of the workload's step that was under way.
	step int
	// state is that of the job at the time, and movesState is set if the write takes an application to another.
	state      string
	movesState bool
}

// String gives a row of the grid, such as "update orders/status tea (phase from Open to Billed)".
func (w write) String() string {
	shown := w.Match
	shown.Changes = nil
	if shown.Actor == commandActor {
		shown.Actor = ""
	}

	text := shown.String()
	if field := w.field(); field != "" {
		text += " (" + strings.TrimSpace(field+" "+w.values()) + ")"
	}
	return text + w.ordinal()
}

// inWords gives a part of a sentence, such as "the write from Open to Billed".
func (w write) inWords() string {
	switch {
	case w.values() != "":
		return "the write " + w.values() + w.ordinal()
	case w.field() != "":
		return "the write of " + w.field() + w.ordinal()
	}
	return fmt.Sprintf("the %s of %s%s", w.Verb, strings.TrimSpace(w.Resource+" "+w.Name), w.ordinal())
}

// field is the last key of the field by which the write is selected, or "".
func (w write) field() string {
	if w.Changes == nil {
		return ""
	}
	return w.Changes.Field[strings.LastIndex(w.Changes.Field, ".")+1:]
}

// values is "from Open to Billed", "to Billed" or "".
func (w write) values() string {
	switch c := w.Changes; {
	case c == nil || c.To == nil || *c.To == "":
		return ""
	case c.From == nil || *c.From == "":
		return "to " + *c.To
	default:
		return "from " + *c.From + " to " + *c.To
	}
}

func (w write) ordinal() string {
	if w.nth > 1 {
		return fmt.Sprintf(" #%d", w.nth)
	}
	return ""
}

// owner is the actor whose process the sender is, or is a child of.
func (w write) owner() string { return strings.TrimSuffix(w.Actor, scenario.ChildSuffix) }

func (w write) byChild() bool { return w.owner() != w.Actor }

func (w write) createsPod() bool { return w.Verb == "create" && w.Resource == "pods" }

func (w write) among(requests []history.Request) []history.Request {
	return slices.DeleteFunc(slices.Clone(requests), func(r history.Request) bool { return !w.Matches(r) })
}

// learnWrites takes the writes that every clean run made, in the order of the first, and lists the others.
func (m *model) learnWrites() {
	unstable := map[string]bool{}

	for run, h := range m.clean {
		sent := applied(h)
		for i, r := range sent {
			if m.subject.spares(r.Actor) {
				continue
			}

			ways := m.waysToSelect(sent[:i+1], h.Namespace)
			switch stable := slices.IndexFunc(ways, m.isInEveryRun); {
			case stable < 0:
				unstable[ways[0].String()] = true
			case run == 0:
				m.writes = append(m.writes, m.located(ways[stable]))
			}
		}
	}

	m.unstable = slices.Sorted(maps.Keys(unstable))
}

// waysToSelect returns the ways to select the last of some requests, the most telling first.
func (m *model) waysToSelect(sent []history.Request, namespace string) []write {
	r := sent[len(sent)-1]
	target := apiproxy.Match{
		Actor:    r.Actor,
		Verb:     r.Verb,
		Resource: strings.TrimSuffix(r.Resource+"/"+r.Subresource, "/"),
		Name:     m.names.pattern(r.Name, namespace),
	}
	contents, movesState := contentsOf(r)

	var ways []write
	for _, content := range contents {
		w := write{Match: target, movesState: movesState}
		w.Changes = content
		if content == nil || w.Validate() == nil {
			w.nth = len(w.among(sent))
			ways = append(ways, w)
		}
	}
	return ways
}

// contentsOf returns what a request can be matched on, the most telling first. A change of an application's state goes
// by that alone. Any other goes by a field that gets a word, or else by any field.
func contentsOf(r history.Request) (contents []*apiproxy.Changes, movesState bool) {
	if r.Change == nil {
		return []*apiproxy.Changes{nil}, false
	}

	dialect := dialectOfRequest(r)
	if state, moves := r.Change.Of(dialect.StateField); moves {
		return []*apiproxy.Changes{
			{Field: state.Path, From: &state.From, To: &state.To},
			{Field: state.Path, To: &state.To}, // The state before may be one that is too brief to be always written.
		}, true
	}

	var byValue, byField []*apiproxy.Changes
	for _, f := range r.Change.Fields {
		if slices.ContainsFunc(dialect.TimingFields, func(timing string) bool { return within(f.Path, timing) }) {
			continue
		}

		if word.MatchString(f.To) && (f.From == "" || word.MatchString(f.From)) {
			byValue = append(byValue, &apiproxy.Changes{Field: f.Path, From: &f.From, To: &f.To})
		}
		byField = append(byField, &apiproxy.Changes{Field: f.Path})
	}
	return slices.Concat(byValue, byField, []*apiproxy.Changes{{}}), false
}

// dialectOfRequest returns an empty dialect for a request that is about no application.
func dialectOfRequest(r history.Request) *spark.Dialect {
	for _, dialect := range spark.Operators() {
		if dialect.Resource.Group == r.Group && dialect.Resource.Resource == r.Resource {
			return dialect
		}
	}
	return &spark.Dialect{}
}

func (w write) isIn(h *history.History) bool { return len(w.among(applied(h))) >= w.nth }

func (m *model) isInEveryRun(w write) bool {
	return !slices.ContainsFunc(m.clean, func(h *history.History) bool { return !w.isIn(h) })
}

// located returns a write that every clean run made, with its step and the job's state.
func (m *model) located(w write) write {
	for _, h := range m.clean {
		sent := w.among(applied(h))[w.nth-1].Sent
		w.step = max(w.step, stepsDoneBy(h, sent))
		w.state = stateAt(h, sent)
	}
	return w
}

// applied returns the accepted writes that change something and are not noise.
func applied(h *history.History) []history.Request {
	var writes []history.Request
	for _, e := range h.Entries {
		if r := e.Request; r != nil && r.Applied() && stores(*r) && !r.NoOp() {
			writes = append(writes, *r)
		}
	}
	return writes
}

func stores(r history.Request) bool {
	// These are questions, though they are sent as a create.
	review := r.Group == "authorization.k8s.io" || r.Group == "authentication.k8s.io" || r.Subresource == "token"
	return r.IsWrite() && !r.Noise() && !review
}
