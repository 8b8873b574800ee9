package explore

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify/history"
)

// write is the nth request that Match selects.
type write struct {
	apiproxy.Match
	nth int
	// step is the index of the workload's step that was under way.
	step int
}

func (w write) String() string {
	shown := w.Match
	if shown.Actor == commandActor {
		shown.Actor = ""
	}

	if w.nth > 1 {
		return fmt.Sprintf("%s #%d", shown, w.nth)
	}
	return shown.String()
}

// owner is the actor whose process the sender is, or is a child of.
func (w write) owner() string { return strings.TrimSuffix(w.Actor, scenario.ChildSuffix) }

func (w write) byChild() bool { return w.owner() != w.Actor }

func (w write) among(requests []history.Request) []history.Request {
	return slices.DeleteFunc(slices.Clone(requests), func(r history.Request) bool { return !w.Matches(r) })
}

// learnWrites takes the writes that every clean run made, in the order of the first, and lists the others.
func (m *model) learnWrites(clean []*history.History, spared []string) {
	unstable := map[string]bool{}

	for run, h := range clean {
		sent := applied(h)
		for i, r := range sent {
			if slices.Contains(spared, scenario.ActorOf(r.Actor)) {
				continue
			}

			w := write{Match: apiproxy.Match{
				Actor:    r.Actor,
				Verb:     r.Verb,
				Resource: strings.TrimSuffix(r.Resource+"/"+r.Subresource, "/"),
				Name:     m.names.pattern(r.Name, h.Namespace),
			}}
			w.nth = len(w.among(sent[:i+1]))

			switch inAll := w.locate(clean); {
			case !inAll:
				unstable[w.String()] = true
			case run == 0:
				m.writes = append(m.writes, w)
			}
		}
	}

	m.unstable = slices.Sorted(maps.Keys(unstable))
}

// locate finds the write's step, and reports whether every run made the write.
func (w *write) locate(clean []*history.History) bool {
	for _, h := range clean {
		same := w.among(applied(h))
		if len(same) < w.nth {
			return false
		}

		sent := same[w.nth-1].Sent
		for _, e := range h.Entries {
			if e.Step != nil && e.At <= sent {
				w.step = max(w.step, e.Step.Number)
			}
		}
	}
	return true
}

// applied returns the accepted writes that store something and are not noise.
func applied(h *history.History) []history.Request {
	var writes []history.Request
	for _, e := range h.Entries {
		if r := e.Request; r != nil && r.Applied() && stores(*r) {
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
