package verify

import (
	"cmp"
	"slices"
	"time"
)

// jobState is what an owner claims at one moment, and what its drivers have done by then.
type jobState struct {
	at    time.Duration
	claim claim
	// alive counts the drivers that exist and are not terminal, and terminating those that are deleted and not gone.
	alive, terminating int
	// newest was created last. Of those that started, lastStopped stopped last.
	newest, lastStopped *driver
	// started lists the drivers that have started, less some that have stopped since.
	started []*driver
	// lastBreak is when the owner last entered a state between two attempts.
	lastBreak time.Duration
}

func (j *jobState) take(c claim) {
	j.claim = c
	if c.phase == between {
		j.lastBreak = c.since
	}
}

// running returns a driver in which Spark is at work, or nil.
func (j *jobState) running() *driver {
	for len(j.started) > 0 {
		last := len(j.started) - 1
		if j.started[last].stopped() > j.at {
			return j.started[last]
		}
		j.started = j.started[:last]
	}
	return nil
}

// kept reports whether there is such a driver, and nobody has deleted it yet.
func (j *jobState) kept(d *driver) bool { return d != nil && d.deleted > j.at }

// jobChange is a moment at which a job's state changes.
type jobChange struct {
	at    time.Duration
	apply func(*jobState)
}

func changesOf(o *owner) []jobChange {
	var changes []jobChange
	add := func(at time.Duration, apply func(*jobState)) {
		if at != never {
			changes = append(changes, jobChange{at, apply})
		}
	}

	for _, c := range o.claims {
		add(c.at, func(j *jobState) { j.take(c) })
	}

	for _, d := range o.drivers {
		add(d.created, func(j *jobState) { j.newest, j.alive = d, j.alive+1 })
		add(d.ended(), func(j *jobState) { j.alive-- })
		add(d.deleted, func(j *jobState) { j.terminating++ })
		add(d.gone, func(j *jobState) { j.terminating-- })
		if d.started != never {
			add(d.started, func(j *jobState) { j.started = append(j.started, d) })
			add(max(d.started, d.stopped()), func(j *jobState) { j.lastStopped = d })
		}
	}

	slices.SortStableFunc(changes, func(a, b jobChange) int { return cmp.Compare(a.at, b.at) })
	return changes
}

// lapse is what is wrong with a job at one moment. Its message continues the owner's title.
type lapse struct {
	breach
	// episode tells a lapse from the one just before it. Each episode has an SLO of its own.
	episode time.Duration
	// notBefore is the earliest time from which the SLO runs.
	notBefore time.Duration
}

// holdJob holds each stretch of a job's life in which find returns a lapse to the SLO. It calls mended, unless that is
// nil, for each that ends in time.
func (c *check) holdJob(o *owner, t timer, find func(*jobState) *lapse, mended func(*jobState, span)) {
	var (
		job     = jobState{claim: claim{spec: noSpec}}
		current *lapse
		since   time.Duration
	)
	end := func(until time.Duration) {
		wrong := span{since, until}
		b := current.of(o).saying("%s %s, for more than %s", o.title, current.message, c.slo)
		if c.dueBy(t, wrong, b) && mended != nil {
			mended(&job, wrong)
		}
		current = nil
	}

	changes := changesOf(o)
	for i, change := range changes {
		change.apply(&job)
		job.at = change.at
		if i+1 < len(changes) && changes[i+1].at == job.at {
			continue
		}

		found := find(&job)
		if current != nil && (found == nil || found.episode != current.episode) {
			end(job.at)
		}

		switch {
		case found == nil:
		case current == nil:
			current, since = found, max(job.at, found.notBefore)
		case job.at <= t.withGaps.after(since, c.slo):
			current = found // The message tells of the state at the deadline.
		}
	}

	if current != nil {
		end(never)
	}
}
