package explore

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify/history"
)

const (
	minQuiet = time.Second
	// removalTime allows for a kubelet's removal of a pod that never started, which no clean run shows.
	removalTime = 10 * time.Second
)

// model is what the clean runs showed.
type model struct {
	names  vocabulary
	writes []write
	// unstable lists the writes that some clean runs made and others did not.
	unstable []string
	habits   map[string]habits
	end      endState
	// took holds the longest time that each step of the workload took.
	took       map[int]time.Duration
	quiet, slo time.Duration
	// length is that of the longest clean run.
	length time.Duration
	// cleanUp is added to the SLO of a plan in which a command is expected to take its work back.
	cleanUp time.Duration
}

// write is the nth request that Match selects.
type write struct {
	apiproxy.Match
	nth int
	// step is the index of the workload's step that was under way.
	step int
}

func (w write) String() string {
	text := w.Match
	if text.Actor == commandActor {
		text.Actor = ""
	}
	if w.nth > 1 {
		return fmt.Sprintf("%s #%d", text, w.nth)
	}
	return text.String()
}

// owner is the actor whose process the sender is, or is a child of.
func (w write) owner() string { return strings.TrimSuffix(w.Actor, scenario.ChildSuffix) }

// habits is how an actor behaves when nothing goes wrong.
type habits struct {
	// exits is set if it ends by itself. One that does not is a controller if it looks before it writes; a
	// spark-submit that waits for its driver looks only afterwards.
	exits, controller bool
	// ready is a controller's first look, unless the runner knows when it is ready.
	ready   *apiproxy.Match
	watches []string
}

// learn takes two or more histories of the same clean scenario.
func learn(s *Subject, clean []*history.History, ignoreFields []string) *model {
	m := &model{names: learnVocabulary(clean), habits: map[string]habits{}, took: map[int]time.Duration{}}
	m.end = learnEndState(clean, m.names, ignoreFields)
	m.learnWrites(clean, s.remedies)
	for name := range s.base.Actors {
		m.habits[name] = habitsOf(name, clean[0])
	}
	var pause time.Duration
	for _, h := range clean {
		pause, m.length = max(pause, longestPause(h)), max(m.length, h.Length())
		var began time.Duration
		for _, e := range h.Entries {
			if e.Step != nil {
				m.took[e.Step.Number-1], began = max(m.took[e.Step.Number-1], e.At-began), e.At
			}
		}
	}
	m.quiet = max(minQuiet, (2 * pause).Round(100*time.Millisecond))
	return m
}

// setTimes derives the SLO. A quiet or an SLO that is not zero is the user's own, and holds as it is.
func (m *model) setTimes(s *Subject, quiet, slo time.Duration) {
	m.quiet = cmp.Or(quiet, m.quiet)
	switch learnt := max(time.Duration(s.base.SLO), 2*m.quiet); {
	case slo != 0:
		m.slo = slo
	case len(s.remedies) > 0:
		m.slo = learnt + s.grace + removalTime
	default:
		m.slo, m.cleanUp = learnt, removalTime
	}
}

func (m *model) learnWrites(clean []*history.History, remedies []string) {
	unstable := map[string]bool{}
	for run, h := range clean {
		sent := applied(h)
		for i, r := range sent {
			if slices.Contains(remedies, r.Actor) {
				continue
			}
			w := write{Match: apiproxy.Match{
				Actor: r.Actor, Verb: r.Verb, Resource: strings.TrimSuffix(r.Resource+"/"+r.Subresource, "/"), Name: m.names.pattern(r.Name, h.Namespace),
			}}
			w.nth = len(w.among(sent[:i+1]))
			switch {
			case !w.locate(clean):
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
		for _, e := range h.Entries {
			if e.Step != nil && e.At <= same[w.nth-1].Sent {
				w.step = max(w.step, e.Step.Number)
			}
		}
	}
	return true
}

func (w write) among(requests []history.Request) []history.Request {
	return slices.DeleteFunc(slices.Clone(requests), func(r history.Request) bool { return !w.Matches(r) })
}

// applied returns the accepted writes that store something and are not noise.
func applied(h *history.History) (writes []history.Request) {
	for _, e := range h.Entries {
		if r := e.Request; r != nil && r.Applied() && stores(*r) {
			writes = append(writes, *r)
		}
	}
	return writes
}

func stores(r history.Request) bool {
	return r.IsWrite() && !r.Noise() && r.Group != "authorization.k8s.io" && r.Group != "authentication.k8s.io" && r.Subresource != "token"
}

func habitsOf(actor string, h *history.History) (found habits) {
	wrote, known := false, false
	for _, e := range h.Entries {
		if p := e.Process; p != nil && p.Actor == actor {
			found.exits, known = p.State == history.Exited, known || p.State == history.Ready
		}
		r := e.Request
		if r == nil || r.Actor != actor || r.Noise() {
			continue
		}
		wrote = wrote || stores(*r)
		if looks := (r.Verb == "watch" || r.Verb == "list") && r.Code == 200; looks && !wrote && found.ready == nil {
			found.ready = &apiproxy.Match{Verb: r.Verb, Resource: r.Resource}
		}
		if r.Verb == "watch" && r.Code == 200 {
			found.watches = append(found.watches, r.Resource)
		}
	}
	found.controller = known || found.ready != nil && !found.exits
	if known || !found.controller {
		found.ready = nil
	}
	return found
}

// longestPause is the longest silence after which an actor wrote or an object changed. As in the condition quiet,
// the time that a process takes to make its first request does not count.
func longestPause(h *history.History) (longest time.Duration) {
	var last time.Duration
	loading := map[string]bool{}
	for _, e := range h.Entries {
		switch r := e.Request; {
		case e.Process != nil:
			loading[e.Process.Actor] = e.Process.State == history.Started
		case r != nil && r.Resource != "" && loading[r.Actor]:
			loading[r.Actor] = false
		case e.Step != nil:
		case r != nil && r.IsWrite() && !r.Noise(), e.Object != nil && !noise(e.Object):
			if !slices.Contains(slices.Collect(maps.Values(loading)), true) {
				longest = max(longest, e.At-last)
			}
		default:
			continue
		}
		last = e.At
	}
	return longest
}
