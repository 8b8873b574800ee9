package explore

import (
	"cmp"
	"time"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

const (
	minQuiet = time.Second
	// removalTime allows for a kubelet's removal of a pod that never started, which no clean run shows.
	removalTime = 10 * time.Second
)

// model is what the clean runs showed.
type model struct {
	subject *Subject
	clean   []*history.History
	// environment is that of the first clean run.
	environment rundir.Environment

	names  vocabulary
	writes []write
	// unstable lists the writes that some clean runs made and others did not.
	unstable []string
	profiles map[string]profile
	end      endState
	// endStates holds the states in which the jobs ended.
	endStates map[string]bool
	// finalizes is set if an application had a finalizer, and so outlasts its deletion while its operator is down.
	finalizes bool

	// took holds the longest time that each step of the workload took.
	took       map[int]time.Duration
	quiet, slo time.Duration
	// length is that of the longest clean run.
	length time.Duration
	// cleanUp is added to the SLO of a plan in which a command is expected to take its work back.
	cleanUp time.Duration
	// downtime is added to the SLO of a plan that kills a controller and starts it again. That time is the plan's own
	// doing, and not every invariant's clock pauses for it.
	downtime time.Duration
}

// learn takes two or more histories of the same clean scenario.
func learn(s *Subject, clean []*history.History, ignoreFields []string) *model {
	m := &model{
		subject:   s,
		clean:     clean,
		names:     learnVocabulary(clean),
		profiles:  map[string]profile{},
		endStates: map[string]bool{},
		took:      map[int]time.Duration{},
	}
	m.end = learnEndState(clean, m.names, ignoreFields)
	m.learnWrites()

	for name := range s.base.Actors {
		m.profiles[name] = profileOf(name, clean[0])
	}

	var pause time.Duration
	for _, h := range clean {
		pause = max(pause, longestPause(h, s.base.Actors))
		m.length = max(m.length, h.Length())
		m.learnSteps(h)
		m.learnJobs(h)
	}

	m.quiet = max(minQuiet, (2 * pause).Round(100*time.Millisecond))
	return m
}

func (m *model) isController(actor string) bool { return m.profiles[actor].controller }

func (m *model) learnSteps(h *history.History) {
	var began time.Duration
	for _, e := range h.Entries {
		if e.Step == nil {
			continue
		}

		index := e.Step.Number - 1
		m.took[index] = max(m.took[index], e.At-began)
		began = e.At
	}
}

func (m *model) learnJobs(h *history.History) {
	for _, job := range coursesIn(h) {
		m.endStates[job.last().state] = true
	}

	for _, e := range h.Entries {
		if o := e.Object; o != nil && spark.DialectOf(o.APIVersion, o.Kind) != nil {
			m.finalizes = m.finalizes || len(kube.MetaOf(o.Body).Finalizers) > 0
		}
	}
}

// setTimes derives the SLO. A quiet or an SLO that is not zero is the user's own, and holds as it is.
func (m *model) setTimes(quiet, slo time.Duration) {
	s := m.subject
	m.quiet = cmp.Or(quiet, m.quiet)
	learnt := max(time.Duration(s.base.SLO), 2*m.quiet)

	switch {
	case slo != 0:
		m.slo = slo
	case len(s.remedies) > 0:
		m.slo = learnt + s.grace + removalTime
	default:
		m.slo, m.cleanUp = learnt, removalTime
		m.downtime = (m.quiet + 2*m.longestStart()).Round(time.Second) // A start is slower among other plans.
	}
}

// longestStart is the longest that a controller took to become ready.
func (m *model) longestStart() time.Duration {
	var longest time.Duration
	for i, step := range m.subject.workload(0) {
		if m.isController(step.Start) {
			longest = max(longest, m.took[i])
		}
	}
	return longest
}

// longestPause is the longest silence after which an actor wrote or an object changed. As in the condition quiet,
// the time that a process takes to make its first request does not count. Nor does the work of a real job, whose
// driver's exit is awaited.
func longestPause(h *history.History, actors map[string]scenario.Actor) time.Duration {
	var longest, last time.Duration
	loading := map[string]bool{}

	for _, e := range h.Entries {
		switch r := e.Request; {
		case e.Process != nil && e.Process.State == history.Started:
			loading[e.Process.Actor] = true
		case e.Process != nil:
			delete(loading, e.Process.Actor)
		case r != nil && r.Resource != "" && loading[r.Actor] && !actors[r.Actor].Traits().InPods:
			delete(loading, r.Actor)
		case e.Step != nil:
		case !isChange(e):
			continue
		case len(loading) == 0:
			longest = max(longest, e.At-last)
		}
		last = e.At
	}
	return longest
}

// isChange reports whether an entry is a write or an object's change, other than of a lease or an event.
func isChange(e history.Entry) bool {
	if r := e.Request; r != nil {
		return r.IsWrite() && !r.Noise()
	}
	return e.Object != nil && !noise(e.Object)
}
