package verify

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// life is one run of an actor's process.
type life struct {
	// ready is when the harness found it ready, and spoke when it first reached the proxy.
	ready, spoke, exited time.Duration
	// struck is set if a fault fired on it. That can be recorded before its exit or after.
	struck bool
}

// up is when the actor was ready or, if it has no test of readiness, reached the proxy.
func (l *life) up() time.Duration {
	if l.ready != never {
		return l.ready
	}
	return min(l.spoke, l.exited)
}

// downtime knows when the harness kept the owners down.
type downtime struct {
	world *world
	lives map[string][]*life
	// writers and watchers hold the subjects that changed, and that watched, each resource.
	writers, watchers map[schema.GroupResource]map[string]bool
	// holds are the times from the firing of a fault on a subject's request to its release.
	holds []span
	// heldSince has the faults that have fired on a subject's request, and are not released yet.
	heldSince map[string]time.Duration
	// loads are the times from the start of each spark-submit to its first request.
	loads []span

	timers, unhinderedTimers map[keeper]timer
}

// keeper is whoever keeps an owner's status: an actor, or the operator of a dialect.
type keeper struct {
	actor   string
	dialect *spark.Dialect
}

func newDowntime(w *world) *downtime {
	d := &downtime{
		world:    w,
		lives:    map[string][]*life{},
		writers:  map[schema.GroupResource]map[string]bool{},
		watchers: map[schema.GroupResource]map[string]bool{},

		heldSince:        map[string]time.Duration{},
		timers:           map[keeper]timer{},
		unhinderedTimers: map[keeper]timer{},
	}

	for _, e := range w.history.Entries {
		switch {
		case e.Process != nil:
			d.readProcess(e.At, e.Process)
		case e.Fault != nil:
			d.readFault(e.At, e.Fault)
		case e.Request != nil:
			d.readRequest(e.Request)
		case e.Owner != nil:
			l := d.current(e.Owner.Actor)
			l.spoke = min(l.spoke, e.At)
		}
	}
	return d
}

func (d *downtime) begin(actor string) {
	d.lives[actor] = append(d.lives[actor], &life{ready: never, spoke: never, exited: never})
}

// current returns an actor's newest life. A history need not show the start of the first.
func (d *downtime) current(actor string) *life {
	if len(d.lives[actor]) == 0 {
		d.begin(actor)
	}

	lives := d.lives[actor]
	return lives[len(lives)-1]
}

func (d *downtime) readProcess(at time.Duration, p *history.Process) {
	switch p.State {
	case history.Started:
		d.begin(p.Actor)
	case history.Ready:
		d.current(p.Actor).ready = at
	case history.Exited:
		d.current(p.Actor).exited = at
	}
}

func (d *downtime) readFault(at time.Duration, f *history.Fault) {
	switch f.State {
	case history.Fired:
		d.current(f.Target).struck = true
		if f.Request != nil && !d.world.remedies[f.Request.Actor] {
			d.heldSince[f.Name] = at
		}

	case history.Released:
		if since, held := d.heldSince[f.Name]; held {
			d.holds = append(d.holds, span{since, at})
			delete(d.heldSince, f.Name)
		}
	}
}

func (d *downtime) readRequest(r *history.Request) {
	// A request is recorded with its answer, so one that was held can be from the life before.
	lives := d.lives[r.Actor]
	if n := len(lives); n < 2 || r.Sent > lives[n-2].exited {
		l := d.current(r.Actor)
		l.spoke = min(l.spoke, r.Sent)
	}

	if d.world.remedies[r.Actor] {
		return
	}

	if r.Loading > 0 {
		d.loads = append(d.loads, span{max(0, r.Sent-r.Loading), r.Sent})
	}

	changes := r.Verb == "update" || r.Verb == "patch" || r.Subresource == "status"
	switch {
	case r.Verb == "watch":
		addActor(d.watchers, r)
	case r.IsWrite() && changes:
		addActor(d.writers, r)
	}
}

func addActor(byResource map[schema.GroupResource]map[string]bool, r *history.Request) {
	resource := schema.GroupResource{Group: r.Group, Resource: r.Resource}
	if byResource[resource] == nil {
		byResource[resource] = map[string]bool{}
	}
	byResource[resource][r.Actor] = true
}

// timerFor returns the timer of an owner's SLO, which excuses the time in which it was kept down.
func (d *downtime) timerFor(o *owner) timer {
	k := keeper{o.actor, o.dialect}
	if t, ok := d.timers[k]; ok {
		return t
	}

	var excused []span
	for actor := range d.actorsOf(k) {
		excused = append(excused, d.outages(actor)...)
	}

	d.timers[k] = newTimer(d.world.gaps, excused)
	return d.timers[k]
}

// unhinderedTimerFor returns the timer for what an owner must get done. It also excuses the time before the owner was
// first up, that in which a fault held a request until a step released it, and that which a spark-submit took to load.
func (d *downtime) unhinderedTimerFor(o *owner) timer {
	k := keeper{o.actor, o.dialect}
	if t, ok := d.unhinderedTimers[k]; ok {
		return t
	}

	excused, firstUp := slices.Concat(d.holds, d.loads), never
	for actor := range d.actorsOf(k) {
		excused = append(excused, d.outages(actor)...)
		firstUp = min(firstUp, d.lives[actor][0].up())
	}
	if firstUp != never {
		excused = append(excused, span{0, firstUp})
	}

	d.unhinderedTimers[k] = newTimer(d.world.gaps, excused)
	return d.unhinderedTimers[k]
}

// actorsOf takes an operator to be whoever changes its applications or, until somebody has, whoever watches them.
func (d *downtime) actorsOf(k keeper) map[string]bool {
	if k.dialect == nil {
		return map[string]bool{k.actor: true}
	}

	resource := k.dialect.Resource.GroupResource()
	if writers := d.writers[resource]; len(writers) > 0 {
		return writers
	}
	return d.watchers[resource]
}

// outages returns the times from each exit that a fault caused until the actor was up again. An actor that was never
// started again has no outage: that nobody keeps its status is then the very damage.
func (d *downtime) outages(actor string) []span {
	lives := d.lives[actor]

	var outages []span
	for i := 1; i < len(lives); i++ {
		before, after := lives[i-1], lives[i]
		if !before.struck || before.exited == never {
			continue
		}

		if up := min(after.up(), d.world.history.Length()); before.exited < up {
			outages = append(outages, span{before.exited, up})
		}
	}
	return outages
}
