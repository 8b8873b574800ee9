package verify

import (
	"cmp"
	"slices"
	"sort"

	"github.com/sparkgap/sparkgap/verify/history"
)

// assignWrites gives each driver the accepted writes that reached it, in the order of the history.
func (w *world) assignWrites() {
	namesakes := map[string][]*driver{}
	for _, d := range w.drivers {
		namesakes[d.Name] = append(namesakes[d.Name], d)
	}

	var sweeps []history.Entry
	for _, e := range w.history.Entries {
		r := e.Request
		if r == nil || !r.Applied() || r.Resource != "pods" {
			continue
		}
		if r.Verb == "deletecollection" {
			sweeps = append(sweeps, e)
			continue
		}

		// A name belongs to the first driver that had it and was not yet gone, since a request can be recorded before
		// the watch tells of its object.
		drivers := namesakes[r.Name]
		if i := sort.Search(len(drivers), func(i int) bool { return drivers[i].gone >= r.Sent }); i < len(drivers) {
			drivers[i].writes = append(drivers[i].writes, e)
		}
	}

	slices.SortStableFunc(sweeps, func(a, b history.Entry) int { return cmp.Compare(a.Request.Sent, b.Request.Sent) })
	for _, d := range w.drivers {
		d.assignSweep(sweeps)
	}
}

// assignSweep finds the deletion of a collection that took the driver. The history does not hold its selector, so it
// is the last one that was sent before the driver was seen to be deleted.
func (d *driver) assignSweep(sweeps []history.Entry) {
	if d.DeletionTimestamp == nil {
		return
	}

	last := sort.Search(len(sweeps), func(i int) bool { return sweeps[i].Request.Sent > d.deleted }) - 1
	if last < 0 || sweeps[last].At < d.created {
		return
	}

	d.writes = append(d.writes, sweeps[last])
	slices.SortStableFunc(d.writes, func(a, b history.Entry) int { return cmp.Compare(a.At, b.At) })
}

// firstWriter returns the actor of the first such write to the driver, or "".
func (d *driver) firstWriter(selected func(*history.Request) bool) string {
	for _, e := range d.writes {
		if selected(e.Request) {
			return e.Request.Actor
		}
	}
	return ""
}

func creates(r *history.Request) bool { return r.Verb == "create" && r.Subresource == "" }

func deletes(r *history.Request) bool {
	return r.Verb == "delete" || r.Verb == "deletecollection" || r.Subresource == "eviction"
}
