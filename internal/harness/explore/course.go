package explore

import (
	"cmp"
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// newState is the judge's word for an application that has no state yet.
const newState = "new"

// course is the states that one job went through, in order.
type course []stage

type stage struct {
	since time.Duration
	state string
	phase spark.Phase
}

// passing reports whether a job is only meant to pass through the stage.
func (s stage) passing() bool { return s.phase == spark.PhaseNew || s.phase == spark.PhaseBetween }

// coursesIn returns the course of each application, and of each job of an owner outside Kubernetes.
func coursesIn(h *history.History) []course {
	var courses []course
	index := map[string]int{}

	for _, e := range h.Entries {
		job, now, ok := stageIn(e)
		if !ok {
			continue
		}

		i, known := index[job]
		switch {
		case !known:
			index[job] = len(courses)
			courses = append(courses, course{now})
		case courses[i].last().state != now.state:
			courses[i] = append(courses[i], now)
		}
	}
	return courses
}

func stageIn(e history.Entry) (job string, s stage, ok bool) {
	if o := e.Owner; o != nil {
		return o.Job, stage{e.At, o.State, spark.Phase(o.Phase)}, true // The phases of an end have the same names.
	}
	if e.Object == nil {
		return "", stage{}, false
	}

	dialect := spark.DialectOf(e.Object.APIVersion, e.Object.Kind)
	if dialect == nil {
		return "", stage{}, false
	}

	app, err := dialect.Decode(e.Object.Body)
	return e.Object.UID, stage{e.At, cmp.Or(app.Status.State, newState), app.Status.Phase}, err == nil
}

func (c course) last() stage { return c[len(c)-1] }

// stateAt returns the state that some job had last come to by a time, or "".
func stateAt(h *history.History, at time.Duration) string {
	var latest stage
	for _, s := range slices.Concat(coursesIn(h)...) {
		if latest.since <= s.since && s.since <= at {
			latest = s
		}
	}
	return latest.state
}

// upTo returns a history without what came after a time.
func upTo(h *history.History, at time.Duration) *history.History {
	later := func(e history.Entry) bool { return e.At > at }
	return &history.History{Header: h.Header, Entries: slices.DeleteFunc(slices.Clone(h.Entries), later)}
}

// courseTo returns the course of the job that last came to a state, up to that state. It returns nil if none did.
func courseTo(h *history.History, state string) course {
	var found course
	for _, c := range coursesIn(h) {
		for i, s := range c {
			if s.state == state && (found == nil || s.since > found.last().since) {
				found = c[:i+1]
			}
		}
	}
	return found
}

// origin returns the last state before the job came to its end, however many states that end has had.
func (c course) origin() string {
	for _, s := range slices.Backward(c) {
		if !s.phase.Ended() {
			return s.state
		}
	}
	return newState
}
